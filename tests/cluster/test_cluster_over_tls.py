"""The cluster of docs/isolation.md, as typed: only the host and the port are the test's."""

import contextlib
import json
import re
import shutil
import subprocess

import pytest
from clusters import BIN, IMPATIENT, Cluster
from support import REPOSITORY, record


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_documented_cluster(project, tmp_path, own_home):
    cluster = Cluster(tmp_path)
    page = (REPOSITORY / "docs/isolation.md").read_text().replace("8786", str(cluster.port))
    certificates, servers, client = re.findall(r"```sh\n(.*?)```", page, re.S)[:3]
    _, enter, scheduler, worker = servers.replace("\\\n", "").splitlines()
    env = {"HOME": str(own_home), "SCHEDULER": "127.0.0.1", "TMPDIR": str(tmp_path)}
    subprocess.run(["bash", "-ec", certificates], check=True, capture_output=True)
    project.suite("q", [{"id": "echo", "command": "echo 42"}], kind="command")

    def typed(script, code):
        script = f'PATH="{BIN}:$PATH" SCHEDULER=127.0.0.1\n{script.strip()} --json'
        done = subprocess.run(["bash", "-c", script], cwd=project.root, capture_output=True)
        assert (done.returncode, b"Traceback" in done.stderr) == (code, False), done
        return json.loads(done.stdout)

    with contextlib.closing(cluster):
        cluster.start("scheduler", ["bash", "-ec", f"{enter}\n{scheduler}"], env)
        cluster.start("worker", ["bash", "-ec", f"{enter}\n{worker} --host 127.0.0.1"], env)
        cluster.ready()
        result = typed(client, 0)
        assert record(result, "echo")["worker"]
        assert not any("without TLS" in line for line in result["limitations"])

        assert "needs a certificate" in typed(client.splitlines()[-1], 2)["error"]["problem"]
        missing = client.replace("client.key", "none.key")
        assert "TLS settings can't be used" in typed(missing, 2)["error"]["problem"]
        subprocess.run(["bash", "-ec", certificates.replace("cluster-tls", "other")], check=True)
        [(name, value)] = IMPATIENT.items()
        stranger = f"export {name}={value}\n" + client.replace("cluster-tls/client", "other/client")
        assert "No dask scheduler answered" in typed(stranger, 3)["error"]["problem"]
