"""What a Python caller can pass, and the command line's parser would never let through."""

from operator import attrgetter

import pytest
from support import one, tree, writes

import evidence

TRY = {"scope": ["src/**"], "proofs": ["true"], "command": writes("src/a.txt", "b\n")}
WRONG = [
    *(("run", {}, "isolation", value) for value in ("typo", "", "Copy")),
    *(("try_change", TRY, "isolation", value) for value in ("typo", "", "Copy")),
    *(("run", {}, name, value) for name in ("jobs", "repeat") for value in (0, "2", 1.5)),
    *(("run", {}, "pr_number", value) for value in (0, "7", True)),
    ("try_change", TRY, "pr_number", -1),
    ("try_change", TRY, "family", "formatter"),
    ("try_change", TRY, "timeout", 0),
    ("try_change", TRY, "network", "no"),
    ("verify", {}, "require", "approved"),
    ("review", {}, "decision", "approve"),
    ("review", {}, "decision", None),
    ("log", {}, "limit", 0),
    ("signers.add", {"name": "ci"}, "role", "runner"),
    ("signers.add", {"name": "ci"}, "role", None),
    ("signers.add", {"role": "run"}, "name", ""),
    ("signers.retire", {"name": "ci"}, "role", "runner"),
    ("locate", {"request": "a"}, "top", 0),
    ("transcripts.scan", {"folder": "."}, "days", -1),
    ("transcripts.scan", {"folder": "."}, "min_calls", 0),
    ("transcripts.scan", {"folder": "."}, "sample", "3"),
    ("transcripts.compare", {"post": "p", "baseline_rate": 0.5}, "min_transcripts", 0),
    ("transcripts.compare", {"post": "p", "baseline_rate": 0.5}, "max_rate", "most"),
]


@pytest.fixture
def here(project, monkeypatch):
    project.write({"src/a.txt": "a\n"})
    project.change([{"id": "edit", "command": TRY["command"], "full_proof": [["true"]]}])
    monkeypatch.chdir(project.root)
    return project


@pytest.mark.parametrize(("function", "valid", "name", "value"), WRONG)
def test_a_wrong_value_is_refused_by_name(here, function, valid, name, value):
    before = tree(here.root / "scenarios")
    with pytest.raises(evidence.InvalidInput, match=name.replace("_", "-")) as refusal:
        attrgetter(function)(evidence)(**valid, **{name: value})
    assert refusal.value.mend
    assert not (here.root / "build").exists()
    assert tree(here.root / "scenarios") == before


@pytest.mark.parametrize("isolation", ["copy", "typo"])
@pytest.mark.parametrize(("function", "valid"), [(evidence.run, {}), (evidence.try_change, TRY)])
def test_no_argument_lifts_a_demand_for_a_sandbox(here, function, valid, isolation):
    here.write({"contracts/default.toml": 'version = 1\nisolation = "sandbox"\n'})
    with pytest.raises(evidence.InvalidInput, match="sandbox"):
        function(**valid, isolation=isolation)
    assert not (here.root / "build").exists()


def test_one_string_stands_for_a_list_of_one(here):
    fixture = here.root / "scenarios/demo/fixture"
    for path in (fixture, str(fixture / "src")):
        [update] = evidence.pin(path, suites="demo")
        assert str(path).endswith(update.path)

    view = here.run(suites="demo", only="edit")
    assert one(view, "edit").executed

    single = {
        "scope": "src/**",
        "proofs": "grep -q . src/a.txt",
        "pass_env": "LANG",
        "caches": "tmp/**",
        "read": fixture,
    }
    short, long = (
        one(evidence.try_change(**given, command=TRY["command"], isolation="copy"), "try")
        for given in (single, {name: [value] for name, value in single.items()})
    )
    assert (short.outcome, short.definition) == ("clean", long.definition)
