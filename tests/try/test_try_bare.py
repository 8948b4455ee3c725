"""`evidence try` with no flags: what it chooses, and what it says."""

import json
import shutil

import pytest
from support import Project, tree

import evidence
from evidence import choose_try

MAKE = {"Makefile": "test:\n\tgrep -q one src/a.txt\n", "src/a.txt": "one\n"}
EDIT = {"src/a.txt": "one\ntwo\n"}
CONTRACT = "contracts/default.toml"
PYTHON = {"pyproject.toml": "", "src/m.py": "", "tests/test_m.py": "", ".gitignore": ".venv\n"}
NODE = {"package.json": '{"scripts": {"test": "node --test"}}', "index.js": ""}
GO = {"go.mod": "module m\n", "m.go": "", "m_test.go": ""}
RUST = {"Cargo.toml": "", "src/lib.rs": ""}
CARGO = ["cargo", "test", "--offline", "--no-fail-fast"]


@pytest.fixture(autouse=True)
def no_search_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def started(project, files=MAKE, table=None):
    project.write(files | ({CONTRACT: f"version = 1\n[try]\n{table}\n"} if table else {}))
    return project.commit()


def chosen(project, folder=".", **flags):
    return choose_try(project=project.root / folder, **flags).arguments


def refusal(project, **flags):
    with pytest.raises(evidence.InvalidInput) as caught:
        chosen(project, **flags)
    return f"{caught.value.problem} {caught.value.mend}"


def step(project, name):
    project.write({name: "x\n"})
    return project.commit()


def clone(project, *options):
    other = Project(project.root.parent / "내 clone")
    other.git("clone", "-q", *options, project.root.as_uri(), ".")
    return other


def test_one_word_gives_a_verdict_and_leaves_no_trace(project):
    head = started(project, table='proofs = ["grep -q one src/a.txt"]')
    project.write(EDIT)
    done = project.evidence("try", cwd="src")
    said = " ".join(done.stderr.split())
    assert f"Judging the uncommitted work since {head[:7]}: src/a.txt" in said
    assert "Proofs grep -q one src/a.txt (from the contract) Scope everything" in said
    assert "--proof CMD" in said and "--base REV" in said
    assert project.git("status", "--porcelain") == "M src/a.txt"

    project.write({"src/a.txt": "two\n"})
    printed = project.json("try", code=1)
    assert "proof-broke" in str(printed["records"])
    origins = {each["part"]: each["origin"] for each in printed["chosen"]}
    assert origins == {"change": "detected", "proofs": "contract", "scope": "default"}

    project.git("checkout", ".")
    project.write({".evidence/ledger/entry.json": "{}", "src/__pycache__/a.pyc": ""})
    assert "nothing to judge" in project.evidence("try", code=2).stderr


def test_tests_that_cannot_run_lead_to_doctor(project):
    started(project, table='proofs = ["no-such-runner"]')
    project.write(EDIT)
    said = " ".join(project.evidence("try", code=3).stdout.split())
    assert "Files not compared" in said and said.endswith("evidence doctor")


def test_choosing_writes_nothing(project):
    started(project)
    project.write(MAKE | {"new.txt": ""})
    before = tree(project.root)
    assert chosen(project)["proofs"] == [["make", "test"]]
    assert tree(project.root) == before


@pytest.mark.parametrize("how", ["edited", "new", "staged", "removed"])
def test_uncommitted_work_comes_before_the_branch(project, how):
    fork = started(project)
    project.git("switch", "-qc", "topic")
    head = step(project, "b.txt")
    if how == "removed":
        (project.root / "b.txt").unlink()
    else:
        project.write({"새 file.txt": ""} if how == "new" else EDIT)
    if how == "staged":
        project.git("add", "-A")
    choice = choose_try(project=project.root)
    assert choice.arguments["base"] == head
    assert f"not judged. To include them, give --base {fork[:12]}" in choice.notes[0]


