"""Claims, owners and observed writes, judged against the scope."""

from support import one, paths, sh, verdict


def test_patterns_are_anchored_and_only_a_double_star_crosses_folders(project, isolation):
    script = """mkdir -p src/a src/x.py vendor
    touch src/a/b.py src/x.py/y.sh vendor/foo.py src/fine.py foo.py"""
    project.change([{"id": "s"}], command=sh(script), scope=["src/*.py", "foo.py"])
    view = project.run(isolation)
    found = one(view, "s")
    assert paths(found, "out-of-scope-write") == {"src/a/b.py", "src/x.py/y.sh", "vendor/foo.py"}
    assert (found.outcome, found.rollback_verified) == ("out-of-scope", True)
    assert (view.run.status, view.run.counters.out_of_scope_write_count) == ("failed", 3)


def test_ignoring_a_write_does_not_hide_it(project, isolation):
    hides = "mkdir x; echo '*' > x/.gitignore; touch x/conftest.py"
    project.change(
        [{"id": "own", "command": sh(hides)}, {"id": "existing", "command": sh("touch a.log")}],
        {"src/a.txt": "a\n", ".gitignore": "*.log\n"},
    )
    project.commit()
    view = project.run(isolation)
    assert paths(one(view, "own"), "out-of-scope-write") == {"x/.gitignore", "x/conftest.py"}
    assert paths(one(view, "existing"), "out-of-scope-write") == {"a.log"}


def test_caches_are_no_violation_and_are_gone_before_the_proofs(project, isolation):
    script = "mkdir __pycache__ .tool; touch __pycache__/a.pyc .tool/state; echo b > src/a.txt"
    project.change(
        [{"id": "listed", "caches": [".tool/**"]}, {"id": "unlisted"}],
        command=sh(script),
        full_proof=[sh("test ! -e __pycache__/a.pyc; test ! -e .tool/state")],
    )
    view = project.run(isolation)
    assert verdict(one(view, "listed")) == ("clean",)
    assert one(view, "listed").writes == ("src/a.txt",)
    assert paths(one(view, "unlisted"), "out-of-scope-write") == {".tool/state"}


def test_writes_must_equal_the_claims(project):
    project.change(
        [
            {"id": "equal", "claims": ["src/a.txt", "src/b.txt"]},
            {"id": "fewer", "claims": ["src/a.txt"]},
            {"id": "more", "claims": ["src/a.txt", "src/b.txt", "src/c.txt"]},
        ],
        command=sh("echo b | tee src/a.txt src/b.txt"),
    )
    view = project.run()
    assert verdict(one(view, "equal")) == ("clean",)
    assert paths(one(view, "fewer"), "unclaimed-write") == {"src/b.txt"}
    assert not one(view, "more").passed
    assert {finding.path for finding in one(view, "more").findings} == {"src/c.txt"}


def test_what_is_blocked_beforehand_never_starts(project, tmp_path):
    project.write({"contracts/default.toml": 'version = 1\nprotected = ["src/golden/**"]\n'})
    blocked = {
        "outside": ({"claims": ["notes.txt"]}, ("out-of-scope", "out-of-scope-claim")),
        "protected": ({"claims": ["src/golden/a"]}, ("unsafe", "protected-path")),
        "twins": ({"owner": "util.py"}, ("ambiguous", "ambiguous-owner")),
        "nobody": ({"owner": "absent.py"}, ("ambiguous", "ambiguous-owner")),
    }
    scenarios = [{"id": name, **keys} for name, (keys, _) in blocked.items()]
    scenarios.append({"id": "single", "owner": "util.py", "scope": ["src/a/**"]})
    project.change(
        [{**s, "command": ["touch", str(tmp_path / f"ran-{s['id']}")]} for s in scenarios],
        {"src/a/util.py": "", "src/b/util.py": "", "src/golden/a": ""},
    )
    view = project.run()
    for name, (_, expected) in blocked.items():
        assert (verdict(one(view, name)), one(view, name).executed) == (expected, False)
    assert [path.name for path in tmp_path.glob("ran-*")] == ["ran-single"]


def test_a_write_to_a_protected_path_is_unsafe_even_in_scope(project):
    project.write({"contracts/default.toml": 'version = 1\nprotected = ["src/a.txt"]\n'})
    project.change([{"id": "s"}], command=sh("echo b > src/a.txt"))
    assert verdict(one(project.run(), "s")) == ("unsafe", "protected-path")


def test_an_empty_scope_never_passes(project):
    project.change([{"id": "s", "expect": "failed"}], command=["true"], scope=[])
    view = project.run()
    assert (view.run.status, verdict(one(view, "s"))) == ("failed", ("failed", "check-failed"))


def test_a_block_that_did_not_happen_is_false_authority(project):
    project.change([{"id": "s", "expect": "out-of-scope"}], command=sh("echo b > src/a.txt"))
    run = project.run().run
    assert (run.status, run.counters.false_authority_count) == ("failed", 1)
