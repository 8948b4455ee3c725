"""Packets kept in a bucket of a real S3 server, MinIO, which listens on 127.0.0.1."""

import os
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest
from test_stored_packets import CONTRACT, Repository, archived, naming

import evidence

USER, PASSWORD = "test-user", "test-password"


@pytest.fixture
def server(tmp_path, monkeypatch):
    if not shutil.which("minio"):
        pytest.skip("minio is not on PATH: conda-forge has it, as minio-server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_", "MINIO_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ACCESS_KEY_ID": USER,
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "MINIO_ROOT_USER": USER,
        "MINIO_ROOT_PASSWORD": PASSWORD,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    command = ["minio", "server", "--quiet", "--address", address, tmp_path / "data"]
    with subprocess.Popen(command) as process:
        try:
            while not is_ready(address):
                assert process.poll() is None
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


def is_ready(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return opener.open(f"http://{address}/minio/health/cluster").close() is None
    except OSError:
        return False


def test_a_bucket_keeps_the_packets_and_its_faults_are_named(server, tmp_path, monkeypatch):
    import s3fs

    s3 = s3fs.S3FileSystem(endpoint_url=os.environ["AWS_ENDPOINT_URL"], use_listings_cache=False)
    repo = Repository(tmp_path / "project").branch("first", contract=naming("s3://team/a b/"))
    packet = repo.propose()
    with pytest.raises(evidence.CouldNotMeasure, match="s3://team/a b can't be written to"):
        repo.decide(packet)
    s3.mkdir("team")
    id = repo.decide(packet).view.id
    repo.commit()
    assert [path.name for path in archived(repo)] == [f"{id}.json"]
    assert repo.gate().view.id == id and evidence.audit(repo.root).passed

    # What was fetched above must not stand in for the object.
    [name] = s3.find("team")
    data = s3.cat_file(name)
    for spoiled in (data[::-1], data + b"x", b""):
        s3.pipe_file(name, spoiled)
        assert f"s3://{name} was altered" in repo.refused()
    s3.rm_file(name)
    assert f"s3://{name} is missing" in evidence.audit(repo.root).problems[0].message
    s3.pipe_file(name, data)

    with monkeypatch.context() as changed:
        changed.setenv("AWS_SECRET_ACCESS_KEY", "wrong-password")
        with pytest.raises(evidence.CouldNotMeasure, match="can't be read"):
            repo.gate()
        changed.delenv("AWS_SECRET_ACCESS_KEY")
        changed.delenv("AWS_ACCESS_KEY_ID")
        with pytest.raises(evidence.CouldNotMeasure, match="Unable to locate credentials"):
            evidence.audit(repo.root)

    repo.write({CONTRACT: "version = 1\n"})
    evidence.store(source="s3://team/a b", project=repo.root)
    assert [path.read_bytes() for path in archived(repo)] == [data]