@pytest.mark.parametrize("default", ["main", "master"])
def test_a_branch_is_judged_since_its_merge_base(project, default):
    fork = started(project)
    project.git("branch", "-M", default)
    step(project, "theirs.txt")
    project.git("switch", "-qc", "topic", fork)
    step(project, "ours.txt")
    assert chosen(project)["base"] == fork
    project.git("switch", "-q", "--detach")
    assert chosen(project)["base"] == fork


def test_the_remote_names_the_default_branch(project):
    started(project)
    project.git("switch", "-qc", "develop")
    pushed = step(project, "b.txt")
    ours = clone(project)
    assert "changes no file since origin/develop" in refusal(ours)
    unpushed = step(ours, "c.txt")
    assert chosen(ours)["base"] == pushed
    ours.git("switch", "-qc", "topic")
    step(ours, "d.txt")
    assert chosen(ours)["base"] == unpushed


def test_a_shallow_clone_is_told_to_fetch(project):
    started(project)
    project.git("switch", "-qc", "topic")
    step(project, "b.txt")
    project.git("switch", "-q", "main")
    ours = clone(project, "--depth=1", "--no-single-branch")
    ours.git("switch", "-q", "topic")
    assert "git fetch --unshallow" in refusal(ours)


def test_with_nothing_to_judge_it_says_what_to_type(project):
    project.write(MAKE)
    assert "git init" in refusal(project)
    project.git("init", "-q", "-b", "main")
    assert "first commit" in refusal(project)
    project.commit()
    assert "evidence try --commit HEAD" in refusal(project)
    project.git("branch", "-M", "odd")
    assert "no default branch" in refusal(project)


def test_with_no_tests_it_says_what_to_type(project):
    started(project, {"src/a.txt": ""})
    project.write(EDIT)
    assert "No tests were found" in refusal(project)
    assert chosen(project, proofs=["true"])["proofs"] == ("true",)
    project.write(MAKE)
    assert "The base has no tests" in choose_try(project=project.root).notes[0]


@pytest.mark.parametrize(
    ("files", "installed", "proof", "env"),
    [
        (PYTHON, ["python", "pytest"], [".venv/bin/python", "-m", "pytest", "-q"], "PYTHONPATH"),
        (NODE, [], ["npm", "test"], "CI"),
        (GO, [], ["go", "test", "-v", "./..."], None),
        (RUST, [], CARGO, None),
    ],
)
def test_tests_are_detected_on_the_base(project, files, installed, proof, env):
    started(project, files)
    if installed:
        project.write({".venv/pyvenv.cfg": "", **{f".venv/bin/{name}": "" for name in installed}})
    for name in files.keys() - {".gitignore"}:
        (project.root / name).unlink()
    project.write(MAKE | {"manage.py": "", ".git/info/exclude": "manage.py\n"})
    arguments = chosen(project)
    assert arguments["proofs"] == [proof]
    assert list(arguments.get("env", ())) == [env] * bool(env)


@pytest.mark.parametrize(
    ("scripts", "proof", "said"),
    [
        ({"test": "vitest run"}, "npm test", "so npm runs"),
        ({"test": "pnpm lint && pnpm vitest run"}, "node_modules/.bin/vitest run", "run: `lint`"),
        ({"test": "pnpm run unit", "unit": "node --test"}, "node --test", "started directly"),
        ({"test": "jest", "pretest": "pnpm build"}, "node_modules/.bin/jest", "run: `build`"),
        ({"test": "pnpm jest && pnpm mocha"}, "pnpm test", "Install it"),
        ({"test": "pnpm -r test"}, "pnpm test", "Install it"),
    ],
)
def test_a_package_manager_that_is_not_installed(project, monkeypatch, scripts, proof, said):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda t, **k: None if t == "pnpm" else which(t, **k))
    files = {"package.json": json.dumps({"scripts": scripts}), "pnpm-lock.yaml": ""}
    started(project, NODE | files | {".gitignore": "node_modules\n"})
    project.write(EDIT | {"node_modules/a/index.js": ""})
    choice = choose_try(project=project.root)
    assert choice.arguments["proofs"] == [proof.split()]
    assert said in choice.notes[0]


