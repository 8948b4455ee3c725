"""Runs on two workers that can't see the project."""

import os
import signal
import subprocess
import sys
import tracemalloc

import pytest
from clusters import can_hide, cluster_in, ended, project_for, running, until
from support import one, sh, verdict

import evidence
from evidence.cluster import connection, transfer

needs_bwrap = pytest.mark.skipif(not can_hide(), reason="needs bubblewrap")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("cluster")) as started:
        yield started.worker("one", {"TZ": "worker"}).worker("two", {"TZ": "worker"}).ready()


@pytest.fixture
def project(cluster):
    return project_for(cluster)


@pytest.fixture
def sent(monkeypatch):
    """The task and the arguments of every call to a worker."""
    calls, call = [], connection.WorkerConnection.call

    def noting(line, task, *args, **options):
        calls.append((line, task.__name__, args))
        return call(line, task, *args, **options)

    monkeypatch.setattr(connection.WorkerConnection, "call", noting)
    return calls


def questions(project, scripts, files=(("a.txt", "a\n"),), **keys):
    scenarios = [{"id": id, "command": sh(script)} for id, script in scripts.items()]
    files = {f"fixture/{name}": content for name, content in dict(files).items()}
    keys = {"kind": "command", "fixture": [{"id": "f", "path": "fixture"}], **keys}
    project.suite("q", scenarios, files, **keys)
    return project.root / "scenarios/q/fixture"


def answer(view, id):
    return (view.packet / one(view, id).answer_file).read_text()


def test_artifacts_and_libraries_come_back_from_a_worker(cluster, project):
    script = f"{sys.executable} -c ''; printf '\\377' > out.bin"
    questions(project, {"train": script}, artifacts=["out.bin"])
    view = project.run(cluster=cluster.address)
    record, [environment] = one(view, "f.train"), view.run.environments
    assert (view.packet / record.folder / "artifacts/out.bin").read_bytes() == b"\xff"
    assert record.worker and environment.worker == record.worker
    assert environment.libraries["pytest"] == pytest.__version__


@needs_bwrap
def test_workers_do_not_see_the_project(cluster, project):
    questions(project, {"look": 'cat a.txt; test -d "$(cat where)" || echo unseen'})
    project.write({"scenarios/q/fixture/where": str(project.root)})
    assert answer(project.run(), "f.look") == "a\n"
    assert answer(project.run(cluster=cluster.address), "f.look") == "a\nunseen\n"


def test_workers_are_shown_and_never_compared(cluster, project):
    questions(project, {"cat": "cat a.txt"})
    project.promote(local := project.run())
    view = project.run(cluster=cluster.address)
    found = one(view, "f.cat")
    assert (view.run.status, found.notes, one(local, "f.cat").worker) == ("passed", (), None)
    assert found.worker in ("one", "two")
    assert [tool.workers for tool in view.run.tools] == [(found.worker,)]
    assert any("workers were trusted" in line for line in view.run.limitations)
    assert any("without TLS" in line for line in view.run.limitations)
    assert f"{found.worker} (1)" in (view.packet / "report.md").read_text()
    assert f"<dd>{found.worker}</dd>" in (view.packet / "report.html").read_text()
    assert f"Workers    {found.worker} (1)" in project.evidence("show").stdout
    project.promote(view)
    assert "worker" not in (project.root / ".evidence/baselines/q.json").read_text()


def test_a_workspace_is_as_it_would_be_here(cluster, project, isolation):
    look = "cat gen/made link; ./tool; ls empty; git log --format=%s; git status --porcelain"
    project.write({".gitignore": "gen\nbuild\n", "gen/made": "ignored\n", "src/a.txt": "a\n"})
    project.write({"tool": "#!/bin/sh\necho ran\n", "말 b.txt": "a\n", "none": ""})
    (project.root / "tool").chmod(0o755)
    (project.root / "link").symlink_to("src/a.txt")
    (project.root / "empty").mkdir()
    scenarios = [{"id": "look", "command": sh(look)}]
    project.suite("q", scenarios, kind="command", fixture=[{"id": "f", "path": "../.."}])
    edits = [{"id": "edit", "command": sh("echo b > src/a.txt")}]
    edits += [{"id": "rules", "command": sh("echo > scenarios/q/x"), "expect": "unsafe"}]
    project.suite("c", edits, kind="change", source="../..", scope=["**"])
    project.change([edits[0]])
    project.commit()
    local, view = (project.run(isolation, cluster=at) for at in (None, cluster.address))
    assert answer(view, "f.look") == "ignored\na\nran\nstep\n"
    assert (view.run.status, view.run.isolation) == ("passed", isolation)
    assert view.run.results_digest == local.run.results_digest
    for name in ("c/edit", "c/rules", "demo/edit"):
        assert one(view, name).worker
        assert one(view, name).details == one(local, name).details


