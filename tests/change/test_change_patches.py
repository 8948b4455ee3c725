"""All of a patch is applied, or it is refused with the line that was not."""

import pytest
from support import one, verdict

from evidence.kinds.change.patches import BadPatch, parse

HUNK = "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
PLAIN = f"--- a/src/a.txt\n+++ b/src/a.txt\n{HUNK}"
GIT = f"diff --git a/src/a.txt b/src/a.txt\n{PLAIN}"
RECURSIVE = f"diff -ru a/src/a.txt b/src/a.txt\n{PLAIN}"
FROM = f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nSubject: [PATCH] x\n\n"
STAT = "---\n src/a.txt | 2 +-\n 1 file changed\n\n"
INDENTED = "".join(f"    {line}\n" for line in GIT.splitlines())
OTHER = "diff --git a/x b/x\n"


@pytest.mark.parametrize(
    "around",
    [
        f"{FROM}- a list\n+ another\n{INDENTED}Only in x: y\n{STAT}%s-- \n2.39.5\n\n",
        f"{FROM}{STAT}%s\nbase-commit: {'1' * 40}\n--\n2.39.5\n",
        f"commit {'1' * 40}\nAuthor: x\n\n{INDENTED}\n%s",
        "The fix:\n\n- a\n\n```diff\n%s```\n\n- b\n+ c\n---\nThen:\n```sh\npytest \\\n -q\n```\n",
        f"```patch\n{FROM}{STAT}%s-- \n2.39.5\n```\n",
        "Index: src/a.txt\n=======\n%s\n\nThanks.\n",
    ],
    ids=["mail", "base-commit", "git-show", "markdown", "fenced-mail", "prose"],
)
def test_text_around_a_diff_is_left_out(around):
    assert parse((around % GIT).encode()).text.strip() == GIT.strip().encode()


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        (RECURSIVE, "Only in b/src: new.txt", ""),
        ("", "Only in a: old.txt", RECURSIVE),
        ("", "Nur in b/src: new.txt.", RECURSIVE),
        (PLAIN, "Binary files a/x and b/x differ", ""),
        (PLAIN, "File a/x is a directory while file b/x is a regular file", ""),
        (PLAIN, "Common subdirectories: a/x and b/x", ""),
        (f"{GIT}{OTHER}index 1234567..89abcde 100644\n", "Binary files a/x and b/x differ", ""),
        (GIT, "+three", ""),
        (GIT, "-three", GIT),
        (GIT, " three", "+four\n"),
        (GIT, "-- ", ""),
        (f"{GIT}\n", "+three", ""),
        (f"{GIT}three\n", "+four", ""),
        (f"{FROM}{STAT}{GIT}", "+three", "-- \n2.39.5\n"),
        (f"{GIT}-- \n2.39.5\n", "+three", ""),
        (f"{GIT}\n", "@@ -5 +5 @@", "-a\n+b\n"),
        (GIT, "@@ ... @@", "-a\n+b\n"),
        (GIT, "@@ -5,3 +5,3 @@", "-a\n+b\n"),
        (f"```diff\n{GIT}```\n1. And:\n    ```\n", INDENTED.split("\n")[0], ""),
        (f"```diff\n{GIT}```\nAnd:\n```diff\n", "-a", "+b\n```\n"),
        (f"{GIT}\n", "> @@ -1 +1 @@", "> -a\n> +b\n"),
        (GIT, OTHER.strip(), GIT),
        (GIT, OTHER.strip(), "new file mode 100644\nindex 0000000..1234567\n"),
        (GIT + OTHER, "index 1234567..89abcde 160000", PLAIN),
        (GIT, "Submodule lib 1234567..89abcde:", ""),
        (GIT, "diff --cc x", ""),
        (f"{GIT}diff a/x b/x\n", "1c1", "< a\n---\n> b\n"),
        (GIT, "*** Delete File: x", ""),
    ],
    ids=lambda text: text[-20:],
)
def test_a_line_that_git_would_skip_is_named(before, line, after):
    with pytest.raises(BadPatch) as refusal:
        parse(f"{before}{line}\n{after}".encode())
    assert f"line {len(before.splitlines()) + 1} " in refusal.value.problem
    assert f"`{line.rstrip()}`" in refusal.value.problem


def test_a_suite_reads_patches_as_try_does(project, isolation):
    adds = "--- /dev/null\n+++ {}\n@@ -0,0 +1 @@\n+new\n".format
    patches = {
        "bare": adds("src/docs/new.txt"),
        "partial": PLAIN + "Only in b: x\n",
        "mixed": PLAIN + adds("src/docs/new.txt"),
        "cache": PLAIN + adds("b/ops/.coverage/go.sh") + adds("b/tmp/x"),
    }
    project.change(
        [{"id": name, "patch": f"{name}.diff"} for name in patches],
        {"src/a.txt": "one\ntwo\n", "docs/index.txt": ""},
        caches=["tmp/**"],
    )
    project.write({f"scenarios/demo/{name}.diff": text for name, text in patches.items()})
    view = project.run(isolation)
    assert one(view, "bare").writes == ("src/docs/new.txt",)
    for name in ("partial", "mixed"):
        assert verdict(one(view, name)) == ("error", "patch-failed")
        assert "line 7 " in one(view, name).findings[0].message
    assert one(view, "cache").writes == ("ops/.coverage/go.sh", "src/a.txt", "tmp/x")
    assert "out-of-scope-write" in verdict(one(view, "cache"))
