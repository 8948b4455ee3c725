"""Handing scenarios to workers as they come free, and again when one is lost."""

import io
import pickle
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from attrs import define, evolve

from evidence.cluster import worker
from evidence.cluster.connection import Cluster, WorkerConnection, WorkerLost
from evidence.cluster.transfer import Chunk, Manifest, Packer
from evidence.cluster.worker import BATCH_SECONDS, RunSettings
from evidence.kinds.protocol import LocalOnly, Measurement
from evidence.model.errors import CouldNotMeasure, EvidenceError
from evidence.model.findings import Finding, Rule
from evidence.model.run import Tool
from evidence.model.text import shown, some
from evidence.runner.execution import MeasureAll
from evidence.runner.measuring import Measured
from evidence.runner.plan import SuitePlan
from evidence.runner.suites import Scenario
from evidence.workspace.context import RunContext
from evidence.workspace.isolation import Isolator, Mode

_MOST_LOSSES = 3
_LARGEST_BATCH = 256
_WEAKEST_FIRST = ("copy", "bound-copy", "overlay")
_TICK = 0.2


class RemoteWorker:
    """The coordinator's view of one worker: what it was sent, and what it has reported."""

    def __init__(
        self, connection: WorkerConnection, address: str, context: RunContext, packer: Packer
    ) -> None:
        self.connection, self.name = connection, address
        self.tools: set[Tool] = set()
        self.isolations: set[tuple[Mode, str]] = set()
        self.ignored: set[str] = set()
        """The files that git ignores and that it was sent."""
        self._context, self._packer = context, packer
        self._token = ""
        self._lock = threading.Lock()
        self._sent: set[str] = set()
        self._faults: dict[str, str | None] = {}

    def open(self, settings: worker.RunSettings, manifests: Sequence[Manifest]) -> None:
        with self._lock:
            if not self._token:
                report = self._ask(worker.open_session, settings, keep=True)
                self._token, self.name = report.token, shown(report.name)
                self._deliver(manifests)

    def measure(
        self, scenarios: Sequence[Scenario], manifests: Sequence[Manifest]
    ) -> list[Measured | LocalOnly]:
        """The results of as many of these scenarios as the worker began in one batch."""
        with self._lock:
            self._deliver(manifests)
        if fault := next(
            filter(None, (self._faults[manifest.root] for manifest in manifests)), None
        ):
            return [self.unmeasured(scenario, f"on {self.name}: {fault}") for scenario in scenarios]
        report = self._ask(worker.measure_batch, self._token, scenarios)
        return [
            evolve(measured, scenario=scenario, worker=self.name)
            if measured
            else LocalOnly(worker.CANARY_MISSED)
            for scenario, measured in zip(scenarios, report.measured, strict=False)
        ]

    def unmeasured(self, scenario: Scenario, why: str) -> Measured:
        found = Measurement(executed=False, findings=(Finding(Rule.CRASH, why),))
        return Measured(scenario, found, 0, self.name)

    def _deliver(self, manifests: Sequence[Manifest]) -> None:
        new = [manifest for manifest in manifests if manifest.root not in self._faults]
        if not new:
            return
        nodes = (item.node for manifest in new for item in manifest.items)
        digests = {node.sha256 for node in nodes if node.type == "file" and node.sha256}
        # The last message goes with the manifests, so a small input is one task.
        last: list[Chunk] = []
        for message in self._packer.messages(digests - self._sent):
            if last:
                self.connection.call(worker.receive, self._token, last, ())
            last = message
        faults = pickle.loads(self.connection.call(worker.receive, self._token, last, new))
        self._sent |= digests
        self.ignored.update(path for manifest in new for path in manifest.ignored)
        self._faults |= {manifest.root: faults.get(manifest.root) for manifest in new}

    def _ask(
        self, task: Callable[[bytes], bytes], *args: object, keep: bool = False
    ) -> worker.WorkerReport:
        context = self._context

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, root: str) -> object:
                return context.source(root).snapshot.inventory

        answer = self.connection.call(task, *args, keep=keep)
        report: worker.WorkerReport = Unpickler(io.BytesIO(answer)).load()
        self.tools.update(report.tools)
        self.isolations.add((report.mode, report.reason))
        return report


@define(eq=False)
class _Job:
    name: str
    scenario: Scenario
    manifests: list[Manifest]
    losses: int = 0
    result: Measured | LocalOnly | None = None


