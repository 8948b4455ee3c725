"""A real repository with listed signers, and a branch to judge."""

import json

import pytest
from remembering import key_pair
from support import Project, sh

import evidence
from evidence.history.keys import Role, signing_key
from evidence.model.codec import sha256
from evidence.packet.envelope import Envelope, seal

CONTRACT = "contracts/default.toml"
STRICT = 'version = 1\nprotected = ["golden/**"]\n'


class Repository(Project):
    def key(self, name):
        path = self.root.parent / name
        if not path.exists():
            key_pair(name, path)
        return path

    def allow(self, *reviewers):
        roles = {"runner": "run", **dict.fromkeys(reviewers, "review")}
        lines = (
            f'{name} namespaces="evidence-{role}" {self.key(name).with_suffix(".pub").read_text()}'
            for name, role in roles.items()
        )
        self.write({".evidence/allowed_signers": "".join(lines)})

    def branch(self, *reviewers, contract=STRICT):
        self.write({"a.txt": "a\n", "b.txt": "b\n", CONTRACT: contract})
        if reviewers:
            self.allow(*reviewers)
        self.commit()
        self.git("checkout", "-qb", "topic")
        self.write({"a.txt": "new\n"})
        return self

    def propose(self, **options):
        usual = {"scope": ["**"], "proofs": [sh("true")], "base": "main", "isolation": "copy"}
        options = usual | {"key": self.key("runner")} | options
        return evidence.try_change(project=self.root, **options).packet

    def decide(self, packet, decision="accept", by="first", **options):
        options |= {"decision": decision, "key": self.key(by), "project": self.root}
        return evidence.review(packet, **options)

    def waive(self, packet, **options):
        return self.decide(packet, waive=["*"], notes="meant", **options)

    def gate(self, packet=None, **options):
        options = {"base": "main", "project": self.root} | options
        return evidence.verify(packet, tree=self.root, require="accepted", **options)

    def refused(self, **options):
        with pytest.raises(evidence.Refused) as caught:
            self.gate(**options)
        return caught.value.problem

    def with_diff(self, packet, edit):
        """The packet with its diff edited, signed again by the listed run key."""
        envelope = Envelope.parse((packet / "envelope.json").read_bytes(), "it")
        statement = json.loads(envelope.payload)
        [subject] = [s for s in statement["subject"] if s["name"].endswith("/proposed.diff")]
        file = packet / subject["name"]
        old = file.read_bytes()
        new = edit(old)
        assert new != old
        file.write_bytes(new)
        subject["digest"]["sha256"] = sha256(new)
        sign = signing_key(Role.RUN, self.key("runner")).sign
        (packet / "envelope.json").write_bytes(seal(json.dumps(statement).encode(), sign))
        return packet
