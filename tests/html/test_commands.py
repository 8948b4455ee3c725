"""The commands that pages and terminals offer: each names its packet, and works."""

import functools
import html
import re
import shlex
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browsing import ask, attempt
from support import Project

import evidence
from evidence.report import wording

GOOD = {"ok": True, "score": 1}
COMMANDS = "#review .command code"


def page_of(project, view):
    file = project.root.parent / f"{view.id}.html"
    evidence.show(view.packet, project=project.root, html=file)
    return file


def offered(file):
    """Each command on a page, without `evidence`."""
    found = re.findall(r'<div class="command">.*?<code[^>]*>(.*?)</code>', file.read_text())
    lines = dict.fromkeys(html.unescape(re.sub("<[^>]+>", "", line)) for line in found)
    return [shlex.split(line)[1:] for line in lines]


def decide(project, view, decision, **options):
    return evidence.review(view.packet, project=project.root, decision=decision, **options)


def blocked_patch(project):
    """A patch that writes outside its scope, and is no longer the latest packet."""
    project.write({"src/a.txt": "a\n"})
    view = attempt(project, "echo first > src/a.txt; echo stray > b.txt")
    attempt(project, "echo second > src/a.txt; echo stray > c.txt")
    return view


@pytest.fixture(scope="module")
def blocked(folder):
    project = Project(folder / "blocked")
    return project, blocked_patch(project)


@pytest.fixture(scope="module")
def served(blocked):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=blocked[1].packet)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/report.html"
        server.shutdown()


def test_a_served_report_names_its_packet_and_takes_a_reason(look, blocked, served):
    (project, view), page = blocked, look(served)
    read, accept, defer, reject, apply = (shlex.split(line) for line in page.texts(COMMANDS))
    name = read[2]
    assert evidence.show(name, project=project.root).id == view.id
    assert f"evidence show {name}" in (view.packet / "report.md").read_text()
    assert re.fullmatch(r"--decision accept --waive \w{8} --notes WHY", " ".join(accept[3:]))
    assert (defer[2:], reject[-1]) == ([name, "--decision", "defer"], "reject")
    assert apply == ["evidence", "apply", name]

    page.each(
        "#review .reason input",
        """(field) => {
          field.value = "it's $HOME; `meant`";
          field.dispatchEvent(new Event("input"));
        }""",
    )
    typed = [shlex.split(line) for line in page.texts(COMMANDS)]
    reason = "it's $HOME; `meant`"
    assert typed[1:3] == [[*accept[:-1], reason], [*defer, "--notes", reason]]
    assert (typed[0], typed[-1]) == (read, apply)


def test_a_report_opened_through_latest_still_names_its_own_packet(visit, blocked):
    project, _ = blocked
    line = visit(project.root / "build/latest/report.html").locator(COMMANDS).first.inner_text()
    assert "latest" not in shlex.split(line)[2].split("/")
    assert evidence.show(shlex.split(line)[2]).id == evidence.show(project=project.root).id


def test_each_command_for_a_blocked_patch_works(project):
    view = blocked_patch(project)
    _, accept, defer, reject, apply = offered(view.packet / "report.html")
    assert "placeholder" in project.evidence(*accept, code=2).stderr
    assert evidence.show(view.packet, project=project.root).history == ()
    project.evidence(*defer)
    # From here on only the archive has it.
    shutil.rmtree(view.packet)
    project.evidence(*reject)
    assert f"evidence apply {view.id[:12]}" in project.evidence(*accept[:-1], "Meant.").stdout

    project.write({"src/a.txt": "edited\n"})
    said = project.evidence("show", apply[1]).stdout
    assert "It can't be applied here" in said
    assert "evidence apply" not in said
    assert said.count("Superseded") == 2
    project.write({"src/a.txt": "a\n"})
    project.evidence(*apply)
    assert (project.root / "src/a.txt").read_text() == "first\n"
    check = project.evidence("show", apply[1]).stdout.split("evidence ")[-1]
    assert check.startswith("verify")
    project.evidence(*shlex.split(check))


@pytest.mark.parametrize("notes", ["WHY", " WHY\n", "<WHY>", "'WHY'"])
def test_a_placeholder_is_never_signed(blocked, notes):
    with pytest.raises(evidence.InvalidInput, match="placeholder"):
        decide(*blocked, "defer", notes=notes)


def test_contents_that_no_packet_has_are_refused(blocked):
    with pytest.raises(evidence.InvalidInput, match="Name the folder"):
        evidence.show("@0123456789ab", project=blocked[0].root)


@pytest.fixture(scope="module")
def stale(folder):
    """The page of a packet that was deferred, accepted twice, and then overtaken."""
    project = Project(folder / "stale")
    view, newer = ask(project, {"a": GOOD}), ask(project, {"a": {**GOOD, "score": 2}})
    decide(project, view, "defer", notes="Not yet.")
    decide(project, view, "accept", notes="Now.")
    assert offered(page_of(project, view)) == [["promote", view.id[:12]]]
    key = folder / "second"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    decide(project, view, "accept", notes="Agreed.", key=key)
    decide(project, newer, "accept")
    [promote] = offered(page_of(project, newer))
    project.evidence(*promote)
    assert offered(page_of(project, newer)) == []
    return page_of(project, view)


def test_a_stale_packet_shows_every_decision_and_offers_no_promotion(look, stale):
    page = look(stale)
    assert page.texts("#review blockquote") == ["Not yet.", "Now.", "Agreed."]
    assert ["Superseded" in text for text in page.texts(".decisions li")] == [True, False, False]
    assert "2 approvals (1 needed)" in page.texts("#review")[0]
    assert "The packet is stale" in page.texts("#review .obstacle")[0]
    assert page.texts(".command") == []


def test_only_the_suites_that_can_be_promoted_are_offered(project):
    project.change([{"id": "a", "command": ["true"]}])
    view = ask(project, {"a": GOOD})
    decide(project, view, "accept")
    project.change([{"id": "b", "command": ["true"]}])
    [promote] = offered(page_of(project, view))
    assert promote == ["promote", view.id[:12], "--suite", "ask"]
    project.evidence(*promote)


def test_a_changed_input_is_pinned_and_not_accepted(visit, project):
    project.change([{"id": "a", "command": ["true"]}], pins={"fixture": "0" * 64})
    view = project.run()
    for file in (view.packet / "report.html", page_of(project, view)):
        lines = visit(file).locator(COMMANDS).all_inner_texts()
        assert not any("accept" in line for line in lines)
        assert "evidence pin --suite demo" in lines
    pin, run, defer, reject = offered(file)
    for words in (defer, reject, pin, run):
        project.evidence(*words)


@pytest.mark.parametrize(
    ("given", "needed", "text"),
    [(0, 1, "0 of 1 approval"), (2, 2, "2 of 2 approvals"), (3, 2, "3 approvals (2 needed)")],
)
def test_approvals_are_counted_in_plain_words(given, needed, text):
    assert wording.approvals(given, needed) == text