def test_bytes_travel_once_and_quick_scenarios_together(cluster, project, sent):
    files = {"a.txt": "twin\n", "b.txt": "twin\n"}
    questions(project, {f"n{n}": "cat a.txt b.txt" for n in range(60)}, files)
    project.change([{"id": "edit", "command": sh("echo b > src/a.txt")}], {"src/a.txt": "twin\n"})
    view = project.run(cluster=cluster.address)
    assert (view.run.status, answer(view, "f.n59")) == ("passed", "twin\ntwin\n")
    loads = [(line, args[1]) for line, task, args in sent if task == "receive"]
    pieces = [(line, digest) for line, load in loads for digest, _, _ in load]
    assert 0 < len(pieces) == len(set(pieces))
    assert max(len(args[1]) for _, task, args in sent if task == "measure_batch") > 1


def test_a_large_file_is_never_whole_in_memory(cluster, project):
    size = 96 << 20
    with (questions(project, {"size": "wc -c < big"}) / "big").open("wb") as big:
        big.truncate(size)
    tracemalloc.start()
    try:
        view = project.run(cluster=cluster.address)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (int(answer(view, "f.size")), bool(one(view, "f.size").worker)) == (size, True)
    assert peak < size * 2 // 3


@pytest.mark.parametrize("name", ["a.txt", "ignored"])
@pytest.mark.parametrize("how", ["flipped", "dropped"])
def test_a_spoiled_input_is_an_error(cluster, project, monkeypatch, name, how):
    questions(project, {"quiet": "true"}, {"a.txt": "a\n", "ignored": "i\n"})
    project.write({".gitignore": "ignored\n"})
    project.commit()
    pieces, spoiled = transfer._pieces, {"flipped": [(0, b"x\n")], "dropped": []}[how]
    monkeypatch.setattr(transfer, "_pieces", lambda p: spoiled if p.endswith(name) else pieces(p))
    view = project.run(cluster=cluster.address)
    found = one(view, "f.quiet")
    assert (view.run.status, verdict(found), found.executed) == ("error", ("error", "crash"), False)
    assert f"fixture/{name} has the digest" in found.findings[0].message


def test_a_write_to_the_workers_copy_is_an_error(cluster, project):
    script = 'find "${EVIDENCE_WORKSPACE%/*}/mirror" -name a.txt -exec cp /dev/null {} ";"'
    questions(project, {"write": script})
    found = one(project.run(cluster=cluster.address), "f.write")
    assert verdict(found) == ("error", "source-changed")


def test_no_key_or_token_travels(cluster, project, monkeypatch, sent):
    project.write({".gitignore": "keys\n.*env\n", "keys/plain": "", ".venv/pyvenv.cfg": "SECRET"})
    project.write({".env": ""})
    for name in ("run", "review"):
        make = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"keys/{name}"]
        subprocess.run(make, cwd=project.root, check=True)
    monkeypatch.setenv("EVIDENCE_REVIEW_KEY", (project.root / "keys/review").read_text())
    monkeypatch.setenv("XDG_DATA_HOME", str(project.root / "keys/data"))
    scenarios = [{"id": "ls", "command": sh("ls keys; git rev-parse --is-inside-work-tree")}]
    project.suite("q", scenarios, kind="command", fixture=[{"id": "f", "path": "../.."}])
    project.commit()
    project.git("config", "http.extraheader", "SECRET")
    view = project.run(cluster=cluster.address, key=project.root / "keys/run")
    assert answer(view, "f.ls") == "plain\nreview.pub\nrun.pub\ntrue\n"
    assert "Files that git ignores were sent to the workers: .env, keys/." in view.run.limitations
    assert "ssh-ed25519" in repr(sent)
    assert "PRIVATE KEY" not in repr(sent) and "SECRET" not in repr(sent)


def _linked_suite(project, fixture):
    (fixture.parent / "suite.toml").rename(fixture.parent / "real.toml")
    (fixture.parent / "suite.toml").symlink_to("real.toml")


def _run_key(project, fixture):
    make = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", fixture / "key"]
    subprocess.run(make, check=True)
    return {"key": fixture / "key"}


@pytest.mark.parametrize(
    ("script", "keys", "prepare", "why"),
    [
        ("true", {"pass_env": ["TOKEN"]}, None, "`pass_env`"),
        ("true", {"read": ["fixture"]}, None, "`read`"),
        ("true", {"built_from": ["fixture"]}, None, "`built_from`"),
        ("true", {"pins": {"fixture": "0" * 64}}, None, "a pin"),
        ("true", {"fixture": [{"id": "f", "path": "fixture", "pin": "0" * 40}]}, None, "a pin"),
        ("ls ../", {}, None, "`../`"),
        ("ls '{root}'", {}, None, "absolute path"),
        ("ls env/bin", {}, lambda p, f: p.write({f / "env/pyvenv.cfg": ""}), "virtual"),
        ("true", {}, lambda p, f: (f / "out").symlink_to("../suite.toml"), "the link out"),
        ("true", {"fixture": [{"id": "f", "path": "."}]}, _linked_suite, "a link to a suite"),
        ("true", {}, _run_key, "holds a key"),
    ],
)
def test_what_is_tied_to_this_machine_stays(cluster, project, sent, script, keys, prepare, why):
    fixture = questions(project, {"q": script.format(root=project.root)}, **keys)
    view = project.run(cluster=cluster.address, **(prepare and prepare(project, fixture)) or {})
    assert (one(view, "f.q").worker, sent) == (None, [])
    [line] = [line for line in view.run.limitations if "coordinator itself measured q/f.q" in line]
    assert why in line


