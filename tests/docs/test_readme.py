"""The README's commands, run as written, and the schemas held against what they store."""

import base64
import json
import re
import shutil
import tomllib

import pytest
from jsonschema import Draft202012Validator
from manual import Reader, blocks, commands, to_type
from shops import FIX, with_patch
from support import REPOSITORY, Project, record

import evidence

_, LOOP, TRY, INIT = map(commands, blocks("README.md", "sh"))
SCHEMAS = REPOSITORY / "contracts/schemas"
SCHEMA_OF = {
    "build/latest/envelope.json": "envelope",
    "build/latest/run.json": "run",
    "build/latest/contract.toml": "contract",
    "build/latest/inventories/*.json": "inventory",
    "build/latest/suites/*/scenario-*.json": "record",
    "build/latest/suites/*/*/changes.json": "changes",
    "build/latest/suites/*/*/*-proof.json": "proof",
    "build/latest/suites/*/*/rollback.json": "rollback",
    ".evidence/baselines/*.json": "baseline",
    ".evidence/ledger/*.json": "envelope",
}


def problems(document, name):
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
    return [error.message for error in Draft202012Validator(schema).iter_errors(document)]


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


@pytest.fixture(scope="module")
def looped(tmp_path_factory):
    """The shipped formatter suite after the README's loop, and what each command printed."""
    project = Project(tmp_path_factory.mktemp("loop") / "내 project")
    project.shipped()
    home = str(project.root.parent)
    reader = Reader(LOOP, project.root, HOME=home, XDG_DATA_HOME=home)
    return project, [done.stdout for done in reader.rest()]


def test_no_command_is_left_out():
    assert to_type("README.md") == LOOP + TRY + INIT


def test_trying_a_patch_then_setting_up(project):
    with_patch(project)
    Reader(TRY, project.root).rest()
    assert (project.root / "src/sums.py").read_text() == FIX["src/sums.py"]
    assert "passed: 1 of 1 scenario" in Reader(INIT, project.root).rest()[-1].stdout


def test_the_loop_tells_each_next_step(looped):
    _, (first, shown, verified, reviewed, promoted, second) = looped
    assert "6 of 6 scenarios as expected; 4 of 4 controls as expected" in first
    assert "formatter: no baseline" in first
    assert first.endswith("  evidence review --decision accept\n")
    assert "6 of 6 scenarios as expected" in shown
    assert "src/invoice.py" in looped[0].evidence("show", "--scenario", "oracle").stdout
    assert verified.startswith("Verified")
    assert reviewed.endswith("  evidence promote\n")
    assert "created .evidence/baselines/formatter.json, 6 scenarios" in promoted
    assert "formatter: compared with baseline" in second


def test_every_view_is_plain_fits_and_admits_self_review(looped):
    for text in looped[1]:
        assert "self-reviewed, signer not checked" in text
        assert "\x1b" not in text
        # Only a path, which is never broken, may stick out.
        assert [line for line in text.splitlines() if len(line) > 80 and "/" not in line] == []


def test_stored_documents_match_their_schemas(looped, project):
    root, checked, paths = project.root, set(), set()
    shutil.copytree(looped[0].root, root, symlinks=True, dirs_exist_ok=True)
    evidence.signers("add", "reviewer", role="review", project=root)
    evidence.signers("add", "runner", role="run", project=root)
    evidence.signers("retire", "runner", project=root)
    for pattern, name in SCHEMA_OF.items():
        for path in root.glob(pattern):
            paths.add(path)
            documents = {name: read(path)}
            if name == "envelope":
                statement = json.loads(base64.b64decode(documents[name]["payload"]))
                documents["statement"] = statement
                if (kind := statement["predicateType"].split(":")[2]) != "packet":
                    documents[kind] = statement["predicate"]
            for kind, document in documents.items():
                assert problems(document, kind) == [], path
            checked.update(documents)
    # The documented loop retires no key, so a kept ledger gives that entry.
    [kept] = (REPOSITORY / "tests/formats/v1/store/ledger").glob("retirement-*")
    retirement = json.loads(base64.b64decode(read(kept)["payload"]))["predicate"]
    assert problems(retirement, "retirement") == []
    assert checked | {"retirement"} == {path.name.split(".")[0] for path in SCHEMAS.iterdir()}
    assert set((root / "build/latest").rglob("*.json")) <= paths


@pytest.mark.parametrize(
    ("file", "name", "spoil"),
    [
        ("run.json", "run", lambda run: run["authority"].update(merge_authorized=True)),
        ("run.json", "run", lambda run: run.pop("version")),
        ("suites/formatter/scenario-oracle.json", "record", lambda r: r.update(outcome="fine")),
        ("suites/formatter/scenario-oracle.json", "record", lambda r: r.update(extra=1)),
        ("suites/formatter/scenario-oracle.json", "record", lambda r: r.update(candidate=1)),
    ],
)
def test_a_spoiled_document_does_not_match(looped, file, name, spoil):
    document = read(looped[0].root / "build/latest" / file)
    spoil(document)
    assert problems(document, name)


def test_the_suite(project):
    project.write(
        {
            "scenarios/formatter/suite.toml": blocks("README.md", "toml")[0],
            "src/sums.py": "def add(a,b): return a+b\n",
            "pytest.ini": "[pytest]\npythonpath = src\n",
            "tests/test_sums.py": "from sums import add\ndef test_add(): assert add(1, 2) == 3\n",
        }
    )
    assert project.run().run.status == "passed"
    assert (project.root / "src/sums.py").read_text() == "def add(a,b): return a+b\n"

    shown = project.json("show", "--scenario", "format")
    assert shown["status"] == "passed"
    assert shown["records"] == [record(shown, "format")]
    printed = [
        shown,
        project.json("verify"),
        project.json("review", "--decision", "accept"),
        project.json("promote"),
        project.json("pin"),
    ]
    documented = re.findall(r"`(\w+)`", (REPOSITORY / "docs/formats.md").read_text())
    assert {key for document in printed for key in document} <= set(documented)