class Dispatcher:
    """Runs a thread for each worker thread, and one that watches workers join and leave."""

    def __init__(self, cluster: Cluster, context: RunContext, packer: Packer) -> None:
        self.remotes: list[RemoteWorker] = []
        self.lost: set[str] = set()
        self.local_only: defaultdict[str, list[str]] = defaultdict(list)
        """The scenarios that no worker could measure, by reason."""
        self._cluster, self._context, self._packer = cluster, context, packer
        self._settings = RunSettings(
            project=context.project,
            contract=context.contract,
            rule_files=context.rule_files,
            options=context.options,
            isolation=context.isolator.isolation,
            hidden=(*context.isolator.secrets, *cluster.keys),
        )
        self._suite_files = packer.suite_files()
        self._jobs: dict[int, _Job] = {}
        self._queue: deque[_Job] = deque()
        self._slots = 1
        self._changed = threading.Condition()
        self._over = threading.Event()
        self._failure: Exception | None = None

    def start(self, plans: Sequence[SuitePlan]) -> None:
        """Queue every suite at once, so that workers go on while the controls run here."""
        self._context.say("listing the inputs")
        for plan in plans:
            for scenario in plan.selected:
                name = f"{plan.suite.name}/{scenario.id}"
                try:
                    self._jobs[id(scenario)] = _Job(
                        name, scenario, self._packer.manifests(scenario)
                    )
                except LocalOnly as why:
                    self.local_only[str(why)].append(name)
        self._queue.extend(self._jobs.values())
        if self._queue:
            self._in_thread(self._watch)

    def results(self, scenarios: Sequence[Scenario], here: MeasureAll) -> Iterator[Measured]:
        own = iter(here([scenario for scenario in scenarios if id(scenario) not in self._jobs]))
        for scenario in scenarios:
            if (job := self._jobs.pop(id(scenario), None)) is None:
                yield next(own)
            elif isinstance(result := self._wait_for(job), LocalOnly):
                self.local_only[str(result)].append(job.name)
                yield from here([scenario])
            else:
                yield result

    def close(self) -> None:
        with self._changed:
            self._over.set()
            self._changed.notify_all()

    def _wait_for(self, job: _Job) -> Measured | LocalOnly:
        with self._changed:
            while job.result is None:
                self._cluster.check()
                if self._failure:
                    raise self._failure
                self._changed.wait(_TICK)
        return job.result

    def _in_thread(self, work: Callable[..., None], *args: object) -> None:
        def guarded() -> None:
            try:
                work(*args)
            except EvidenceError as error:
                self._failure = self._failure or error
            except Exception as error:
                # If the scheduler went away, the client knows by then, and that says more.
                self._over.wait(_TICK)
                problem = f"The cluster at {self._cluster.address} failed: {error}"
                failure = CouldNotMeasure(problem, "See the logs of its scheduler and workers.")
                self._failure = self._failure or failure

        threading.Thread(target=guarded, daemon=True).start()

    def _watch(self) -> None:
        present: dict[str, RemoteWorker] = {}
        seen = time.monotonic()
        while not self._over.is_set():
            threads = self._cluster.threads()
            self._slots = max(1, sum(threads.values()))
            for address, remote in list(present.items()):
                if address not in threads or remote.connection.closed.is_set():
                    present.pop(address).connection.close()
            if new := [address for address in threads if address not in present]:
                self._cluster.check_release(new)
            for address in new:
                remote = RemoteWorker(
                    WorkerConnection(self._cluster, address), address, self._context, self._packer
                )
                present[address] = remote
                self.remotes.append(remote)
                for _ in range(threads[address]):
                    self._in_thread(self._feed, remote)
            if present:
                seen = time.monotonic()
            elif time.monotonic() - seen > self._cluster.timeout:
                raise self._no_workers()
            self._over.wait(_TICK)

    def _no_workers(self) -> CouldNotMeasure:
        address, timeout = self._cluster.address, self._cluster.timeout
        state = "lost all its workers" if self.remotes else "has no worker"
        return CouldNotMeasure(
            f"The cluster at {address} {state}, and none joined in {timeout:g} s.",
            f"Start one with `dask worker {address}`, and run again.",
        )

    def _feed(self, remote: RemoteWorker) -> None:
        size, batch = 1, list[_Job]()
        try:
            remote.open(self._settings, self._suite_files)
            while batch := self._take(size, remote):
                started = time.monotonic()
                done = remote.measure([job.scenario for job in batch], batch[0].manifests)
                pace = len(done) / (time.monotonic() - started)
                size = max(1, min(4 * size, int(pace * BATCH_SECONDS / 2), _LARGEST_BATCH))
                self._finish(batch, done)
        except WorkerLost:
            remote.connection.closed.set()
            for job in batch:
                self.lost.add(remote.name)
                job.losses += 1
            spent = batch[:1] if batch and batch[0].losses >= _MOST_LOSSES else []
            why = f"{_MOST_LOSSES} workers were lost while they measured it"
            self._finish(batch, [remote.unmeasured(job.scenario, why) for job in spent])
        except EvidenceError as error:
            raise type(error)(f"Worker {remote.name}: {error.problem}", error.mend) from None

    def _take(self, size: int, remote: RemoteWorker) -> list[_Job]:
        """Scenarios with the same inputs. One that may have killed a worker goes alone."""
        with self._changed:
            queue = self._queue
            while not (self._over.is_set() or remote.connection.closed.is_set()):
                if not queue:
                    self._changed.wait(_TICK)
                    continue
                size = min(size, len(queue) // self._slots)
                batch = [queue.popleft()]
                while len(batch) < size and _go_together(batch[0], queue[0]):
                    batch.append(queue.popleft())
                return batch
        return []

    def _finish(self, batch: Sequence[_Job], done: Sequence[Measured | LocalOnly]) -> None:
        with self._changed:
            for job, measured in zip(batch, done, strict=False):
                job.result = measured
            self._queue.extendleft(reversed(batch[len(done) :]))
            self._changed.notify_all()


def _go_together(first: _Job, other: _Job) -> bool:
    same = [manifest.root for manifest in first.manifests] == [
        manifest.root for manifest in other.manifests
    ]
    return same and not (first.losses or other.losses)


def record_workers(dispatch: Dispatcher, context: RunContext, *, encrypted: bool) -> list[str]:
    """Add the workers' tools and isolation to the context, and return the limitations."""
    remotes = sorted((r for r in dispatch.remotes if r.isolations), key=lambda r: r.name)
    _take_weakest_isolation(context.isolator, remotes)
    _add_tools(context, remotes)
    return list(_limitations(dispatch, remotes, context, encrypted))


def _take_weakest_isolation(isolator: Isolator, remotes: Sequence[RemoteWorker]) -> None:
    for remote in remotes:
        for mode, reason in sorted(remote.isolations):
            if _WEAKEST_FIRST.index(mode) < _WEAKEST_FIRST.index(isolator.mode):
                isolator.mode, isolator.reason = mode, f"on worker {remote.name}, {reason}"


def _add_tools(context: RunContext, remotes: Sequence[RemoteWorker]) -> None:
    having: defaultdict[Tool, set[str]] = defaultdict(set)
    for remote in remotes:
        for tool in remote.tools:
            having[tool].add(remote.name)
    for tool, names in having.items():
        context.tools[f"{tool.path}\0{tool}"] = evolve(tool, workers=tuple(sorted(names)))


def _limitations(
    dispatch: Dispatcher, remotes: Sequence[RemoteWorker], context: RunContext, encrypted: bool
) -> Iterator[str]:
    if remotes:
        yield (
            f"The workers were trusted ({some(sorted({remote.name for remote in remotes}))}): the "
            "signature vouches for what they reported. The controls ran on the coordinator."
        )
    if remotes and not encrypted:
        yield "The cluster was reached without TLS, so its scheduler and workers were not verified."
    if ignored := {path for remote in dispatch.remotes for path in remote.ignored}:
        # Hidden files first: that is where secrets are kept.
        names = sorted(ignored, key=lambda path: (not Path(path).name.startswith("."), path))
        yield f"Files that git ignores were sent to the workers: {some(names, 10)}."
    if dispatch.lost:
        yield (
            f"A worker was lost ({some(sorted(dispatch.lost))}): "
            "what it had begun was started again."
        )
    digests = defaultdict(set)
    for tool in context.tools.values():
        digests[tool.name].add(tool.sha256)
    theirs = {tool.name for remote in remotes for tool in remote.tools}
    if differing := sorted(name for name in theirs if len(digests[name]) > 1):
        yield f"The machines did not all have the same {some(differing)}: see `tools` in run.json."
    for why, names in dispatch.local_only.items():
        yield f"The coordinator itself measured {some(names, 3)}: {why}."
