"""Pickles the arguments of the calls that tests make. It does nothing until it is started.

It runs in the project's own Python, which may be older than ours.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import io
import json
import os
import pickle
import re
import signal
import sys
import threading
import types
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from posix import O_APPEND, O_CREAT, O_WRONLY, close, times, write  # Tests often patch `os`.
from posix import open as open_descriptor
from typing import Any

MOST_CALLS, MOST_BYTES, LARGEST_CALL = 200, 2 << 20, 256 << 10
MOST_SECONDS = 0.25
"""These limits are for one function in one process."""
MOST_ITEMS = 200
"""A longer generator is cut to this length."""
FIRST_CALLS = 32
"""After so many calls by one test, only the 64th, the 128th and so on are recorded."""
TEST_MODULE = re.compile(r"(?:^|\.)(?:tests?|test_\w*|\w*_tests?|conftest)(?:\.|$)")
INHERITED = os.environ.get("EVIDENCE_TEST", "")
LOCKS = {type(threading.Lock()): "Lock", type(threading.RLock()): "RLock"}

watched: dict[types.CodeType, Any] = {}
recorder: CallRecorder | None = None


def start(folder: str, path: str, module: str) -> None:
    """Called as a changed file, or with no path a test file, is imported."""
    global recorder
    if recorder is None:
        recorder = CallRecorder(folder)
    recorder.add_module(path, module)


def watch(function: Any) -> Any:
    """The innermost decorator of a recorded function, whose defaults can't be had from a frame."""
    watched[function.__code__] = function
    return function


def record(index: int) -> None:
    """The first statement of a recorded function."""
    if recorder is not None:
        recorder.record(index, sys._getframe(1))


def blank(cls: Any) -> Any:
    """An object as `__init__` gets it."""
    base = next(c for c in cls.__mro__ if isinstance(c.__new__, types.BuiltinFunctionType))
    return base.__new__(cls)


def generate(items: list[Any]) -> Iterator[Any]:
    yield from items


def new_lock(kind: str) -> Any:
    return getattr(threading, kind)()


def named(module: str, name: str) -> Any:
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found


def arguments(frame: types.FrameType) -> tuple[list[Any], dict[str, Any]]:
    """A call that binds what the frame holds. Defaults are left out, as they may have changed."""
    code, function = frame.f_code, watched[frame.f_code]
    names, rest, options, values = inspect.getargvalues(frame)
    positional, keywords = names[: code.co_argcount], names[code.co_argcount :]
    defaults = {positional[-at]: v for at, v in enumerate((function.__defaults__ or ())[::-1], 1)}
    defaults.update(function.__kwdefaults__ or {})
    passed = [name for name in names if name not in defaults or values[name] is not defaults[name]]
    extra = list(values[rest]) if rest else []
    count = 0
    for at, name in enumerate(positional):
        if extra or (name in passed and (at == count or at < code.co_posonlyargcount)):
            count = at + 1
    kwargs = {name: values[name] for name in positional[count:] + keywords if name in passed}
    kwargs.update(values[options] if options else {})
    return [values[name] for name in positional[:count]] + extra, kwargs


def cpu_seconds() -> float:
    """Of this process and its forks. A busy machine records the same calls as an idle one."""
    return sum(times()[:4])


class TooLarge(Exception):
    pass


class HoldsGenerator(Exception):
    """Only a fork may read the generator, since the test still needs it."""


def in_a_fork(work: Callable[[], bytes]) -> bytes:
    """What `work` returns in a copy of this process, which has none of its open files."""
    reading, writing = os.pipe()
    with open(reading, "rb") as answer:
        try:
            if not (child := os.fork()):
                try:
                    os.closerange(0, writing)
                    os.closerange(writing + 1, 4096)
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
                    signal.setitimer(signal.ITIMER_REAL, 6 * MOST_SECONDS)
                    write(writing, work())
                    os._exit(0)
                finally:
                    os._exit(1)
        finally:
            close(writing)
        data = answer.read()
    if os.waitpid(child, 0)[1]:
        raise pickle.PicklingError("the fork could not copy the call")
    return data


class SmallBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > LARGEST_CALL:
            raise TooLarge
        return super().write(data)


