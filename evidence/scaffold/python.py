"""Python: pytest, unittest or Django's runner, in the project's own virtual environment."""

import os
import re
import shlex
import shutil
import sys

from evidence.model.results import Toolchain
from evidence.scaffold.survey import ASIDES, TEST_FOLDERS, Survey, table, tops
from evidence.workspace.environment import inherited

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
_TEST = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests)\.py")
_TOOLING = {"setup.py", "conftest.py", "noxfile.py", "manage.py", "versioneer.py"}
_CONFIGURATION = (
    "pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py", "Makefile", "justfile", "Pipfile",
    ".pre-commit-config.yaml", "*requirements*.txt", "requirements/*", ".github/workflows/*",
)  # fmt: skip
_FORMATTERS = (
    (r"ruff[ .-]format", ("ruff", "format")),
    (r"(?m)tool\.black|id: black|(?:^|[\"'\t])black(?:[\"'=<>~\[ ]|$)", ("black",)),
)


def detect(survey: Survey) -> Toolchain | None:
    venvs = sorted(path.parent.name for path in survey.root.glob("*/pyvenv.cfg"))
    files = [path for path in survey.ending(".py") if path.partition("/")[0] not in venvs]
    tests = [path for path in files if _TEST.fullmatch(path)]
    if not files or not (tests or any(map(survey.has, MANIFESTS))):
        return None
    venv = next((name for name in venvs if survey.has(f"{name}/bin/python")), None)
    sources, notes = _sources(files), list[str]()
    configuration = survey.text(*_CONFIGURATION)
    test = _test(survey, venv, tests, configuration, notes)
    formatter = _formatter(survey, venv, configuration, notes) if sources else None
    tools = [*(["pytest"] if test and "pytest" in test else []), *(formatter or ())[:1]]
    holders = [name for name in tops(files) if name in TEST_FOLDERS]
    if _finds_its_packages(survey) and "src" not in sources:
        notes.append(
            "setuptools will take contracts/ and scenarios/ for packages, and refuse to build: "
            "name yours under [tool.setuptools] in pyproject.toml."
        )
    return Toolchain(
        language="python",
        scope=survey.patterns([*sources, *holders, *tops(tests)]) if sources else (),
        test=test,
        formatter=(*formatter, *sources) if formatter else None,
        # Ahead of an installed copy, which would hide a change from the tests.
        env=(f"PYTHONPATH={_import_root(survey, sources)}",),
        install=_install(survey, venv, [os.path.basename(tool) for tool in tools]),
        notes=tuple(notes),
    )


def _sources(files: list[str]) -> list[str]:
    code = [path for path in files if not _TEST.fullmatch(path)]
    names = [name for name in tops(code) if name not in {*TEST_FOLDERS, *ASIDES, *_TOOLING}]
    packages = [name for name in names if name == "src" or f"{name}/__init__.py" in files]
    return packages or names


def _import_root(survey: Survey, sources: list[str]) -> str:
    holders = (n for n in sources if n in ("src", "lib") and not survey.has(f"{n}/__init__.py"))
    return next(holders, ".")


def _test(
    survey: Survey, venv: str | None, tests: list[str], configuration: str, notes: list[str]
) -> tuple[str, ...] | None:
    configured = "pytest" in configuration or survey.has("pytest.ini")
    if not tests and not configured:
        return None
    python = f"{venv}/bin/python" if venv else "python3"
    if survey.has("manage.py") and not configured:
        return (python, "manage.py", "test")
    if venv is None:
        beside = os.path.join(os.path.dirname(sys.executable), "pytest")
        if _on_path("pytest") == beside and os.environ.get("VIRTUAL_ENV") != sys.prefix:
            notes.append(
                "There is no virtual environment in the project, so the tests use the pytest that "
                "came with evidence. If they need other packages, activate an environment that "
                "has them and pytest."
            )
        return ("pytest", "-q")
    if not survey.has(f"{venv}/bin/pytest"):
        texts = ((survey.root / path).read_bytes() for path in tests if survey.has(path))
        if not configured and all(b"unittest" in text for text in texts):
            start = tests[0].partition("/")[0]
            apart = "/" in tests[0] and not survey.has(f"{start}/__init__.py")
            return (python, "-m", "unittest", "discover", *(("-s", start) if apart else ()))
        notes.append(f"Install pytest in {venv}.")
    return (python, "-m", "pytest", "-q")


def _formatter(
    survey: Survey, venv: str | None, configuration: str, notes: list[str]
) -> tuple[str, ...] | None:
    if re.search(r"(?m)^\[format\]", survey.text("ruff.toml", ".ruff.toml")):
        configuration += "ruff format"
    named = [command for mark, command in _FORMATTERS if re.search(mark, configuration)]
    for tool, *arguments in named:
        if venv and survey.has(f"{venv}/bin/{tool}"):
            return (f"{venv}/bin/{tool}", *arguments)
        if _on_path(tool):
            return (tool, *arguments)
        notes.append(f"The project names {tool}, which is not installed, so the suite omits it.")
    return None


def _on_path(tool: str) -> str | None:
    return shutil.which(tool, path=inherited()["PATH"])


def _finds_its_packages(survey: Survey) -> bool:
    """Whether setuptools is left to discover them, which fails among several top-level folders."""
    manifest = survey.manifest("pyproject.toml")
    backend = str(table(manifest, "build-system").get("build-backend", ""))
    named = {"packages", "py-modules", "package-dir"} & table(manifest, "tool", "setuptools").keys()
    settled = named or survey.has("setup.py") or survey.has("setup.cfg")
    return "project" in manifest and backend.startswith("setuptools") and not settled


def _install(survey: Survey, venv: str | None, tools: list[str]) -> tuple[str, ...]:
    manifest, wanted = survey.manifest("pyproject.toml"), ("test", "tests", "testing", "dev")
    words = list(tools)
    if "build-system" in manifest or "project" in manifest or survey.has("setup.py"):
        extras = [n for n in wanted if n in table(manifest, "project", "optional-dependencies")]
        words += ["-e", f".[{extras[0]}]" if extras else "."]
    for group in [name for name in wanted if name in table(manifest, "dependency-groups")][:1]:
        words += ["--group", group]
    for path in survey.files:
        if re.fullmatch(r"(?:(?:dev|tests?)[-_])?requirements(?:[-_/](?:dev|tests?))?\.txt", path):
            words += ["-r", path]
    python = f"{venv}/bin/python" if venv else "python"
    lines = [("python", "-m", "venv", venv)] if venv else []
    return tuple(
        map(shlex.join, [*lines, *[(python, "-m", "pip", "install", *words)] * bool(words)])
    )
