"""The user's Go and Cargo caches are read and never written, and no run leaves anything in them."""

import os
import zipfile

import pytest
from support import artifact, one, sh, tree, verdict, writes

from evidence.workspace import caches
from evidence.workspace.caches import Cache

GO = {"go.mod": "module example.test/m\n", "src/a.txt": "a\n"}
CRATE = {"Cargo.toml": '[package]\nname = "m"\n', "src/a.txt": "a\n"}


def test_a_candidate_spoils_neither_the_users_cache_nor_a_later_runs(
    project, isolation, tmp_path, monkeypatch
):
    theirs = tmp_path / "go cache"
    (theirs / "00").mkdir(parents=True)
    (theirs / "00/user-d").write_text("user\n")
    monkeypatch.setenv("GOCACHE", str(theirs))
    untouched = tree(theirs)
    spoil = (
        'echo b > src/a.txt; cd "$GOCACHE"; for f in 00/user-d built new; do echo bad > $f; done'
    )
    proof = 'cd "$GOCACHE"; cat 00/user-d; cat built new || echo good > built'
    project.change([{"id": "spoils", "command": sh(spoil), "full_proof": [sh(proof)]}], GO)
    view = project.run(isolation)
    assert verdict(one(view, "spoils")) == ("clean",)
    [log] = artifact(view, "spoils", "").glob("*-after.log")
    assert log.read_text().startswith("user\ngood\ncat: new")
    assert tree(theirs) == untouched


def test_cargo_reads_the_users_registry_and_cannot_write_there(project, isolation, own_home):
    crate = own_home / ".cargo/registry/cache/index/dep-1.0.0.crate"
    crate.parent.mkdir(parents=True)
    crate.write_text("packed")
    path = '"$CARGO_HOME/registry/cache/index/dep-1.0.0.crate"'
    spoil = sh(f"echo b > src/a.txt; echo bad | tee {path} || true")
    project.change(
        [{"id": "x", "command": spoil, "full_proof": [sh(f"grep packed {path}")]}], CRATE
    )
    assert verdict(one(project.run(isolation), "x")) == ("clean",)
    assert crate.read_text() == "packed"


def test_in_a_copy_go_unpacks_the_users_modules_elsewhere(
    project, toolchains, own_home, monkeypatch
):
    toolchains.need("go")
    monkeypatch.setenv("GOCACHE", "off")
    downloads = own_home / "go/pkg/mod/cache/download/example.test/dep/@v"
    downloads.mkdir(parents=True)
    (downloads / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (downloads / "v1.0.0.mod").write_text("module example.test/dep\n")
    with zipfile.ZipFile(downloads / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.test/dep@v1.0.0/dep.go", "package dep\n")
    untouched = tree(own_home / "go")
    unpack = "cd; GOSUMDB=off GOPROXY=${GOPROXY%%,*} go mod download example.test/dep@v1.0.0"
    proof = sh(f'{unpack}; test -f "$GOMODCACHE/example.test/dep@v1.0.0/dep.go"')
    project.change([{"id": "x", "command": writes("src/a.txt", "b"), "full_proof": [proof]}], GO)
    assert verdict(one(project.run("copy"), "x")) == ("clean",)
    assert tree(own_home / "go") == untouched


def test_with_a_cold_cache_gos_library_is_built_once(project, toolchains, isolation, monkeypatch):
    toolchains.need("go")
    monkeypatch.setenv("GOCACHE", "off")
    code = 'package a\nimport _ "unicode/utf8"\n'
    scenario = {"id": "x", "command": writes("src/a.go", f"{code}var N = 1\n")}
    proof = ["go", "build", "-v", "./..."]
    project.change([scenario], {**GO, "src/a.go": code}, full_proof=[proof])
    view = project.run(isolation)
    before, after = (artifact(view, "x", f"full-1-{run}.log") for run in ("before", "after"))
    assert before.read_text().split() == ["unicode/utf8", "example.test/m/src"]
    assert after.read_text().split() == ["example.test/m/src"]


def test_a_program_is_built_where_its_tests_look_for_it(project):
    proof = sh('test -z "$CARGO_TARGET_DIR"')
    scenario = {"id": "x", "command": writes("src/a.txt", "b"), "full_proof": [proof]}
    project.change([scenario], {**CRATE, "src/main.rs": "fn main() {}\n"})
    assert verdict(one(project.run(), "x")) == ("clean",)


@pytest.mark.parametrize("trust_stamps", [True, False])
@pytest.mark.parametrize(
    "spoil",
    [
        "printf evil > a/kept; touch -d @0 a/kept",
        "rm -r a; ln -s ../outside a",
        "rm a/kept; mkdir a/kept; touch a/kept/inner",
        "rm -r a; touch a",
        "mkfifo a/new; chmod 0 a/kept a",
    ],
)
def test_a_cache_goes_back_to_what_was_kept(tmp_path, spoil, trust_stamps):
    (tmp_path / "outside").mkdir()
    cache = Cache(tmp_path / "cache", trust_stamps=trust_stamps, backdated=True)
    (cache.folder / "a").mkdir()
    (cache.folder / "a/kept").write_text("good")
    cache.keep()
    assert os.system(f"cd '{cache.folder}' && {spoil}") == 0
    cache.reset()
    assert os.listdir(cache.folder / "a") == ["kept"]
    assert (cache.folder / "a/kept").read_text() == "good"
    assert (cache.folder / "a/kept").stat().st_mtime == 0
    assert not os.listdir(tmp_path / "outside")


def test_of_a_large_cache_the_entries_used_last_are_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "COPY_LIMIT", 250_000)
    for age in range(4):
        (tmp_path / str(age)).write_bytes(bytes(100_000))
        os.utime(tmp_path / str(age), (100 - age, 100 - age))
    assert [file.name for file in caches._newest(tmp_path.iterdir())] == ["0", "1"]
