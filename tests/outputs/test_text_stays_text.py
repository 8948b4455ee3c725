"""One story, with markup of every sort in each name, answer and note, through every text output."""

import csv
import io
import json
import re
import subprocess

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from runner_log import commands, in_actions, step
from support import sh

from evidence.report import inert

TEXTS = [
    "=cmd|' C calc'!A0",
    "<img src=x onerror=alert(1)><b>",
    "[link](x) ![image](x) @team #1 GH-1 **bold** a|b ``` `",
    "[red]rich[bold]",
    "\x1b[2J\x1b]0;title\x07\x9b31m\u202e",
    "::error::planted",
    "a\n ::error::planted\r::add-mask::planted",
    "a ##[error]planted %0A::error::planted",
]
ALL = "\n".join([*TEXTS[:4], "```", "</details>", "# Evidence: passed", *TEXTS[4:]])
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def test_every_output(project, tmp_path):
    out, summary = "out ##[error]planted \x1b[2J's", tmp_path / "summary.md"
    env = in_actions(project.root, summary) | {"COLUMNS": "80"}

    def printed(*args, code=0, annotations=0):
        done = step(project, *args, env=env, code=code)
        log = done.stdout + done.stderr
        assert not CONTROL.search(log), args
        found = commands(log)
        assert len(found) == annotations, (args, found)
        assert all(name == "error" and "title" in properties for name, properties, _ in found)
        return done.stdout

    project.write({"contracts/default.toml": 'version = 1\nisolation = "copy"\n'})
    asked = [{"id": "answer", "command": "cat answer", "exact": True}]
    fixture = [{"id": "f", "path": "f"}]
    project.suite("ask", asked, {"f/answer": "plain\n"}, kind="command", fixture=fixture)
    first = project.run()
    project.promote(first)
    project.write({"scenarios/ask/f/answer": ALL, **{f"lib/{name}.py": "fix" for name in TEXTS}})
    project.change([{"id": "names", "command": ["touch", "--", *TEXTS]}])

    screen = printed("run", "--out-dir", out, code=1, annotations=len(TEXTS) + 1)
    packet = (project.root / out / "latest").resolve()
    for text in (*TEXTS[:2], TEXTS[3], r"\x1b[2J\x1b]0;title\x07\x9b31m\u202e"):
        assert screen.count(text) >= 2

    # The suggested command names this very packet, when a shell reads it.
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {screen.splitlines()[-1]}"])
    _, *again = words.decode().split("\0")[:-1]
    assert project.root / again[1] == packet
    assert TEXTS[1] in printed(*again)
    assert TEXTS[3] in printed("show", packet, "--scenario", "f.answer")
    assert TEXTS[3] in printed("compare", first.packet, packet, code=1)
    document = json.loads(printed("show", packet, "--json", "--scenario", "names"))
    assert set(document["records"][0]["writes"]) == set(TEXTS)

    report = (packet / "report.md").read_text()
    assert report in summary.read_text()
    assert not CONTROL.search(report)
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(report)
    assert sum(block.type == "heading_open" and block.tag == "h1" for block in blocks) == 1
    html = "".join(block.content for block in blocks if block.type == "html_block")
    assert re.fullmatch(r"(<details><summary>[\w ,]+</summary>\n</details>\n)+", html)
    [answer] = (block.content for block in blocks if block.type == "fence")
    assert all(f"+{text}\n" in answer for text in (*TEXTS[:4], "```", "</details>"))
    parts = [part for block in blocks for part in block.children or ()]
    assert {part.type for part in parts} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any(re.search(r"[@#<\[|]|GH-", p.content) for p in parts if p.type == "text")
    assert {"@team", "**bold**", "a|b"} <= {part.content for part in parts}

    xml = JUnitXml.fromfile(str(packet / "junit.xml"))
    [failure] = next(case for suite in xml for case in suite if case.name == "names").result
    assert all(text in failure.text for text in TEXTS[:4])

    printed("review", packet, code=2)
    assert TEXTS[3] in printed("review", packet, "--decision", "reject", "--notes", ALL)
    for command in ("log", "log --summary", "log --json", "audit", "locate fix --top 20"):
        assert printed(*command.split())
    printed("verify", packet)
    printed("archive", packet, "--to", f"{out}.zip")
    rows = list(csv.DictReader(io.StringIO(printed("log", "--csv"))))
    assert [row["notes"][:5] for row in rows if row["notes"]] == ["'=cmd"]

    crash = [*sh('printf "%s" "$0" >&2; exit 9'), ALL]
    printed("try", "--scope", "x", "--proof", "true", "--", *crash, code=3, annotations=1)
    for words in (["show", ALL], ["run", ALL], [f"--{ALL}"], [ALL], ["run", "--suite", ALL]):
        printed(*words, code=2)
    printed("replay", TEXTS[-1], "--json", code=1)
    project.write({f"{packet}/{name}": "" for name in TEXTS})
    printed("verify", packet, code=1)


@pytest.mark.parametrize("word", [*TEXTS, "###[a]", "한글 'x' $HOME !a \\", "\udcff\n#[", ""])
def test_a_shell_reads_back_any_word(word):
    line = inert.command(["printf", "%s.", word])
    assert inert.line(line) == line
    assert line.isprintable()
    said = subprocess.check_output(["bash", "-c", line])
    assert said.decode(errors="surrogateescape") == f"{word}."


def test_a_piped_diff_keeps_its_bytes_in_actions(project, tmp_path):
    project.change([{"id": "a", "command": sh("echo '##[error]a' >> src/a.txt")}])
    project.run()
    diff = project.evidence("show", "--diff", env=in_actions(project.root, tmp_path / "s")).stdout
    assert diff.endswith("\n a\n+##[error]a\n")
