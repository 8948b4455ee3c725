"""Jest, Vitest, Mocha and `node --test`.

Each is given a reporter from `reporters/`, since their own reports leave out failures that belong
to no test. All four write the same JSON, and the runner's usual output stays as the log.
"""

import json
import os
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import cattrs
from attrs import frozen

from evidence.testrunners.failures import without_context
from evidence.testrunners.protocol import (
    Ended,
    Plan,
    Reading,
    Request,
    Result,
    Status,
    UnreadableReport,
    with_options,
)

_REPORT = re.compile(r"report-\d+\.json")
_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|/]")
_VITEST_TOTALS = re.compile(r"^ +Tests {2}(\d.*)$", re.MULTILINE)
_TEST_FILE = re.compile(r"\w[\w ./-]*[._-]test\.[cm]?[jt]s")
_BAIL = re.compile(r"-b|--bail(?:=.*)?")


@frozen
class _Test:
    file: str
    titles: list[str]
    status: Status
    ms: float = 0
    line: int | None = None
    message: str = ""


@frozen
class _JavaScriptReport:
    tests: list[_Test]
    errors: list[str]
    passed: int | None = None
    stopped: bool = False


class _JavaScriptRunner:
    """A runner that takes one of our reporters."""

    name: str

    def recognises(self, argv: Sequence[str]) -> bool:
        return argv[0] == self.name

    def read(self, request: Request, ended: Ended) -> Reading:
        try:
            reports = [
                cattrs.structure(json.loads(data), _JavaScriptReport)
                for name, data in sorted(ended.files.items())
                if _REPORT.fullmatch(name)
            ]
        except (ValueError, TypeError, RecursionError, cattrs.BaseValidationError) as error:
            raise UnreadableReport(f"the report of {self.name} is malformed") from error
        if not reports:
            return Reading()
        totals = [report.passed for report in reports if report.passed is not None]
        return Reading(
            results=[_result(test) for report in reports for test in report.tests],
            errors=[error for report in reports for error in report.errors],
            passed=sum(totals) if len(totals) == len(reports) else self._printed_passes(ended),
            stopped_early=any(report.stopped for report in reports),
        )

    def _printed_passes(self, ended: Ended) -> int | None:
        return None


class Jest(_JavaScriptRunner):
    name = "jest"

    def plan(self, request: Request) -> Plan:
        if request.editable == "no":
            return Plan(request.argv, reports=False)
        argv, bail = _with_own_bail(request)
        own = any(word.startswith("--reporters") for word in argv)
        # `--reporters` takes every word up to the next option.
        options = [
            *([] if own else ["--reporters=default"]),
            f"--reporters={request.folder}/jest.cjs",
            "--testLocationInResults",
            *bail,
        ]
        if request.only:
            options += _name_option(request.only, "--testNamePattern", argv)
            options += ["--coverage=false", *map(_escaped, _files(request.only))]
        return Plan(with_options(argv, options), files=_reporter("jest.cjs"))


class Vitest(_JavaScriptRunner):
    name = "vitest"

    def recognises(self, argv: Sequence[str]) -> bool:
        return argv[0] == self.name and {"bench", "list", "init"}.isdisjoint(argv[1:2])

    def plan(self, request: Request) -> Plan:
        if request.editable == "no":
            return Plan(request.argv, reports=False)
        argv, bail = _with_own_bail(request)
        own = any(word.startswith("--reporter") for word in argv)
        options = [
            *([] if own else ["--reporter=default"]),
            f"--reporter={request.folder}/vitest.mjs",
            *bail,
        ]
        if request.only:
            options += _name_option(request.only, "--testNamePattern", argv)
            options += _files(request.only)
            # Vitest takes no option twice.
            if request.editable == "anywhere":
                argv = [word for word in argv if word != "--coverage"]
            if not any(word.startswith("--coverage") for word in argv):
                options.append("--coverage.enabled=false")
        return Plan(with_options(argv, options), files=_reporter("vitest.mjs"))

    def _printed_passes(self, ended: Ended) -> int | None:
        totals = _VITEST_TOTALS.findall(ended.stdout)
        return sum(map(int, re.findall(r"(\d{1,9}) passed", totals[-1]))) if totals else None


class Mocha(_JavaScriptRunner):
    name = "mocha"

    def recognises(self, argv: Sequence[str]) -> bool:
        return argv[0] in ("mocha", "_mocha")

    def plan(self, request: Request) -> Plan:
        if request.editable == "no":
            return Plan(request.argv, reports=False)
        # Of an option that is given twice, Mocha takes the last.
        options = [
            f"--reporter={request.folder}/mocha.cjs",
            "--bail" if request.stop_early else "--no-bail",
        ]
        if request.only:
            options += _name_option(request.only, "--grep", request.argv)
        return Plan(with_options(request.argv, options), files=_reporter("mocha.cjs"))


