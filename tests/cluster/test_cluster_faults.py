"""Clusters that can't be used, or not as they are."""

import os
import shutil
import signal
import socket

import dask.config
import pytest
from clusters import (
    IMPATIENT,
    Cluster,
    can_hide,
    cluster_in,
    ended,
    free_port,
    project_for,
    running,
    until,
)
from support import REPOSITORY, one, sh, verdict

from evidence.cluster import dispatch
from evidence.model.errors import CouldNotMeasure, InvalidInput

OLDER = "import evidence\nevidence.__version__ = '0.0.1'\n"
ABSENT = "import sys\nsys.modules['evidence'] = None\n"


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("cluster")) as started:
        yield started.ready()


@pytest.fixture
def cluster(scheduler):
    yield scheduler
    for name in scheduler.processes.keys() - {"scheduler"}:
        scheduler.kill(name)


@pytest.fixture
def project(cluster):
    return asking(project_for(cluster), "echo 42")


def asking(project, *scripts):
    scenarios = [{"id": f"q{n}", "command": sh(script)} for n, script in enumerate(scripts)]
    project.suite("q", scenarios, kind="command")
    return project


def refusal(project, address, code=3, env=()):
    error = project.json("run", "--cluster", address, code=code, env=IMPATIENT | dict(env))["error"]
    assert not list(project.root.glob("build/*packet*"))
    return f"{error['problem']} {error['mend']}"


@pytest.mark.parametrize("address", ["", "scheduler", "http://127.0.0.1:1", "127.0.0.1:99999"])
def test_a_malformed_address(project, address):
    with pytest.raises(InvalidInput, match="not a scheduler's address"):
        project.run(cluster=address)


def test_only_the_flag_needs_the_extra(project, cluster, tmp_path):
    for name in ("dask", "distributed"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('no such module')")
    without = {"PYTHONPATH": str(tmp_path)}
    assert "evidence-packets[cluster]" in refusal(project, cluster.address, env=without)
    project.evidence("run", env=without)


def test_nothing_listens(project):
    assert "No dask scheduler answered" in refusal(project, f"127.0.0.1:{free_port()}")


def test_ctrl_c_while_connecting(project, tmp_path):
    mute = Cluster(tmp_path)
    with socket.create_server(("127.0.0.1", mute.port)) as server, running(project, mute) as run:
        server.settimeout(90)
        with server.accept()[0]:
            run.send_signal(signal.SIGINT)
            assert ended(run, 130)["error"]["kind"] == "interrupted"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        *(({"timeouts.connect": value}, "is not a time") for value in ("soon", None, [30])),
        ({"tls.ca-file": 1, "tls.client.cert": 1}, "TLS settings can't be used"),
    ],
)
def test_a_malformed_setting(project, cluster, settings, said):
    spoiled = {f"distributed.comm.{key}": value for key, value in settings.items()}
    with dask.config.set(spoiled), pytest.raises(InvalidInput, match=said):
        project.run(cluster=cluster.address)


def test_a_malformed_file_of_settings(project, cluster, tmp_path):
    (file := tmp_path / "distributed.yaml").write_text("distributed: [")
    said = refusal(project, cluster.address, code=2, env={"DASK_CONFIG": str(file)})
    assert "settings can't be used" in said and str(file) in said


def test_no_worker(project, cluster):
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "1s"})
    with impatient, pytest.raises(CouldNotMeasure, match="has no worker"):
        project.run(cluster=cluster.address)
    assert not list(project.root.glob("build/*packet*"))


@pytest.mark.parametrize(
    ("preload", "said"), [(OLDER, "has evidence 0.0.1"), (ABSENT, "can't run evidence")]
)
def test_a_worker_with_another_evidence(project, cluster, preload, said):
    cluster.worker("odd", preload=preload).ready()
    with pytest.raises(CouldNotMeasure, match=said):
        project.run(cluster=cluster.address)


def test_a_worker_with_other_code_must_be_started_again(project, cluster, tmp_path):
    installed = shutil.copytree(REPOSITORY / "evidence", tmp_path / "evidence")
    (installed / "older.py").touch()
    cluster.worker("stale", {"PYTHONPATH": str(tmp_path)}).ready()
    for _ in range(2):
        with pytest.raises(CouldNotMeasure, match="start the workers again"):
            project.run(cluster=cluster.address)
        (installed / "older.py").unlink(missing_ok=True)


@pytest.mark.skipif(not can_hide(), reason="needs bubblewrap")
def test_a_worker_without_a_sandbox(project, cluster, tmp_path):
    for tool in ("bwrap", "sh"):
        os.symlink(shutil.which(tool), tmp_path / tool)
    cluster.worker("bare", {"PATH": str(tmp_path)}).ready()
    (tmp_path / "bwrap").unlink()
    assert project.run("auto").run.isolation == "sandbox"
    run = project.run("auto", cluster=cluster.address).run
    assert (run.status, run.isolation, run.workspace) == ("passed", "copy", "copy")
    assert run.isolation_reason.startswith("on worker bare, no sandbox")
    assert any("copy, which is no sandbox" in line for line in run.limitations)

    project.write({"contracts/default.toml": 'version = 1\nisolation = "sandbox"\n'})
    with pytest.raises(CouldNotMeasure, match=r"Worker .*A sandbox is demanded"):
        project.run("auto", cluster=cluster.address)
    until(lambda: not cluster.benches("bare"))


def test_a_scenario_that_kills_its_workers_is_an_error(project, cluster, monkeypatch):
    monkeypatch.setattr(dispatch, "_MOST_LOSSES", 1)
    cluster.worker("first").worker("second").ready()
    view = asking(project, "kill -9 $PPID", "echo 42").run(cluster=cluster.address)
    assert [verdict(one(view, id)) for id in ("q0", "q1")] == [("error", "crash"), ("clean",)]
    assert "lost while" in one(view, "q0").findings[0].message


@pytest.mark.parametrize(
    ("victim", "said"), [("last", "lost all its workers"), ("scheduler", "went away")]
)
def test_the_cluster_is_lost_midway(project, cluster, tmp_path, victim, said):
    """The last test here: it leaves no scheduler."""
    cluster.worker("last").ready()
    asking(project, f"touch {tmp_path}/begun; while test -e {tmp_path}/begun; do sleep 0.1; done")
    with running(project, cluster, "--isolation", "copy", env=IMPATIENT) as run:
        until((tmp_path / "begun").exists)
        cluster.kill(victim)
        try:
            assert said in ended(run, 3)["error"]["problem"]
            if victim == "scheduler":
                until(lambda: not cluster.benches("last"))
        finally:
            (tmp_path / "begun").unlink()
    assert not list(project.root.glob("build/*packet*"))