def test_a_build_product_is_not_work(project):
    started(project, RUST)
    project.write({"Cargo.lock": "", "target/debug/a": ""})
    assert "nothing to judge" in refusal(project)


def test_dependencies_that_git_does_not_ignore_are_pointed_out(project):
    started(project, NODE)
    project.write({"node_modules/a/index.js": ""})
    assert "does not ignore node_modules/" in choose_try(project=project.root).notes[0]


def test_the_nearest_package_with_tests_is_chosen(project):
    inner = {f"web/{name}": text for name, text in NODE.items()}
    started(project, PYTHON | inner | {"docs/requirements.txt": ""})
    project.write(EDIT | {".venv/package.json": NODE["package.json"]})
    assert chosen(project, "web")["project"] == project.root / "web"
    assert chosen(project, "docs")["project"] == chosen(project, ".venv")["project"] == project.root
    assert chosen(project, "docs", proofs=["true"])["env"] == {"PYTHONPATH": "../src"}
    assert "Go to that folder" in refusal(project, folder="docs", command="true")


def test_the_users_search_path_is_kept(project, monkeypatch):
    started(project, PYTHON)
    monkeypatch.setenv("PYTHONPATH", "/opt/packages")
    assert chosen(project, base="HEAD")["env"] == {"PYTHONPATH": "src:/opt/packages"}


def test_a_change_cannot_pick_its_own_proofs(project):
    started(project, table='proofs = [["make", "all of it"]]')
    project.write({CONTRACT: 'version = 1\n[try]\nproofs = ["true"]\n'})
    choice = choose_try(project=project.root)
    assert choice.arguments["proofs"] == [["make", "all of it"]]
    assert "read from the base" in choice.notes[0]
    assert chosen(project, contract=project.root / CONTRACT)["proofs"] == [["true"]]


def test_a_flag_overrides_only_its_own_part(project):
    table = (
        'scope = ["src/**"]\nenv = {A = "1", B = "2"}\nnetwork = true\nread = ["src"]\nbudget = 5'
    )
    started(project, table=table)
    project.write(EDIT)
    plain = chosen(project, "src")
    assert (plain["scope"], plain["read"]) == (["src/**"], [str(project.root / "src")])
    for flag in ({"scope": ("a",)}, {"network": False}, {"budget": 0}, {"proofs": ("true",)}):
        assert chosen(project, **flag) == plain | flag
    assert chosen(project, env={"B": "3"}) == plain | {"env": {"A": "1", "B": "3"}}


def test_with_all_three_flags_nothing_is_detected(project):
    started(project, PYTHON)
    choice = choose_try(project=project.root, base="HEAD", scope=["**"], proofs=["true"])
    assert "env" not in choice.arguments and not choice.chosen


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("proof = []", "unknown key `proof` in `try` Did you mean `proofs`?"),
        ("proofs = []", "can't be empty"),
        ('proofs = "make"', "`try.proofs` must be a list"),
        ('proofs = ["a && b"]', "no shell runs it"),
        ("timeout = 0", "more than 0"),
        ("budget = -1", "0 or more"),
        ('pass_env = ["GITHUB_ENV"]', "can't hold GITHUB_ENV"),
        ('read = ["gone"]', "does not exist"),
    ],
)
def test_a_bad_table_is_refused(project, table, said):
    started(project, table=table)
    project.write(EDIT)
    problem = refusal(project)
    assert said in problem and CONTRACT in problem


@pytest.mark.parametrize(("before", "said"), [("one", False), ("none", True)])
def test_only_a_proof_that_failed_before_is_said_to_have(project, before, said):
    test = "def test_a():\n    assert open('src/a.txt').read() == 'one'\n"
    files = {"src/a.txt": before, "test_a.py": test}
    started(project, files, table="""proofs = [["sh", "-c", "true && pytest -q"]]""")
    project.write(EDIT)
    printed = " ".join(project.evidence("try", code=1).stdout.split())
    assert ("A proof failed before and after" in printed) is said
