"""`evidence attest`, held to cosign and securesystemslib."""

import base64
import hashlib
import json
import shutil
import subprocess
import sys

import jsonschema
import pytest
from attrs import evolve
from authority import Authority
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey
from support import REPOSITORY, Project, sh, tree
from toolchains import why_no_sandbox

import evidence
from evidence.model.findings import ADVISORY_RULES, Advisory
from evidence.report import attestations

OURS = "urn:evidence-packets:attestation:v1"
TEST_RESULT = "https://in-toto.io/attestation/test-result/v0.1"
KEYS = {
    "p256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "ed25519": ed25519.Ed25519PrivateKey.generate,
}


def private(key, form=pem.PrivateFormat.PKCS8, passphrase=None):
    lock = pem.BestAvailableEncryption(passphrase) if passphrase else pem.NoEncryption()
    return key.private_bytes(pem.Encoding.PEM, form, lock)


def public(key):
    return key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)


class Attester(Project):
    """A project with a key beside it. Attestations are written there too."""

    def __init__(self, root):
        super().__init__(root)
        self.key, self.to = root.parent / "my key.pem", root.parent / "증명.json"
        self.key.write_bytes(private(KEYS["p256"]()))

    def attest(self, packet=None, **options):
        self.to.unlink(missing_ok=True)
        options = {"key": self.key, "to": self.to, "project": self.root} | options
        self.result = evidence.attest(packet, **options)
        return json.loads(base64.b64decode(json.loads(self.to.read_bytes())["payload"]))

    def review(self, decision, **options):
        return evidence.review(decision=decision, project=self.root, **options)

    def tried(self, script, **options):
        options = {"scope": ["a.txt"], "proofs": ["test -s a.txt"], "budget": 0} | options
        return evidence.try_change(
            command=sh(script), isolation="copy", project=self.root, **options
        )


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Attester(tmp_path_factory.mktemp("measured") / "project")
    scenario = {"id": "answer", "command": ["echo", "42"], "expect_contains": ["42"]}
    project.suite("quick", [scenario], kind="command")
    project.write({"a.txt": "old\n"})
    project.commit()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(project.root.parent / "data"))
        patch.delenv("EVIDENCE_RUN_KEY", raising=False)
        project.run()
    return project.root


@pytest.fixture
def shop(measured, tmp_path):
    return Attester(shutil.copytree(measured, tmp_path / "project", symlinks=True))


def digests(statement):
    return {subject["name"]: subject["digest"] for subject in statement["subject"]}


