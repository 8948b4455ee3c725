import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from packet_parts import keygen, statement

from evidence.history import keys
from evidence.history.keys import PublicKey, Role, key_folder, secret_paths, signer_of, signing_key
from evidence.model.errors import CouldNotMeasure, InvalidInput, Refused
from evidence.packet.envelope import Envelope, seal


def signer(key, role=Role.RUN):
    return signer_of(Envelope.parse(seal(statement(), key.sign), "it"), role)


@pytest.fixture
def path(tmp_path):
    return keygen(tmp_path / "my kéy")


def test_first_use_makes_one_key_a_role_even_in_a_race(own_home):
    with ThreadPoolExecutor(6) as pool:
        [run] = set(pool.map(signing_key, [Role.RUN] * 6))
    assert signer(run) == run.public != signing_key(Role.REVIEW).public
    assert own_home in run.path.parents
    assert run.path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_each_type_of_key_signs_without_its_public_file(tmp_path, kind):
    path = keygen(tmp_path / "key", kind)
    public = PublicKey.parse(path.with_suffix(".pub").read_text())
    path.with_suffix(".pub").unlink()
    assert signer(signing_key(Role.RUN, path)) == public
    assert public.fingerprint in subprocess.check_output(["ssh-keygen", "-lf", path], text=True)


def test_a_signature_counts_only_in_its_role(key):
    with pytest.raises(Refused, match="for `evidence-run`, not `evidence-review`"):
        signer(key, Role.REVIEW)


def test_a_certificate_is_not_a_second_key(path, key):
    subprocess.run(["ssh-keygen", "-q", "-s", key.path, "-I", "id", f"{path}.pub"], check=True)
    certificate = path.with_name(f"{path.name}-cert.pub")
    with pytest.raises(InvalidInput):
        signing_key(Role.RUN, certificate)
    with pytest.raises(Refused, match="plain SSH key"):
        signer(keys.Key(Role.RUN, certificate, key.public))


def test_a_passphrase_is_asked_for_once(tmp_path, monkeypatch):
    path, asker = keygen(tmp_path / "key", passphrase="synthetic"), tmp_path / "ask"
    asker.write_text('#!/bin/sh\necho asked >> "$0.log"; cat "$0.answer"\n')
    asker.chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    (tmp_path / "ask.answer").write_text("synthetic\n")
    key = signing_key(Role.RUN, path)
    assert signer(key) == key.public
    assert (tmp_path / "ask.log").read_text() == "asked\n"
    (tmp_path / "ask.answer").write_text("wrong\n")
    with pytest.raises(CouldNotMeasure, match="incorrect passphrase"):
        key.sign(b"")
    monkeypatch.setattr(keys, "_can_prompt", lambda: False)
    with pytest.raises(InvalidInput, match="needs a passphrase"):
        signing_key(Role.RUN, path)


def test_a_key_in_the_agent_signs(path, monkeypatch):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as short:
        command = ["ssh-agent", "-D", "-a", f"{short}/agent"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as agent:
            try:
                agent.stdout.readline()
                monkeypatch.setenv("SSH_AUTH_SOCK", command[-1])
                subprocess.run(["ssh-add", "-q", path], check=True)
                path.unlink()
                key = signing_key(Role.RUN, path.with_suffix(".pub"))
                assert signer(key) == key.public
            finally:
                agent.terminate()
    with pytest.raises(InvalidInput, match="ssh-agent does not hold"):
        signing_key(Role.RUN, key.path)


@pytest.mark.parametrize("public_file", [True, False])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no key file"),
        (lambda path: path.write_text("words"), "SSH private key"),
        (lambda path: path.chmod(0o644), "chmod 600"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n")), "LF line ends"),
        (lambda path: path.write_bytes(path.read_bytes().strip()), "last line"),
    ],
)
def test_a_key_that_cannot_sign_fails_at_once(path, spoil, cause, public_file):
    if not public_file:
        path.with_suffix(".pub").unlink()
    spoil(path)
    with pytest.raises(InvalidInput, match=cause):
        signing_key(Role.RUN, path)


def test_a_stale_public_file_fails_at_once(path, key):
    path.with_suffix(".pub").write_text(key.public.text)
    with pytest.raises(InvalidInput, match="not the public half"):
        signing_key(Role.RUN, path)


def test_secrets_are_the_private_key_and_the_key_folder(path):
    signing_key(Role.REVIEW)
    assert secret_paths(signing_key(Role.RUN, path.with_suffix(".pub"))) == (path, key_folder())


def test_a_machine_that_cannot_make_a_key_says_why(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(path.parent))
        with pytest.raises(CouldNotMeasure, match="Install OpenSSH"):
            signing_key(Role.RUN)
    monkeypatch.setattr(keys, "key_folder", lambda: path / "keys")
    with pytest.raises(CouldNotMeasure, match="--key"):
        signing_key(Role.RUN)
