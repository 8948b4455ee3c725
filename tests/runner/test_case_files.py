"""`cases = FILE`."""

import json

import pytest

import evidence
from evidence.runner import suites

CASES = [{"id": "a", "claims": None}, {"description": "한\u2028글", "command": ["echo"]}]
LINES = "\n".join(json.dumps(case, ensure_ascii=False) for case in CASES) + "\n"


def load(project, text):
    fixture = project.change([{"id": "own"}], command=["true"], cases="my cases.json")
    (fixture.parent / "my cases.json").write_bytes(text.encode())
    return suites.load_suite(fixture.parent / "suite.toml", project.root)


def definitions(suite):
    return {scenario.id: scenario.definition for scenario in suite.scenarios}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CASES[::-1], indent=1),
        LINES.replace("\n", "\r"),
        "\ufeff" + json.dumps(CASES, indent=1).replace("\n", "\r\n"),
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    ],
)
def test_every_form_gives_the_same_scenarios(project, text):
    plain = load(project, LINES)
    assert [scenario.id[:5] for scenario in plain.scenarios] == ["own", "a", "case-"]
    assert definitions(load(project, text)) == definitions(plain)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINES + "{oops}", "cases.json, line 3 is not valid JSON"),
        ("\n", "cases.json is empty"),
        (LINES + "3", "line 3 is not an object"),
        (LINES + '{"id": "A"}', "line 3: two scenarios have the id"),
        ('[{"id": "a"}, {"comand": []}]', "entry 2: unknown key `comand`"),
        ('[{"id": "a"},\n{]', "cases.json is not valid JSON: .* line 2"),
    ],
)
def test_an_error_names_its_place(project, text, message):
    with pytest.raises(evidence.InvalidInput, match=message):
        load(project, text)


def test_too_many_are_refused(project):
    with pytest.raises(evidence.InvalidInput, match="over 100,000 scenarios"):
        load(project, "{}\n" * 100_000)


def test_a_packet_is_not_promoted_once_its_cases_changed(project):
    load(project, LINES)
    view = project.run()
    load(project, LINES + '{"id": "b"}')
    with pytest.raises(evidence.Refused, match=r"my cases\.json"):
        project.promote(view)
