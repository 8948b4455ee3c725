"""`init --hook`: each agent's settings gain the hook, and lose nothing."""

import json
import os
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import tree
from typer.testing import CliRunner

import evidence
from evidence.cli.app import app
from evidence.scaffold.json_edits import append

CLAUDE = ".claude/settings.json"


def group(command, timeout=1800):
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


OURS = group("evidence hook")
CLAUDES = {"SessionStart": [OURS], "Stop": [OURS], "ConfigChange": [OURS]}
CODEX = [group("evidence hook --agent codex")]
GEMINI = [group("evidence hook --agent gemini", 1_800_000)]
CURSOR = {"command": "evidence hook --agent cursor", "timeout": 1800}
CURSORS = {"sessionStart": [CURSOR], "stop": [{**CURSOR, "loop_limit": None}]}


@pytest.fixture(autouse=True)
def on_path(tmp_path, monkeypatch):
    (tmp_path / "evidence").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def init(project, *names):
    return evidence.init(hooks=names or "claude", project=project.root)


def read(project, name=CLAUDE):
    return (project.root / name).read_bytes().decode()


@pytest.mark.parametrize(
    ("agent", "name", "expected"),
    [
        ("claude", CLAUDE, {"hooks": CLAUDES}),
        ("Claude-Code", CLAUDE, {"hooks": CLAUDES}),
        ("codex", ".codex/hooks.json", {"hooks": {"SessionStart": CODEX, "Stop": CODEX}}),
        ("cursor", ".cursor/hooks.json", {"version": 1, "hooks": CURSORS}),
        (
            "gemini",
            ".gemini/settings.json",
            {"hooks": {"SessionStart": GEMINI, "AfterAgent": GEMINI}},
        ),
    ],
)
def test_new_settings_and_a_second_time(project, agent, name, expected):
    assert name in init(project, agent).written
    assert read(project, name) == json.dumps(expected, indent=2) + "\n"
    before, again = tree(project.root), init(project, agent)
    assert (again.written, name in again.kept, tree(project.root)) == ((), True, before)


def test_the_command_in_a_project_that_is_set_up(project, monkeypatch):
    monkeypatch.chdir(project.root)
    evidence.init()
    words = "init --json --hook claude --hook codex --hook claude-code"
    result = json.loads(CliRunner().invoke(app, words).stdout)
    assert result["written"] == [CLAUDE, ".codex/hooks.json"]
    assert "/hooks" in result["todo"][-1]


@pytest.mark.parametrize(
    ("mark", "newline", "indent"), [("", "\n", 2), ("\ufeff", "\r\n", 4), ("", "\n", "\t")]
)
def test_what_is_there_stays_in_its_layout(project, mark, newline, indent):
    def saved(hooks):
        document = {"env": {"名": "http://a/*b*/"}, "hooks": hooks, "model": "m"}
        return json.dumps(document, indent=indent, ensure_ascii=False).replace("\n", newline)

    theirs = {"PreToolUse": [], "Stop": [group("my-evidence hook")]}
    project.write({CLAUDE: mark + saved(theirs)})
    (project.root / CLAUDE).chmod(0o600)
    init(project)
    assert read(project) == saved(
        {**theirs, "Stop": [*theirs["Stop"], OURS], "SessionStart": [OURS], "ConfigChange": [OURS]}
    )
    assert (project.root / CLAUDE).stat().st_mode & 0o777 == 0o600


def test_a_hook_that_was_adapted_is_not_doubled(project):
    adapted = [group("'/my tools/evidence' hook", 60)]
    project.write({CLAUDE: json.dumps({"hooks": {"Stop": adapted}})})
    init(project)
    assert json.loads(read(project))["hooks"] == {**CLAUDES, "Stop": adapted}


def test_comments_stay_where_the_agent_allows_them(project):
    name = ".gemini/settings.json"
    project.write({name: '/* "hooks": { */ {\n  "size": 1.50 // not }\n}\n'})
    init(project, "gemini")
    hooks = json.dumps({"hooks": {"SessionStart": GEMINI, "AfterAgent": GEMINI}}, indent=2)
    assert read(project, name) == f'/* "hooks": {{ */ {{\n  "size": 1.50, // not }}{hooks[1:]}\n'


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*{}], \n', max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("a}", max_size=2), inner),
    max_leaves=4,
)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(VALUES, st.lists(VALUES, max_size=2), st.sampled_from([None, 0, 2]))
def test_appending_to_the_text_is_appending_to_the_value(other, items, indent):
    text = json.dumps({"x": other, "a": {"b": items, "y": other}}, indent=indent)
    expected = {"x": other, "a": {"b": [*items, other], "y": other}}
    assert json.loads(append(text, ("a", "b"), other)) == expected


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({CLAUDE: '{"model": "m",}'}, "not valid JSON.*line 1"),
        ({CLAUDE: "{} // mine"}, "has comments"),
        ({CLAUDE: "[]"}, "not a JSON object"),
        ({CLAUDE: '{"hooks": []}'}, "`hooks` is not an object"),
        ({CLAUDE: '{"hooks": {"Stop": {}}}'}, "`hooks.Stop` is not a list"),
        ({CLAUDE: "{}".encode("utf-16")}, "not UTF-8"),
        ({".claude": ""}, "can't be read"),
    ],
)
def test_settings_that_cannot_be_read_leave_the_project_as_it_was(project, files, why):
    project.write(files)
    before = tree(project.root)
    with pytest.raises(evidence.InvalidInput, match=why):
        init(project, "codex", "claude")
    assert tree(project.root) == before


def test_an_unknown_agent(project):
    with pytest.raises(evidence.InvalidInput, match="claude, codex, cursor, gemini"):
        init(project, "clod")
    assert tree(project.root) == {}


def test_a_link_is_followed_only_inside_the_project(project, tmp_path):
    project.write({"shared/settings.json": ""})
    (project.root / ".claude").symlink_to("shared")
    init(project)
    assert "evidence hook" in read(project, "shared/settings.json")
    (project.root / ".codex").symlink_to(tmp_path)
    with pytest.raises(evidence.InvalidInput, match="out of the project"):
        init(project, "codex")


def test_what_would_keep_the_hook_from_running_is_said(project, tmp_path, monkeypatch):
    folders = os.environ["PATH"].split(":")
    monkeypatch.setenv("PATH", ":".join(f for f in folders if not os.path.exists(f"{f}/evidence")))
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path))
    project.write({CLAUDE: '{"disableAllHooks": true}'})
    todo = " ".join(init(project).todo)
    assert "disableAllHooks" in todo and "not on PATH" in todo
    [handler] = json.loads(read(project))["hooks"]["Stop"][0]["hooks"]
    assert shlex.split(handler["command"]) == [str(tmp_path / "evidence"), "hook"]
