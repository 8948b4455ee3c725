"""`go test`, read from the events of its `-json` option."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import define, field

from evidence.testrunners.protocol import (
    Ended,
    Plan,
    Reading,
    Request,
    Result,
    Status,
    UnreadableReport,
)

_STATUS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_CRASH = ("panic: ", "fatal error: ")
_RUNS_NO_TEST = re.compile(r"--?(?:c|n|list)(?:=.*)?")
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: )")
_PLACE = re.compile(r"([^\s/:]+\.go):(\d{1,9}):(?:\d+:)? ")
_COMPLAINT = re.compile(r"(?i)\b(?:got|want|expect|error|fail|mismatch|should|panic)|!=")
_NOT_BUILT = re.compile(r"^FAIL\t(\S+) \[(?:build|setup) failed\]", re.MULTILINE)
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)


class GoTest:
    name = "go test"

    def recognises(self, argv: Sequence[str]) -> bool:
        words = argv[3:] if tuple(argv[1:2]) == ("-C",) else argv[1:]
        tests = argv[0] == "go" and tuple(words[:1]) == ("test",)
        return tests and not any(map(_RUNS_NO_TEST.fullmatch, words))

    def plan(self, request: Request) -> Plan:
        argv = request.argv
        at = next((n for n, word in enumerate(argv) if word in ("-args", "--args")), len(argv))
        if request.editable == "no" or (request.editable == "end" and at < len(argv)):
            return Plan(argv, reports=False)
        own, options = list(argv[:at]), ["-json", f"-failfast={str(request.stop_early).lower()}"]
        # Go keeps results by the files that a test opened, which misses what a subprocess read.
        if not any(word.lstrip("-").partition("=")[0] == "count" for word in argv):
            options.append("-count=1")
        if request.only and all(test.selector for test in request.only):
            names = sorted({test.selector for test in request.only})
            options.append(f"-run=^({'|'.join(names)})$")
            # Each package is linked and started, even if it has no chosen test.
            if request.editable == "anywhere" and "./..." in own and "-coverpkg" not in own:
                place = own.index("./...")
                own[place : place + 1] = sorted({t.id.partition("::")[0] for t in request.only})
        return Plan([*own, *options, *argv[at:]])

    def read(self, request: Request, ended: Ended) -> Reading:
        if not self.plan(request).reports:
            return Reading()
        module = _MODULE.search((request.read("go.mod") or b"").decode("utf-8-sig", "replace"))
        run = _Run(module[1] if module else "")
        for line in ended.stdout.split("\n"):
            run.add(line)
        log = "".join(run.log)
        run.not_built(_NOT_BUILT.findall(log), ended.stderr)
        run.check_ends()
        return Reading(
            results=run.results if run.results or run.ended else None,
            errors=run.errors,
            stopped_early=run.stopped_early,
            log=log,
        )


@define
class _Run:
    module: str
    results: list[Result] = field(factory=list)
    errors: list[str] = field(factory=list)
    log: list[str] = field(factory=list)
    stopped_early: bool = False
    ended: set[str] = field(factory=set)
    _failing: set[str] = field(factory=set)
    _running: defaultdict[str, dict[str, None]] = field(factory=lambda: defaultdict(dict))
    _output: defaultdict[tuple[str, str], list[str]] = field(factory=lambda: defaultdict(list))
    _compiler: list[str] = field(factory=list)

    def add(self, line: str) -> None:
        if not line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')):
            self.log += [f"{line}\n"] if line else []
            return
        try:
            event = json.loads(line)
            action, package, test, text = (
                str(event.get(key, "")) for key in ("Action", "Package", "Test", "Output")
            )
            seconds = float(event.get("Elapsed", 0))
        except (ValueError, TypeError, RecursionError):
            raise UnreadableReport(f"this is no event of `go test`: {line[:80]}") from None
        self.log.append(text)
        if action == "build-output":
            self._compiler.append(text)
        elif action == "output":
            self._output[package, test].append(text)
        # A benchmark that passes has no last event.
        elif action == "run" and not test.startswith("Benchmark"):
            self._running[package][test] = None
        elif action in _STATUS and test:
            self._end_test(package, test, _STATUS[action], seconds)
        elif action in _STATUS:
            self._end_package(package, failed=action == "fail")

    def _end_test(self, package: str, test: str, status: Status, seconds: float = 0) -> None:
        self._running[package].pop(test, None)
        printed = self._output.pop((package, test), [])
        message = ""
        if status == "failed":
            self._failing.add(package)
            self.stopped_early |= any(line.startswith(_CRASH) for line in printed)
            message = "\n".join(_failure_first(list(_said(printed))))
        place = _PLACE.match(message)
        inside = f"{package}/".startswith(f"{self.module}/")
        folder = f"{package}/"[len(self.module) + 1 :]
        self.results.append(
            Result(
                f"{package}::{test}",
                status,
                seconds * 1000,
                path=folder + place[1] if place and inside else None,
                line=int(place[2]) if place and inside else None,
                message=message[place.end() :] if place else message,
                selector=test.partition("/")[0],
                trace="".join(printed).partition("\ngoroutine ")[2],
            )
        )

    def _end_package(self, package: str, *, failed: bool) -> None:
        self.ended.add(package)
        printed = self._output.pop((package, ""), [])
        if not failed or _NOT_BUILT.search("".join(printed)):
            return
        for test in list(self._running[package]):
            self.stopped_early = True
            self._output[package, test] += ["the test never ended"]
            self._end_test(package, test, "failed")
        if package not in self._failing:
            self.results.append(Result(package, "error", message="\n".join(_said(printed))))
        elif any(line.startswith(_CRASH) for line in printed):
            self.errors.append(f"{package} panicked outside a test")

    def not_built(self, packages: Sequence[str], stderr: str) -> None:
        # Before Go 1.24, the compiler's messages were no events.
        lines = ("".join(self._compiler) or stderr).splitlines()
        message = "\n".join(line for line in lines if not line.startswith("# "))
        self.results += [
            Result(package, "error", message=message, trace=message) for package in packages
        ]

    def check_ends(self) -> None:
        for package, tests in self._running.items():
            for test in tests:
                raise UnreadableReport(f"{package}::{test} started, and has no result")
        for package in sorted(self._running.keys() - self.ended):
            raise UnreadableReport(f"the package {package} has no result")


def _failure_first(lines: list[str]) -> list[str]:
    """Go prints what a test logs just as it prints why it fails, and often before."""
    start = 0
    for n, line in enumerate(lines):
        if _PLACE.match(line) or line.startswith(_CRASH):
            start = n
        if _COMPLAINT.search(line.partition(".go:")[2] or line):
            break
    return [*lines[start:], *lines[:start]]


def _said(printed: Sequence[str]) -> Iterator[str]:
    return (line.strip() for line in printed if line.strip() and not _FRAMING.match(line))