class CallRecorder:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.busy = threading.Lock()
        self.packages: set[str] = set()
        self.calls: Counter[tuple[int, str]] = Counter()
        self.seconds: dict[int, float] = {}
        self.kept: dict[int, set[bytes]] = {}
        self.full: set[int] = set()
        self.modules_seen = 0
        self.sentinels: dict[int, tuple[str, str]] = {}
        self.test_modules: list[types.ModuleType] = []
        self.cloudpickle: Any = types.ModuleType("evidence_cloudpickle")
        sys.modules["evidence_cloudpickle"] = self.cloudpickle
        with open(f"{folder}/evidence_cloudpickle.py", "rb") as file:
            exec(compile(file.read(), "<evidence_cloudpickle>", "exec"), vars(self.cloudpickle))

    def add_module(self, path: str, module: str) -> None:
        if path:
            self.packages.add(module.partition(".")[0])
        shared = os.path.dirname(self.folder) + "/runner"
        context = {
            "executable": sys.executable,
            "path": [os.path.abspath(entry) for entry in sys.path if entry != shared],
            "cwd": os.getcwd(),
            "modules": {path: module} if path and module != "__main__" else {},
        }
        self.append("contexts", json.dumps(context).encode() + b"\n")

    def append(self, name: str, data: bytes) -> None:
        """One write, so that several processes can share a file."""
        file = open_descriptor(f"{self.folder}/{name}", O_WRONLY | O_APPEND | O_CREAT, 0o600)
        write(file, data)
        close(file)

    def record(self, index: int, frame: types.FrameType) -> None:
        if index in self.full:
            return
        test = getattr(sys, "evidence_test", INHERITED)
        self.calls[index, test] = count = self.calls[index, test] + 1
        # Pickling may itself call a recorded function.
        if (count > FIRST_CALLS and count & (count - 1)) or not self.busy.acquire(blocking=False):
            return
        started = cpu_seconds()
        try:
            with contextlib.suppress(Exception):
                self.keep(index, json.loads(test or '""'), self.pickled(frame))
        finally:
            self.seconds[index] = self.seconds.get(index, 0) + cpu_seconds() - started
            if self.seconds[index] > MOST_SECONDS:
                self.full.add(index)
            self.busy.release()

    def keep(self, index: int, test: str, data: bytes) -> None:
        kept = self.kept.setdefault(index, set())
        if data not in kept:
            kept.add(data)
            self.append(f"{index}.calls", pickle.dumps((test, data), 4))
            self.append("counts", b"%d\n" % index)
            if len(kept) >= MOST_CALLS or sum(map(len, kept)) > MOST_BYTES:
                self.full.add(index)

    def pickled(self, frame: types.FrameType) -> bytes:
        args, kwargs = arguments(frame)
        unbuilt = args[:1] if frame.f_code.co_name == "__init__" else []
        unbuilt = [made for made in unbuilt if not getattr(made, "__dict__", None)]
        self.survey_modules()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return self.copied((tuple(args), kwargs), unbuilt, forked=False)
            except HoldsGenerator:
                return in_a_fork(lambda: self.copied((tuple(args), kwargs), unbuilt, forked=True))

    def copied(self, call: Any, unbuilt: list[Any], forked: bool) -> bytes:
        # A test module may not import on the old code, so its classes are copied if possible.
        for module in self.test_modules:
            self.cloudpickle.register_pickle_by_value(module)
        try:
            return self.dumps(call, unbuilt, forked)
        except (TooLarge, HoldsGenerator):
            raise
        except Exception:
            if forked:  # Its generators are used up.
                raise
            for module in self.test_modules:
                self.cloudpickle.unregister_pickle_by_value(module)
            return self.dumps(call, unbuilt, forked)

    def survey_modules(self) -> None:
        """Find the test modules, and the project's markers such as `MISSING = object()`."""
        if len(sys.modules) == self.modules_seen:
            return
        self.modules_seen, self.test_modules = len(sys.modules), []
        for name, module in list(sys.modules.items()):
            if type(module) is not types.ModuleType or vars(module).get("__name__") != name:
                continue
            if "test" in name and TEST_MODULE.search(name):
                self.test_modules.append(module)
            elif name.partition(".")[0] in self.packages:
                for key, value in list(vars(module).items()):
                    members = vars(value).items() if issubclass(type(value), type) else ()
                    for place, held in [(key, value), *((f"{key}.{k}", v) for k, v in members)]:
                        if type(held) is object:
                            self.sentinels.setdefault(id(held), (name, place))

    def dumps(self, call: Any, unbuilt: list[Any], forked: bool) -> bytes:
        buffer = SmallBuffer()
        pickler = pickler_class(self.cloudpickle)(buffer, 4)
        pickler.unbuilt, pickler.sentinels, pickler.forked = unbuilt, self.sentinels, forked
        pickler.dump(call)
        return buffer.getvalue()


@functools.cache
def pickler_class(cloudpickle: Any) -> Any:
    class CallPickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            kind = type(value)
            if self.unbuilt and value is self.unbuilt[0]:
                return blank, (kind,)
            if kind is object and id(value) in self.sentinels:
                return named, self.sentinels[id(value)]
            if kind is types.GeneratorType:
                if not self.forked:
                    raise HoldsGenerator
                return generate, (list(islice(value, MOST_ITEMS)),)
            if (kind.__module__, kind.__name__) == ("unittest.case", "_Outcome"):
                return type(None), ()  # Through this, a test case holds its whole runner.
            if kind in LOCKS:
                return new_lock, (LOCKS[kind],)
            if kind is weakref.ref and value() is not None:
                return weakref.ref, (value(),)
            if kind is io.TextIOWrapper:
                raise TypeError("to copy an open file, it would have to be read")
            return super().reducer_override(value)

    return CallPickler
