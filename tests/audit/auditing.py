"""A small project with a history, and listed signers."""

import shutil
import subprocess

from support import Project

import evidence


def keygen(path):
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path]
    subprocess.run(command, check=True)
    return path


class Audited(Project):
    def __init__(self, root, keys):
        super().__init__(root)
        self.keys, self.store = keys, self.root / ".evidence"

    @classmethod
    def new(cls, folder):
        site = cls(folder / "a project", folder)
        roles = {"runner": "run", "first": "review", "second": "review"}
        lines = [
            f'{name}@example.invalid namespaces="evidence-{role}" '
            f"{keygen(folder / name).with_suffix('.pub').read_text().strip()}\n"
            for name, role in roles.items()
        ]
        site.write({".evidence/allowed_signers": "".join(lines)})
        site.change([{"id": "edit", "command": ["sh", "-c", "echo b > src/a.txt"]}])
        return site

    def copy(self, root):
        return Audited(shutil.copytree(self.root, root, symlinks=True), self.keys)

    def run(self, **options):
        return super().run(key=self.keys / "runner", **options)

    def review(self, packet=None, decision="accept", by="first", **options):
        options |= {"decision": decision, "key": self.keys / by}
        return evidence.review(packet, project=self.root, **options)

    def promote(self, packet=None, by="first"):
        return evidence.promote(packet, project=self.root, key=self.keys / by)

    def advance(self, by="first", **options):
        self.run(**options)
        self.review(by=by)
        return self.promote(by=by)

    def entry(self, id):
        """An entry's file, as the audit names it."""
        [path] = self.store.glob(f"ledger/*-{id}*.json")
        return f"ledger/{path.name}"

    def audit(self, **options):
        return evidence.audit(self.root, **options)

    def problems(self, **options):
        """What the audit says of each file."""
        found, result = {}, self.audit(**options)
        for problem in result.problems:
            found[problem.file] = f"{found.get(problem.file, '')}{problem.message}\n"
        assert result.passed == (not found)
        return found
