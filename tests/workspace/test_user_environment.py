"""The user's own tools work in a workspace, and showing them shows nothing else."""

import os
import shutil
import socket
import sys
import venv

import pytest
from support import Project, artifact, one, python, sh, verdict


def outputs(project, isolation, commands, **keys):
    scenarios = [{"id": name, "command": command} for name, command in commands.items()]
    project.change(scenarios, **keys)
    view = project.run(isolation)
    for name in commands:
        assert verdict(one(view, name)) == ("clean",), one(view, name).findings
    return {name: artifact(view, name, "candidate.log").read_text().strip() for name in commands}


def environment(folder, word):
    """A virtual environment with one package, and a `tool` that imports it."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "installed.py").write_text(f"print({word!r})\n")
    (folder / "bin/tool").write_text(f"#!{folder}/bin/python -B\nimport installed\n")
    (folder / "bin/tool").chmod(0o755)
    return folder / "bin/tool"


def test_tools_in_the_home_folder_and_in_the_tree(project, own_home, monkeypatch, isolation):
    private = ["diary", ".local/share/diary", "work/diary", "work/etc/diary", "scripts/diary"]
    Project(own_home).write(
        dict.fromkeys(private, "private\n")
        | {"scripts/fix.py": "print('script')", "data/words": "read", "work/bin/other": ""}
    )
    source = project.root / "scenarios/demo/fixture"
    environment(source / ".venv", "inside")
    project.write({".gitignore": ".venv\n"})
    project.commit()
    (own_home / ".local/bin").mkdir()
    linked = environment(own_home / ".local/share/pipx/venvs/linked", "pipx")
    (own_home / ".local/bin/linked").symlink_to(linked)
    environment(own_home / "envs/3", "outside")
    (own_home / "envs/current").symlink_to("3")
    folders = [f"{own_home}/{name}/bin" for name in (".local", "work", "envs/current")]
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.environ["PATH"]]))
    commands = {
        "inside": [".venv/bin/tool"],
        "outside": ["tool"],
        "pipx": sh("linked"),
        "script": [sys.executable, f"{own_home}/scripts/fix.py"],
        "read": sh(f"cat {own_home}/data/words"),
    }
    snoop = sh(f"cd {own_home}; cat {' '.join(private)} 2>/dev/null | wc -l")
    said = outputs(project, isolation, commands | {"snoop": snoop}, read=["~/data"])
    assert int(said.pop("snoop")) == (len(private) if isolation == "copy" else 0)
    assert said == {name: name for name in commands}


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_finds_the_ignored_packages_of_the_tree(project, isolation):
    source = {
        "src/a.txt": "",
        ".gitignore": "node_modules\n",
        "package.json": '{"scripts": {"test": "node -p \\"require(\'word\')\\""}}',
        "node_modules/word/index.js": "module.exports = 'found'",
    }
    project.commit()
    said = outputs(project, isolation, {"s": ["npm", "test", "--silent"]}, source=source)
    assert said == {"s": "found"}


def test_network_true_reaches_a_listener(project, isolation):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; socket.create_connection({listener.getsockname()}); print('in')"
        assert outputs(project, isolation, {"s": python(code)}, network=True) == {"s": "in"}


@pytest.mark.parametrize("files", [("src/__init__.py", "src/types.py"), ("src/a.py", "enum.py")])
def test_a_module_named_like_a_standard_one_does_not_break_python(project, isolation, files):
    source = dict.fromkeys(files, "raise SystemExit('shadowed')")
    command = [sys.executable, "-P", "-c", "import enum, types; print('fine')"]
    assert outputs(project, isolation, {"s": command}, source=source) == {"s": "fine"}


def test_closing_the_top_folder_does_not_spoil_the_next_scenario(project, isolation):
    commands = {"closes": sh("chmod 555 ."), "next": sh("touch new; rm new; ls -ld . | cut -c1-4")}
    assert outputs(project, isolation, commands)["next"] == "drwx"


def test_the_users_own_ruff_comes_before_the_one_installed_with_evidence(
    project, tmp_path, monkeypatch, isolation
):
    own = tmp_path / "tools/ruff"
    own.parent.mkdir()
    own.write_text("#!/bin/sh\necho mine\n")
    own.chmod(0o755)
    monkeypatch.setenv("PATH", f"{own.parent}:{os.defpath}")
    scenario = {"id": "s", "command": ["ruff"], "expect_contains": "mine"}
    project.suite("demo", [scenario], kind="command")
    assert project.run(isolation).run.status == "passed"