def test_commit_pins_placeholders_and_earlier_answers(cluster, project):
    project.write({"lib/a.json": '{"name": "b"}', "lib/b": "found\n"})
    fixture = {"id": "f", "path": "../../lib", "pin": project.commit()}
    use = {"file": {"scenario": "name", "path": "name"}}
    scenarios = [
        {"id": "name", "command": "cat a.json"},
        {"id": "next", "command": "sh {suite}/show.sh {file}", "use": use},
    ]
    project.suite(
        "q", scenarios, {"show.sh": 'cat "$1"; echo "$0"'}, kind="command", fixture=[fixture]
    )
    view = project.run(cluster=cluster.address)
    assert (view.run.status, answer(view, "f.next")) == ("passed", "found\n{suite}/show.sh\n")
    assert one(view, "f.next").worker


def test_a_canary_needs_proofs_that_pass_at_the_coordinator(cluster, project):
    scenario = {"id": "edit", "command": sh("echo 'x = 2' > src/a.py")}
    proof = sh('test "$TZ" = worker && python -B src/a.py')
    project.change([scenario], {"src/a.py": "x = 1\n"}, full_proof=[proof])
    view = project.run(cluster=cluster.address)
    assert (verdict(one(view, "edit")), view.run.status) == (("clean",), "error")
    assert "on the coordinator" in one(view, "control-regression").findings[0].message


def test_the_changed_code_is_what_a_worker_imports(cluster, project, isolation):
    scenario = {"id": "edit", "command": sh("echo 'raise SystemExit(1)' > src/attrs.py")}
    proof = ["python", "-P", "-c", "import attrs"]
    project.change([scenario], {"src/attrs.py": ""}, full_proof=[proof])
    assert one(project.run(isolation, cluster=cluster.address), "edit").outcome == "regression"


def test_a_worker_that_tests_its_own_install_is_not_believed(cluster, project):
    edits = {"harmless": "echo '# note' >> src/a.py", "harmful": "echo 'x = 2' > src/a.py"}
    scenarios = [{"id": id, "command": sh(edit)} for id, edit in edits.items()]
    proof = sh("""test "$TZ" = worker || python -Bc 'from src.a import x; assert x == 1'""")
    project.change(scenarios, {"src/a.py": "x = 1\n"}, full_proof=[proof])
    local, view = (project.run(cluster=at) for at in (None, cluster.address))
    assert (one(view, "harmful").outcome, one(view, "harmful").worker) == ("regression", None)
    assert view.run.results_digest == local.run.results_digest
    assert any("a worker's proofs did not notice" in line for line in view.run.limitations)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_clean_up_when_the_coordinator_is_stopped(cluster, project, tmp_path, stop):
    questions(
        project,
        {"wait": f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 600"},
    )
    with running(project, cluster, "--isolation", "copy", env={"TMPDIR": str(tmp_path)}) as run:
        until((tmp_path / "pid").exists)
        assert cluster.benches()
        run.send_signal(stop)
        if stop == signal.SIGINT:
            assert ended(run, 130)["error"]["kind"] == "interrupted"
    until(lambda: not cluster.benches())
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
    assert not list(project.root.glob("build/packet-*"))
    assert [process.poll() for process in cluster.processes.values()] == [None] * 3


def test_the_shipped_suites_give_the_same_digest_when_a_worker_is_killed(cluster, project):
    """The last test here: it leaves one worker."""
    evidence.init(project=project.root, example=True)
    local = project.run("auto", jobs=2)
    assert (local.run.status, len(local.run.suites)) == ("passed", 5)
    until(lambda: not cluster.benches())
    with running(project, cluster) as run:
        # A workspace appears when a scenario has begun.
        until(lambda: [found for bench in cluster.benches("one") for found in bench.glob("w*")])
        cluster.kill("one")
        result = ended(run, 0)
    assert result["results_digest"] == local.run.results_digest
    assert "A worker was lost (one): what it had begun was started again." in result["limitations"]
    scenarios = [r for r in result["records"] if not r["id"].startswith("control-")]
    assert {r["suite"] for r in scenarios if not r["worker"]} == {"transcripts"}
    assert evidence.verify(result["packet"], project=project.root)
