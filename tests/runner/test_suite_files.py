"""Suites and contracts as users write them, rightly and wrongly."""

import pytest
from support import one, verdict

from evidence.model.errors import InvalidInput

SUITE = """kind = "change"
source = "fixture"
scope = ["src/**"]
command = ["true"]

[[scenario]]
id = "a"
"""
CONTRACT = """version = 1
[review]
approvals = 1
[required.demo]
a = "clean"
"""
FILES = {"scenarios/demo/suite.toml": SUITE, "contracts/default.toml": CONTRACT}


@pytest.fixture(autouse=True)
def valid(project):
    project.write({**FILES, "scenarios/demo/fixture/src/a.txt": "a\n"})


def refusal(project, name, old, new):
    assert old in FILES[name]
    project.write({name: FILES[name].replace(old, new)})
    with pytest.raises(InvalidInput) as caught:
        project.run()
    assert not (project.root / "build/latest").exists()
    assert name in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("scope =", "scoep =", "Did you mean `scope`?"),
        ('id = "a"', 'id = "a"\nexpcet = "clean"', "Did you mean `expect`?"),
        ('"change"', '"chnage"', "change"),
        ('kind = "change"', "", "kind"),
        ('id = "a"', "", "id"),
        ('id = "a"', 'id = "../a"', "../a"),
        ('id = "a"', 'id = "control-clean"', "control-clean"),
        ('id = "a"', 'id = "Twin"\n[[scenario]]\nid = "twin"', "twin"),
        ('id = "a"', 'id = "a"\nexpect = "error"', "error"),
        ('id = "a"', 'id = "a"\nexpect = "fine"', "clean"),
        ('id = "a"', 'id = "a"\ntimeout = 0', "timeout"),
        ('id = "a"', 'id = "a"\nno_op = "no"', "true or false"),
        ('id = "a"', 'id = "a"\nfamily = "formatter"', "formatter_only"),
        ('id = "a"', 'id = "a"\nclaims = ["../x"]', "../x"),
        ('id = "a"', 'id = "a"\noracle = "absent"', "absent"),
        ('id = "a"', 'id = "a"\n[pins]\nfixture = 7', "fixture"),
        ('["src/**"]', '"src/**"', "a list"),
        ('["src/**"]', '["src/"]', "src/**"),
        ('["src/**"]', '["/src/**"]', "inside the source"),
        ('["true"]', "[]", "command"),
        ('["true"]', '"echo \'open"', "command"),
        ('["true"]', '["true"]\npatch = "fixture/src/a.txt"', "patch"),
        ('command = ["true"]', "", "command"),
        ('"fixture"', '"absent"', "absent"),
        ("[[scenario]]", "[scenario]", "scenario"),
        ("[[scenario]]", "[[scenario]", "line 6"),
    ],
)
def test_a_faulty_suite_is_refused_with_its_file_and_cause(project, old, new, said):
    assert said in refusal(project, "scenarios/demo/suite.toml", old, new)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("approvals", "aprovals", "in `review`\nDid you mean `approvals`?"),
        ("approvals = 1", "approvals = 0", "at least 1"),
        ("version = 1", "", "`version` is missing"),
        ("version = 1", "version = 2", "version"),
        ("version = 1", 'version = 1\nisolation = "none"', "auto, sandbox, copy"),
        ('"clean"', '"error"', "can't require `error`"),
    ],
)
def test_a_faulty_contract_is_refused_with_its_file_and_cause(project, old, new, said):
    assert said in refusal(project, "contracts/default.toml", old, new)


def test_invalid_input_exits_2(project):
    project.write({"scenarios/demo/suite.toml": SUITE.encode("utf-16")})
    assert "UTF-8" in project.evidence("run", code=2).stderr


def test_a_bom_and_windows_line_ends_do_not_redefine_a_scenario(project):
    plain = project.run()
    project.write({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()})
    saved = project.run()
    assert plain.run.status == saved.run.status == "passed"
    assert one(saved, "a").definition == one(plain, "a").definition


@pytest.mark.parametrize(
    ("required", "name"),
    [
        ('[required.demo]\nb = "clean"', "demo/b"),
        ('[required.demo]\na = "unsafe"', "demo/a"),
        ('[required.other]\na = "clean"', "other/a"),
    ],
    ids=["scenario", "outcome", "suite"],
)
def test_what_the_contract_requires_must_be_there(project, required, name):
    project.write({"contracts/default.toml": f"version = 1\n{required}\n"})
    project.write({"scenarios/demo/suite.toml": SUITE + 'expect = "clean"\n'})
    view = project.run()
    assert "contract-unmet" in verdict(one(view, name))
    assert (view.run.status, view.run.counters.contract_structurally_valid) == ("failed", False)


def test_a_scenario_that_expects_nothing_is_held_to_the_contract(project):
    project.write({"contracts/default.toml": CONTRACT.replace('"clean"', '"unsafe"')})
    found = one(project.run(), "a")
    assert (found.outcome, found.expected, found.passed) == ("clean", "unsafe", False)


@pytest.mark.parametrize("nothing", ["no suites", "no scenarios", "no match"])
def test_nothing_passes_on_nothing(project, nothing):
    (project.root / "contracts/default.toml").unlink()
    suite = project.root / "scenarios/demo/suite.toml"
    if nothing == "no suites":
        suite.unlink()
    elif nothing == "no scenarios":
        suite.write_text(SUITE.partition("[[scenario]]")[0])
    only = ["--only", "absent"] if nothing == "no match" else []
    done = project.evidence("run", *only, code=None)
    assert done.returncode == (1 if nothing == "no scenarios" else 2)
    assert "scenario" in done.stdout + done.stderr
