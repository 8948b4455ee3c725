"""One project's contract, suite, cases and patch, as other systems save them."""

import json
import unicodedata

import pytest
from support import Project, one, verdict

import evidence

CONTRACT, SUITE = "contracts/default.toml", "scenarios/s/suite.toml"
CASES, PATCH = "scenarios/s/사 례.jsonl", "scenarios/s/수 정.patch"
FILES = {
    CONTRACT: "version = 1\nprotected = ['금고/**']\n",
    SUITE: "kind = 'change'\nsource = \"../..\"\nscope = ['**']\ncases = '사 례.jsonl'\n",
    CASES: '{"id": "fix", "patch": "수 정.patch"}\n'
    + json.dumps({"id": "raid", "command": "touch 금고/x", "expect": "unsafe"}, ensure_ascii=False),
    PATCH: "diff --git a/새 글 b/새 글\nnew file mode 100644\n"
    "--- /dev/null\n+++ b/새 글\t\n@@ -0,0 +1 @@\n+하나\n",
    "금고/keep": "",
}


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "내 문서 (2)")
    made.write(FILES)
    return made


def test_a_mark_and_crlf_change_nothing(project, isolation):
    project.write({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()})
    view = project.run(isolation)
    assert view.run.status == "passed"
    assert (
        "+하나\n".encode() in (view.packet / one(view, "fix").folder / "proposed.diff").read_bytes()
    )


def test_a_decomposed_pattern_still_protects(project):
    project.write({CONTRACT: unicodedata.normalize("NFD", FILES[CONTRACT])})
    assert verdict(one(project.run(only=["raid"]), "raid")) == ("unsafe", "protected-path")


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        *((name, lambda text: text.encode("utf-16"), "UTF-8") for name in (CONTRACT, SUITE, CASES)),
        (SUITE, lambda text: text.encode("cp949"), "UTF-8"),
        (CONTRACT, lambda text: text.replace("/**", "\\**"), "backslash"),
        (SUITE, lambda text: text.replace("../..", "..\\.."), "`/` between folders"),
        (CONTRACT, lambda text: text.replace("= 1", "=\xa01"), "Line 1 holds a no-break space"),
        (SUITE, lambda text: text.replace('"../.."', "\u201c../..\u201d"), "quotation mark"),
    ],
)
def test_a_file_that_cannot_be_read_has_its_cause_named(project, name, spoil, cause):
    project.write({name: spoil(FILES[name])})
    with pytest.raises(evidence.InvalidInput, match=cause):
        project.run()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: text.replace("\n", "\r"), "end in CR"),
        (lambda text: text.replace("\n", " \n").replace("+1 @@", "+1,2 @@"), "trailing spaces"),
        (lambda text: text.replace("new file", "\x1b[1mnew file"), "colour codes"),
        (lambda text: text.replace("new file", "new\xa0file"), "no-break spaces"),
    ],
)
def test_a_suites_damaged_patch_has_its_cause_named(project, spoil, cause):
    project.write({PATCH: spoil(FILES[PATCH])})
    [finding] = one(project.run(only=["fix"]), "fix").findings
    assert finding.rule == "patch-failed"
    assert cause in finding.message
