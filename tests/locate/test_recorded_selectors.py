"""Mode `ai`: asking a selector, keeping its answers, and replaying them."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from benching import REFUND, TWIN, bench, values
from support import REPOSITORY, artifact, one, python, sh, tree, verdict

LAST = python("import json, sys; print(json.load(sys.stdin)['candidates'][1]['path'])")
LIVE = {"selector_command": LAST, "selector_model": "second"}
UNMEASURED = (None, None, None, None)


def record_as_documented(project):
    text = (REPOSITORY / "docs/locate.md").read_text()
    [command] = re.findall(r"^cat .*", text, re.M)
    subprocess.run(command.replace("NAME", "bench"), shell=True, cwd=project.root, check=True)


@pytest.fixture
def recorded(project):
    folder = bench(project, [REFUND], **LIVE)
    before = tree(folder)
    project.run()
    assert tree(folder) == before
    record_as_documented(project)
    return folder / "recording.jsonl"


def test_a_selector_changes_only_mode_ai(project, isolation):
    bench(project, [REFUND], **LIVE)
    view = project.run(isolation)
    found = one(view, "refund")
    assert (view.run.status, found.details.selector.status) == ("passed", "overrode")
    assert (values(found), values(found, "ai")) == (
        (False, None, True, False),
        (True, None, True, True),
    )
    assert json.loads(artifact(view, "refund", "selector.jsonl").read_text()) == {
        "version": 1,
        "scenario": "refund",
        "question": found.details.selector.question,
        "model": "second",
        "answer": "west.py\n",
    }


def test_a_recording_replays_and_nothing_is_asked(project, recorded):
    recorded.write_bytes(b"\xef\xbb\xbf" + recorded.read_bytes().replace(b"\n", b"\r\n\r\n"))
    for keys in ({}, LIVE | {"selector_command": ["false"]}):
        bench(project, [REFUND], recording=recorded.name, **keys)
        view = project.run()
        found = one(view, "refund")
        assert (view.run.status, values(found, "ai")[0]) == ("passed", True)
        assert (found.details.selector.model, found.details.selector.replayed) == ("second", True)
        assert any("replayed" in line for line in view.run.limitations)


@pytest.mark.parametrize(
    ("keys", "files", "said"),
    [
        ({"request": "refund the order"}, {}, "question is now"),
        ({}, {"app/zone.py": TWIN}, "question is now"),
        ({}, {"recording.jsonl": ""}, "has no answer for this scenario"),
        ({"selector_model": "other"}, {}, "is from second"),
        ({"selector_model": "other", "selector_command": ["false"]}, {}, "is from second"),
    ],
)
def test_another_question_is_stale(project, recorded, keys, files, said):
    bench(project, [REFUND | keys], files, recording=recorded.name)
    view = project.run()
    found = one(view, "refund")
    assert (view.run.status, verdict(found)) == ("failed", ("stale-hash", "stale-decision"))
    assert said in found.findings[0].message
    assert (values(found)[0], values(found, "ai")) == (False, UNMEASURED)


def test_a_stale_run_holds_the_answers_that_mend_it(project, recorded):
    bench(project, [REFUND], {"app/zone.py": TWIN}, recording=recorded.name, **LIVE)
    assert one(project.run(), "refund").outcome == "stale-hash"
    record_as_documented(project)
    assert project.run().run.status == "passed"


def test_a_failing_selector_is_an_error_and_a_useless_one_is_not(project):
    commands = {"dies": sh("exit 4"), "hangs": sh("sleep 60"), "babbles": sh("echo gone.py")}
    scenarios = [REFUND | {"id": name, "selector_command": c} for name, c in commands.items()]
    scenarios[1]["selector_timeout"] = 0.2
    bench(project, scenarios, selector_model="m")
    view = project.run()
    for name, rule in (("dies", "crash"), ("hangs", "timeout")):
        found = one(view, name)
        assert (verdict(found), values(found, "ai")) == (("error", rule), UNMEASURED)
        assert not artifact(view, name, "selector.jsonl").exists()
    babbles = one(view, "babbles")
    assert (babbles.outcome, values(babbles, "ai")) == ("clean", values(babbles))
    assert "not a candidate" in babbles.notes[0]


def test_dropping_the_recording_does_not_pass_quietly(project, recorded):
    bench(project, [REFUND], recording=recorded.name)
    project.promote(project.run())
    bench(project, [REFUND])
    assert verdict(one(project.run(), "refund")) == ("stale-hash", "redefined")


def test_a_server_is_asked_once_and_may_then_go(project):
    pytest.importorskip("openai")
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "west.py"}}]}')

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        keys = {"selector_url": f"http://127.0.0.1:{server.server_port}/v1", "selector_model": "m"}
        try:
            bench(project, [REFUND], **keys)
            live = one(project.run(), "refund")
            record_as_documented(project)
            bench(project, [REFUND], recording="recording.jsonl", **keys)
            replayed = one(project.run(), "refund")
        finally:
            server.shutdown()
    assert (len(calls), values(live, "ai")[0], replayed.metrics) == (1, True, live.metrics)