class NodeTest(_JavaScriptRunner):
    name = "node --test"

    def recognises(self, argv: Sequence[str]) -> bool:
        return argv[0] == "node" and "--test" in argv

    def plan(self, request: Request) -> Plan:
        node, *words = request.argv
        inherited = request.env.get("NODE_OPTIONS", "")
        given = [word.partition("=")[0] for word in (*inherited.split(), *words)]
        to_stdout = "--test-reporter-destination=stdout"
        # Reporters and destinations are paired in order, and a lone reporter may have none.
        options = [f"--test-reporter={Path(request.folder, 'node.cjs').as_uri()}", to_stdout]
        if "--test-reporter" not in given:
            options += ["--test-reporter=spec", to_stdout]
        elif "--test-reporter-destination" not in given:
            options.append(to_stdout)
        env = {"EVIDENCE_STOP_EARLY": "1"} if request.stop_early else {}
        files, chosen = _reporter("node.cjs"), []
        if request.only and all(test.selector for test in request.only):
            # A subtest runs only if the tests around it do.
            titles = {title for test in request.only for title in json.loads(test.selector)}
            chosen = [f"--test-name-pattern=^(?:{'|'.join(map(_escaped, sorted(titles)))})$"]
        if request.editable == "anywhere":
            # Node starts a process for each file. A test's file may be a helper of the real one.
            paths = _files(request.only or ())
            if all(w.startswith("-") for w in words) and all(map(_TEST_FILE.fullmatch, paths)):
                words += paths
            return Plan([node, *options, *chosen, *words], env, files)
        # Node takes no options after a file's name, and version 20 no pattern in NODE_OPTIONS.
        if chosen:
            env["EVIDENCE_TEST_OPTION"] = chosen[0]
            files |= _reporter("select.cjs")
            options.append(f'--require="{request.folder}/select.cjs"')
        env["NODE_OPTIONS"] = " ".join([*options, inherited]).strip()
        return Plan(request.argv, env, files)


def _result(test: _Test) -> Result:
    titles = " > ".join(test.titles)
    # The first frame of the stack that lies in the test's file.
    frame = re.search(rf"\bat .*{re.escape(os.path.basename(test.file))}:(\d{{1,9}})", test.message)
    return Result(
        "::".join(filter(None, (test.file, titles))),
        test.status,
        test.ms,
        path=test.file or None,
        line=int(frame[1]) if frame and test.file else test.line,
        message=_summary(test.message),
        selector=json.dumps(test.titles) if test.titles else "",
        trace=test.message,
    )


def _summary(message: str) -> str:
    """A failure without its stack, on one line, since the values come after the heading."""
    # Jest puts a page of advice before a syntax error.
    message = re.sub(r"(?s)\A\s*Jest encountered an unexp.*?\n\s*(?=\w*Error: )", "", message)
    lines = re.split(r"\n +at ", message)[0].split("\n")
    return " ".join(" ".join(without_context(lines)).split())


def _reporter(name: str) -> dict[str, str]:
    folder = resources.files("evidence.testrunners") / "reporters"
    return {file: (folder / file).read_text("utf-8") for file in (name, "report.cjs")}


def _with_own_bail(request: Request) -> tuple[list[str], list[str]]:
    """The command without its `--bail`, and ours. Jest and Vitest can't take it twice."""
    argv = list(request.argv)
    at = next((n for n, word in enumerate(argv) if _BAIL.fullmatch(word)), None)
    if at is not None:
        if request.editable != "anywhere":
            return argv, []
        del argv[at : at + 1 + "".join(argv[at + 1 : at + 2]).isdigit()]
    return argv, [f"--bail={int(request.stop_early)}"]


def _name_option(tests: Sequence[Result], option: str, argv: Sequence[str]) -> list[str]:
    """The option that selects these tests by title, unless the command selects by title too."""
    selecting = {option, "-t", "-g", "-f", "--fgrep", "--invert"}
    if any(word.partition("=")[0] in selecting for word in argv):
        return []
    if not all(test.selector for test in tests):
        return []
    # The runners differ in how they join the titles of a test and its suites.
    names = {"[ >]+".join(map(_escaped, json.loads(test.selector))) for test in tests}
    return [f"{option}=(?:{'|'.join(sorted(names))})$"]


def _files(tests: Sequence[Result]) -> list[str]:
    return sorted({test.path or "" for test in tests}) if all(test.path for test in tests) else []


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