def sha256(path):
    return {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def spoiled(path):
    """The same envelope, saying that the packet is accepted."""
    envelope = json.loads(path.read_bytes())
    payload = base64.b64decode(envelope["payload"])
    assert b'"review_required"' in payload
    payload = payload.replace(b'"review_required"', b'"accepted"')
    return envelope | {"payload": base64.b64encode(payload).decode()}


@pytest.mark.parametrize("kind", KEYS)
def test_securesystemslib_accepts_it_and_refuses_a_spoiled_one(shop, kind):
    key = KEYS[kind]()
    shop.key.write_bytes(private(key))
    shop.attest()
    ours, other = (SSlibKey.from_crypto(k.public_key()) for k in (key, KEYS[kind]()))
    envelope = Envelope.from_dict(json.loads(shop.to.read_bytes()))
    assert list(envelope.verify([ours], 1)) == [shop.result.keyid]
    with pytest.raises(VerificationError):
        envelope.verify([other], 1)
    with pytest.raises(VerificationError):
        Envelope.from_dict(spoiled(shop.to)).verify([ours], 1)


@pytest.mark.parametrize("kind", KEYS)
def test_cosign_accepts_it_and_refuses_a_spoiled_one(shop, kind, toolchains, tmp_path):
    toolchains.need("cosign")
    key, pub, bad = KEYS[kind](), tmp_path / "key.pub", tmp_path / "bad.json"
    shop.key.write_bytes(private(key))
    pub.write_bytes(public(key))
    offline = [] if why_no_sandbox() else ["bwrap", "--unshare-net", "--dev-bind", "/", "/"]

    def complaint(blob, signature=shop.to, type=OURS):
        flags = ["--insecure-ignore-tlog", "--key", pub, "--signature", signature, "--type", type]
        command = [*offline, "cosign", "verify-blob-attestation", *flags, blob]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        return done.stderr if done.returncode else None

    wheel, envelope = shop.root / "a.txt", shop.root / "build/latest/envelope.json"
    shop.attest(subjects=[wheel])
    assert complaint(wheel) is None
    assert complaint(envelope) is None
    assert "no matching subject" in complaint(pub)
    bad.write_text(json.dumps(spoiled(shop.to)))
    assert "signature" in complaint(wheel, bad)
    shop.attest(predicate="test-result")
    assert complaint(envelope, type=TEST_RESULT) is None


def test_the_command_says_where_the_packet_stands_and_changes_nothing(shop):
    shop.review("accept", notes="private words")
    shown, before = evidence.show(project=shop.root), tree(shop.root / ".evidence")
    printed = shop.json("attest", "--key", shop.key, "--to", shop.to, "--subject", "a.txt")
    payload = base64.b64decode(json.loads(shop.to.read_bytes())["payload"])
    statement = json.loads(payload)
    assert digests(statement) == {
        "packet": {"sha256": shown.id},
        "envelope.json": sha256(shown.packet / "envelope.json"),
        "tree": {"sha256": shown.run.source.inventory},
        "commit": {"gitCommit": shop.git("rev-parse", "HEAD")},
        "a.txt": sha256(shop.root / "a.txt"),
    }
    assert printed["subjects"] == statement["subject"]
    assert statement["predicateType"] == printed["predicate_type"] == OURS
    said = statement["predicate"]
    for key in ("status", "tested", "review", "counters", "authority", "self_reviewed"):
        assert said[key] == printed[key]
    assert (said["status"], said["review"], said["accepted"]) == ("passed", "accepted", True)
    assert said["reviewers"] == [shown.decisions[0].reviewer]
    assert said["ledger_heads"] == [shown.decisions[0].entry]
    assert said["added_subjects"] == ["a.txt"]
    assert b"private words" not in payload
    assert tree(shop.root / ".evidence") == before
    schema = (REPOSITORY / "contracts/schemas/attestation.schema.json").read_text()
    jsonschema.validate(said, json.loads(schema))


def test_a_reject_after_a_promotion_is_not_hidden(shop):
    shop.review("accept")
    evidence.promote(project=shop.root)
    shop.review("reject", notes="It broke later.")
    said = shop.attest()["predicate"]
    assert (said["accepted"], said["reviewers"]) == (False, [])
    assert [one["decision"] for one in said["decisions"]] == ["reject"]


def test_a_zip_brings_its_decisions(shop, tmp_path):
    shop.review("accept")
    zipped = evidence.archive(to=tmp_path / "packet.zip", project=shop.root).archive
    assert Attester(tmp_path / "elsewhere").attest(zipped)["predicate"]["accepted"] is True


def test_a_commit_is_a_subject_only_if_it_holds_the_judged_tree(shop):
    base, view = shop.git("rev-parse", "HEAD"), shop.tried("echo new > a.txt")
    statement = shop.attest()
    assert digests(statement)["tree"] == {"sha256": view.records[0].inventories["after"]}
    assert statement["predicate"]["source"]["commit"] == base
    assert statement["predicate"]["tested"]["verdict"] != "fully"
    assert "commit" not in digests(statement)
    shop.write({"a.txt": "new\n"})
    assert "commit" not in digests(shop.attest())
    shop.git("update-index", "--assume-unchanged", "a.txt")
    assert "commit" not in digests(shop.attest())
    shop.git("update-index", "--no-assume-unchanged", "a.txt")
    head = shop.commit()
    assert digests(shop.attest())["commit"] == {"gitCommit": head}


def test_the_test_result_follows_the_run_and_no_waiver(shop):
    passed = shop.attest(predicate="test-result")["predicate"]
    assert (passed["result"], passed["failedTests"]) == ("PASSED", [])
    assert "quick/answer" in passed["passedTests"]
    suite = "scenarios/quick/suite.toml"
    assert {"name": suite, "digest": sha256(shop.root / suite)} in passed["configuration"]

    shop.tried("echo new > a.txt; touch outside.txt")
    shop.review("accept", waive=["try/try"], notes="The file is wanted.")
    failed = shop.attest(predicate="test-result")["predicate"]
    assert (failed["result"], failed["failedTests"]) == ("FAILED", ["try/try"])
    said = shop.attest()["predicate"]
    assert (said["status"], said["accepted"]) == ("failed", True)
    assert said["counters"]["out_of_scope_write_count"] == 1


def test_a_skipped_scenario_is_a_warning(shop):
    ran = {"id": "answer", "command": ["echo", "42"], "expect_contains": ["42"]}
    unknown = [*sh('echo "unknown command $0" >&2; exit 2'), "later"]
    later = {"id": "later", "pending": True, "command": unknown}
    shop.suite("quick", [ran, ran | later], kind="command")
    shop.run()
    said = shop.attest(predicate="test-result")["predicate"]
    assert (said["result"], said["warnedTests"]) == ("WARNED", ["quick/later"])


def test_an_advisory_is_a_warning(shop):
    view = evidence.show(project=shop.root)
    advisory = Advisory(rule=min(ADVISORY_RULES), message="No test noticed.")
    advised = evolve(view.records[0], advisories=(advisory,))
    said = attestations.test_result(evolve(view, records=(advised,)), b"")
    assert (said["result"], said["warnedTests"]) == ("WARNED", ["quick/answer"])


def test_a_timestamp_covers_it_and_a_failed_authority_leaves_nothing(shop, tmp_path):
    with Authority(tmp_path / "authority") as authority:
        authority.answer = lambda query: 503
        with pytest.raises(evidence.CouldNotMeasure):
            shop.attest(timestamp=authority.url)
        assert list(tmp_path.glob(f"{shop.to.name}*")) == []
        authority.answer = authority.reply
        shop.attest(timestamp=authority.url)
    assert authority.accepts(shop.to, f"{shop.to}.tsr")
    assert not authority.accepts(shop.key, shop.result.timestamp)


def spoil_a_file(shop):
    report = shop.root / "build/latest/report.md"
    report.chmod(0o644)
    report.write_text("All is well.")


def spoil_a_decision(shop):
    shop.review("accept")
    [entry] = (shop.root / ".evidence/ledger").glob("decision-*.json")
    other = json.loads((shop.root / "build/latest/envelope.json").read_bytes())["signatures"]
    entry.chmod(0o644)
    entry.write_text(json.dumps(json.loads(entry.read_bytes()) | {"signatures": other}))


def list_other_signers(shop):
    evidence.signers.add("reviewer", role="review", project=shop.root)


@pytest.mark.parametrize("spoil", [spoil_a_file, spoil_a_decision, list_other_signers])
def test_what_does_not_verify_gets_none(shop, spoil):
    spoil(shop)
    with pytest.raises(evidence.Refused):
        shop.attest()
    assert not shop.to.exists()


def test_keys_as_people_save_them(shop, monkeypatch):
    key = KEYS["p256"]()
    monkeypatch.setenv("EVIDENCE_ATTEST_PASSPHRASE", "열쇠")
    for text in (
        b"\xef\xbb\xbf" + private(key).replace(b"\n", b"\r\n"),
        private(key, pem.PrivateFormat.TraditionalOpenSSL),
        private(key, passphrase="열쇠".encode()),
    ):
        shop.key.write_bytes(text)
        shop.attest()
        assert shop.result.keyid == SSlibKey.from_crypto(key.public_key()).keyid
    for passphrase, problem in (("other", "doesn't open"), ("", "is encrypted")):
        monkeypatch.setenv("EVIDENCE_ATTEST_PASSPHRASE", passphrase)
        with pytest.raises(evidence.InvalidInput, match=problem):
            shop.attest()


def test_bad_input_is_named_and_nothing_is_written(shop):
    key, root = KEYS["ed25519"](), shop.root
    keys = {
        "is a public key": public(key),
        "OpenSSH": private(key, pem.PrivateFormat.OpenSSH),
        "neither ECDSA P-256": private(ec.generate_private_key(ec.SECP384R1())),
        "holds none": private(key)[:50],
    }
    shop.write(keys)
    before = tree(root.parent)
    for problem, options in {
        **{problem: {"key": root / problem} for problem in keys},
        "Can't read the key": {"key": root / "absent"},
        "exists": {"to": shop.key},
        "is inside": {"to": root / "build/latest/new.json"},
        "no folder": {"to": root / "absent/new.json"},
        "is not a file": {"subjects": [root]},
        "--predicate can't be": {"predicate": "slsa"},
    }.items():
        with pytest.raises(evidence.InvalidInput, match=problem):
            shop.attest(**options)
    assert tree(root.parent) == before


def test_an_added_file_takes_no_other_subject_s_name(shop):
    shop.write({"tree": "mine"})
    statement = shop.attest(subjects=[shop.root / "tree"] * 2)
    assert statement["predicate"]["added_subjects"] == ["./tree"]
    assert digests(statement)["tree"] != digests(statement)["./tree"] == sha256(shop.root / "tree")


def test_without_the_extra_it_says_how_to_get_it(shop, monkeypatch):
    monkeypatch.delitem(sys.modules, "evidence.history.pem_keys", raising=False)
    monkeypatch.setitem(sys.modules, "securesystemslib.dsse", None)
    with pytest.raises(evidence.CouldNotMeasure, match=r"evidence-packets\[attest\]"):
        shop.attest()
