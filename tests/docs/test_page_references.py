"""What the pages name must exist: commands, options, make targets, files and headings."""

import re
from urllib.parse import unquote, urlsplit

import pytest
import typer
from manual import PAGES, SHELLS, blocks, commands, pipeline, tokens
from support import REPOSITORY

from evidence.cli.app import app

ROOT = typer.main.get_command(app)
OTHER_TOOLS_OPTIONS = {"--maxfail=0", "--local-directory", "--name", "--nthreads"}


def calls(line, program):
    """The arguments of each use of a program in a line of shell."""
    return [words[1:] for words in pipeline(line) if words[0].rpartition("/")[2] == program]


def resolve(words):
    command = ROOT
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        assert words[0] in command.commands, f"no command `{words[0]}`"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options(command):
    """Its own, and those of the commands below it."""
    own = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
    return own.union({"--help"}, *map(options, getattr(command, "commands", {}).values()))


def check_mention(words):
    """Prose may leave out values, so only the names are checked."""
    command, words = resolve(words)
    known = options(command)
    own = words[: words.index("--")] if "--" in words else words
    named = {found[1] for word in own if (found := re.match(r"[\[(]?(--[\w-]+)", word))}
    assert named <= known, f"no option {sorted(named - known)}"


def check_call(words):
    check_mention(words)
    command, words = resolve(words)
    if command is not ROOT and "--help" not in words:
        command.make_context("evidence", words)


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_exist(page):
    targets = re.findall(r"^([\w-]+):", (REPOSITORY / "Makefile").read_text(), re.M)
    for block in blocks(page, *SHELLS):
        for line in commands(block) if not block.startswith("#!") else ():
            for words in calls(line, "evidence"):
                check_call(words)
            assert {words[0] for words in calls(line, "make")} <= {*targets}
    for token in tokens(page):
        if token.type in ("code_inline", "code_block"):
            for line in re.findall(r"^evidence .*", token.content, re.M):
                for words in calls(line, "evidence"):
                    check_mention(words)


@pytest.mark.parametrize("page", PAGES)
def test_options_in_prose_exist(page):
    """Such as `--jobs N` and `show --diff`."""
    for token in tokens(page):
        words = token.content.split() if token.type == "code_inline" else []
        if " --" in token.content and words and words[0] in ROOT.commands:
            check_mention(words)
        elif words and words[0].startswith("--") and words[0] not in OTHER_TOOLS_OPTIONS:
            check_mention(words[:1])


def test_every_option_is_documented():
    text = "".join((REPOSITORY / page).read_text() for page in PAGES)
    named = set(re.findall(r"--[\w-]+", text))
    assert {name for name in options(ROOT) if name.startswith("--")} <= named


@pytest.mark.parametrize(
    "line",
    [
        "evidence ran",
        "true && evidence signers remove ci",
        "A=1 .venv/bin/evidence run --suites lint | cat",
        "evidence run --isolation none",
        "evidence run --jobs",
        "evidence compare only-one",
    ],
)
def test_a_wrong_call_is_caught(line):
    [words] = calls(line, "evidence")
    with pytest.raises((AssertionError, typer.TyperException)):
        check_call(words)


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    for url in map(urlsplit, filter(None, targets)):
        if not url.scheme:
            here = REPOSITORY / page
            file = here.parent / unquote(url.path) if url.path else here
            yield file.resolve(), unquote(url.fragment)


def anchors(path):
    found = list(tokens(path))
    titles = (found[n + 1].content for n, t in enumerate(found) if t.type == "heading_open")
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_the_readme_lists_every_page():
    listed = {file for file, _ in links("README.md")}
    assert [page for page in PAGES[1:] if (REPOSITORY / page).resolve() not in listed] == []
