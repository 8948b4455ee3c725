import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY


def test_a_full_disk_loses_nothing(site, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    size = str(512 * os.sysconf("SC_PAGE_SIZE"))
    mounted = ["bwrap", "--dev-bind", "/", "/", "--size", size, "--tmpfs", disk]
    if not shutil.which("bwrap") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("needs a bubblewrap that can mount a small tmpfs")
    script = Path(__file__).with_name("full_disk.py")
    done = subprocess.run(
        [*mounted, sys.executable, script, site.root, site.keys, disk],
        env={**os.environ, "PYTHONPATH": str(REPOSITORY / "tests")},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    failures = json.loads(done.stdout)
    assert all(failures[command] >= 2 for command in ("run", "review", "promote")), failures
