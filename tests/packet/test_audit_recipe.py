import re
import shutil
import subprocess

import pytest
from packet_parts import DIFF, keygen, parts, write
from support import REPOSITORY

from evidence.history.keys import Role, signing_key
from evidence.packet.reading import peek_id

TOOLS = {name: shutil.which(name) for name in ("sh", "find", "jq", "sha256sum", "ssh-keygen")}
pytestmark = pytest.mark.skipif(not all(TOOLS.values()), reason="needs jq and sha256sum")


@pytest.fixture
def check(tmp_path, key):
    """The recipe as the docs print it, with no other program on PATH."""
    scratch = tmp_path / "scratch folder"
    scratch.mkdir()
    for name, path in TOOLS.items():
        (scratch / name).symlink_to(path)
    [recipe] = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/audit.md").read_text(), re.S)
    (scratch / "check.sh").write_text(recipe)
    (scratch / "signers").write_text(f'runner namespaces="evidence-run" {key.public.text}\n')
    command = ["sh", "check.sh", "../out/latest", "signers", "runner"]
    return lambda: subprocess.run(
        command, cwd=scratch, env={"PATH": str(scratch)}, capture_output=True, text=True
    )


def test_an_intact_packet_passes(folder, check):
    done = check()
    assert done.returncode == 0, done.stderr
    assert peek_id(folder) in done.stdout
    assert '"status": "passed"' in done.stdout


@pytest.mark.parametrize(("name", "data"), [(DIFF, b"x"), (DIFF, None), ("suites/.more", b"")])
def test_a_changed_missing_or_extra_file_fails(folder, check, name, data):
    if data is None:
        (folder / name).unlink()
    else:
        (folder / name).write_bytes(data)
    done = check()
    assert done.returncode != 0
    assert name in done.stdout + done.stderr


def test_another_signer_fails(tmp_path, check):
    write(tmp_path / "out", signing_key(Role.RUN, keygen(tmp_path / "other")), parts())
    done = check()
    assert done.returncode != 0
    assert "Could not verify signature" in done.stdout + done.stderr
