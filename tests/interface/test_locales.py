"""A packet, and a reviewer's notes, are the same in every locale."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import python, sh

import evidence

CHANGE = sh("echo new > é.txt; ln -s é.txt lien-ü; echo x > $(printf 'raw\\351')")
SCOPE = ["--scope", "é.*", "--scope", "lien-ü", "--scope", "raw?"]


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", folder / "latin"], check=True)
    plain = {"PYTHONUTF8": "", "PYTHONCOERCECLOCALE": "0"}
    latin = {**plain, "LC_ALL": "latin", "LOCPATH": str(folder)}
    assert call("import sys; print(sys.getfilesystemencoding())", latin) == "iso8859-1\n"
    return {
        "latin": latin,
        "ascii": {**plain, "LC_ALL": "POSIX", "PYTHONUTF8": "0"},
        "utf-8": {**plain, "LC_ALL": "C.UTF-8"},
    }


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="locales are built with localedef")


def call(code, env, cwd=None):
    env = {**os.environ, **env}
    return subprocess.check_output(python(code), env=env, cwd=cwd, text=True)


@pytest.fixture
def accented(project):
    project.write({"é.txt": "old\n"})
    (project.root / "lien").symlink_to("é.txt")
    project.commit()
    return project


def tried(project, env):
    return project.json(
        "try", "--isolation", "copy", "--proof", "true", *SCOPE, "--", *CHANGE, env=env
    )


def test_a_packet_is_the_same_wherever_it_is_made_or_read(accented, locales):
    made = []
    for maker, reader in (("latin", "utf-8"), ("utf-8", "latin"), ("ascii", "latin")):
        tried(accented, locales[maker])
        accented.evidence("verify", env=locales[reader])
        record = evidence.show(project=accented.root).records[0]
        assert set(record.writes) == {"é.txt", "lien-ü", "raw\\xe9"}
        made.append(record.inventories)
    assert made[0] == made[1] == made[2]


@pytest.mark.parametrize(
    ("name", "encoding"), [("latin", "latin-1"), ("latin", "utf-8"), ("ascii", "utf-8")]
)
def test_notes_are_stored_as_the_text_that_was_typed(project, locales, name, encoding):
    project.suite("demo", [{"id": "a", "command": ["echo", "a"]}], kind="command")
    project.run()
    notes = os.fsdecode("déjà vu".encode(encoding))
    project.evidence("review", "--decision", "defer", "--notes", notes, env=locales[name])
    [decision] = evidence.show(project=project.root).decisions
    assert decision.notes == "déjà vu"


def test_commands_inherit_the_users_locale_and_no_utf8_mode(project, locales):
    probe = sh('echo "é $LC_ALL ${PYTHONUTF8:-unset}"')
    scenario = {"id": "a", "command": probe, "expect_contains": "é latin unset"}
    project.suite("demo", [scenario], kind="command")
    project.evidence("run", "--isolation", "copy", env=locales["latin"])


TRY = """
import evidence
try:
    print(evidence.try_change(scope="*", proofs="true", command={!a}, isolation="copy").run.status)
except evidence.CouldNotMeasure as error:
    print(error.mend)
"""


@pytest.mark.parametrize(
    ("file", "script", "said"),
    [
        ("e.txt", "echo new > e.txt", "passed"),
        ("é.txt", "echo new > e.txt", "-X utf8"),
        ("e.txt", "echo new > $(printf '\\303\\251')", "-X utf8"),
        ("e.txt", "ln -s $(printf '\\303\\251') link", "-X utf8"),
    ],
)
def test_the_api_refuses_only_names_that_it_would_misspell(project, locales, file, script, said):
    project.write({file: "old\n"})
    project.commit()
    assert said in call(TRY.format(sh(script)), locales["latin"], project.root)


def test_the_api_reads_a_packet_in_any_locale(accented, locales):
    tried(accented, locales["utf-8"])
    code = "import evidence, json; print(json.dumps(evidence.show().records[0].writes))"
    assert "é.txt" in json.loads(call(code, locales["latin"], accented.root))


@pytest.mark.parametrize("name", ["utf-8", "latin"])
def test_a_format_1_packet_made_under_latin_1_still_verifies(project, locales, name):
    """Release 1.0.0 made it. Its records call `é.txt` `Ã©.txt`."""
    packet = Path(__file__).with_name("latin1-packet")
    project.evidence("verify", packet, env=locales[name])
    assert "+new" in project.evidence("show", packet, "--diff", env=locales[name]).stdout
