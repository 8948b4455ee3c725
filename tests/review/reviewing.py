"""A small real project to review, and ways to spoil it."""

import pytest
from remembering import key_pair
from support import Project

import evidence
from evidence.model.errors import Refused

EDIT = ["sh", "-c", "echo x > a.txt"]
STRAY = ["sh", "-c", "echo x > a.md"]


class Reviewing(Project):
    @property
    def store(self):
        return self.root / ".evidence"

    def scenarios(self, *ids, suite="s", **commands):
        rows = [{"id": id, "command": commands.get(id, EDIT)} for id in ids]
        files = {"fixture/a.txt": "a\n"}
        self.suite(suite, rows, files, kind="change", source="fixture", scope=["*.txt"])

    def contract(self, review=""):
        text = f'version = 1\nisolation = "copy"\n[review]\n{review}\n'
        self.write({"contracts/default.toml": text})

    def run(self, **options):
        return evidence.run(project=self.root, **options)

    def show(self, packet=None):
        return evidence.show(packet, project=self.root)

    def review(self, decision="accept", packet=None, **options):
        return evidence.review(packet, decision=decision, project=self.root, **options)

    def promote(self, packet=None, **options):
        return evidence.promote(packet, project=self.root, **options)

    def advance(self, **options):
        self.run()
        self.review(**options)
        return self.promote()

    def entry(self, id):
        [path] = self.store.glob(f"ledger/*-{id}*")
        return path

    def stored(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}

    def refuses(self, match, action, *args, error=Refused, **options):
        """The action fails in these words, with a mend, and stores nothing."""
        before = self.stored()
        with pytest.raises(error, match=match) as caught:
            action(*args, **options)
        assert caught.value.mend
        assert self.stored() == before

    def key(self, name):
        return key_pair(name, self.root.parent / name)

    def allow(self, *rows):
        """Each row is a principal, a role and a key."""
        lines = [
            f'{name} namespaces="evidence-{role}" {key.with_suffix(".pub").read_text()}'
            for name, role, key in rows
        ]
        self.write({".evidence/allowed_signers": "".join(lines)})
