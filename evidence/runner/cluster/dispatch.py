"""Handing scenarios to workers as they come free, and again when one is lost."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence

from attrs import define

from evidence.kinds.protocol import Stays
from evidence.model.errors import CouldNotMeasure, EvidenceError
from evidence.runner.cluster.connection import Cluster, Line, Lost
from evidence.runner.cluster.parcels import Packer, Parcel
from evidence.runner.cluster.remote import Remote
from evidence.runner.cluster.worker import BATCH_SECONDS, Setting
from evidence.runner.execution import MeasureAll
from evidence.runner.measuring import Measured
from evidence.runner.plan import SuitePlan
from evidence.runner.suites import Scenario
from evidence.workspace.lab import Lab

_MOST_LOSSES = 3
_LARGEST_BATCH = 256
_TICK = 0.2


@define(eq=False)
class _Job:
    name: str
    scenario: Scenario
    parcels: list[Parcel]
    losses: int = 0
    result: Measured | Stays | None = None


class Dispatch:
    """A thread here feeds each thread of a worker, and one more watches who comes and goes."""

    def __init__(self, cluster: Cluster, lab: Lab, packer: Packer) -> None:
        self.remotes: list[Remote] = []
        self.lost: set[str] = set()
        self.stayed: defaultdict[str, list[str]] = defaultdict(list)
        """The scenarios that no worker could measure, by reason."""
        self._cluster, self._lab, self._packer = cluster, lab, packer
        self._setting = Setting(
            project=lab.project,
            contract=lab.contract,
            rule_files=lab.rule_files,
            options=lab.options,
            isolation=lab.site.isolation,
            hidden=(*lab.site.secrets, *cluster.keys),
        )
        self._suite_files = packer.suite_files()
        self._jobs: dict[int, _Job] = {}
        self._queue: deque[_Job] = deque()
        self._slots = 1
        self._news = threading.Condition()
        self._over = threading.Event()
        self._failure: Exception | None = None

    def start(self, plans: Sequence[SuitePlan]) -> None:
        """Every suite is queued at once, so workers go on while the controls run here."""
        self._lab.say("listing the inputs")
        for plan in plans:
            for scenario in plan.selected:
                name = f"{plan.suite.name}/{scenario.id}"
                try:
                    self._jobs[id(scenario)] = _Job(name, scenario, self._packer.parcels(scenario))
                except Stays as why:
                    self.stayed[str(why)].append(name)
        self._queue.extend(self._jobs.values())
        if self._queue:
            self._in_thread(self._watch)

    def results(self, scenarios: Sequence[Scenario], here: MeasureAll) -> Iterator[Measured]:
        own = iter(here([scenario for scenario in scenarios if id(scenario) not in self._jobs]))
        for scenario in scenarios:
            if (job := self._jobs.pop(id(scenario), None)) is None:
                yield next(own)
            elif isinstance(result := self._awaited(job), Stays):
                self.stayed[str(result)].append(job.name)
                yield from here([scenario])
            else:
                yield result

    def close(self) -> None:
        with self._news:
            self._over.set()
            self._news.notify_all()

    def _awaited(self, job: _Job) -> Measured | Stays:
        with self._news:
            while job.result is None:
                self._cluster.check()
                if self._failure:
                    raise self._failure
                self._news.wait(_TICK)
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
        present: dict[str, Remote] = {}
        seen = time.monotonic()
        while not self._over.is_set():
            threads = self._cluster.threads()
            self._slots = max(1, sum(threads.values()))
            for address, remote in list(present.items()):
                if address not in threads or remote.line.cut.is_set():
                    present.pop(address).line.close()
            if new := [address for address in threads if address not in present]:
                self._cluster.check_release(new)
            for address in new:
                remote = Remote(Line(self._cluster, address), address, self._lab, self._packer)
                present[address] = remote
                self.remotes.append(remote)
                for _ in range(threads[address]):
                    self._in_thread(self._feed, remote)
            if present:
                seen = time.monotonic()
            elif time.monotonic() - seen > self._cluster.patience:
                raise self._deserted()
            self._over.wait(_TICK)

    def _deserted(self) -> CouldNotMeasure:
        address, patience = self._cluster.address, self._cluster.patience
        state = "lost all its workers" if self.remotes else "has no worker"
        return CouldNotMeasure(
            f"The cluster at {address} {state}, and none joined in {patience:g} s.",
            f"Start one with `dask worker {address}`, and run again.",
        )

    def _feed(self, remote: Remote) -> None:
        size, batch = 1, list[_Job]()
        try:
            remote.open(self._setting, self._suite_files)
            while batch := self._take(size, remote):
                started = time.monotonic()
                done = remote.measure([job.scenario for job in batch], batch[0].parcels)
                pace = len(done) / (time.monotonic() - started)
                size = max(1, min(4 * size, int(pace * BATCH_SECONDS / 2), _LARGEST_BATCH))
                self._settle(batch, done)
        except Lost:
            remote.line.cut.set()
            for job in batch:
                self.lost.add(remote.name)
                job.losses += 1
            spent = batch[:1] if batch and batch[0].losses >= _MOST_LOSSES else []
            why = f"{_MOST_LOSSES} workers were lost while they measured it"
            self._settle(batch, [remote.unmeasured(job.scenario, why) for job in spent])
        except EvidenceError as error:
            raise type(error)(f"Worker {remote.name}: {error.problem}", error.mend) from None

    def _take(self, size: int, remote: Remote) -> list[_Job]:
        """Scenarios with the same inputs. One that may have killed a worker goes alone."""
        with self._news:
            queue = self._queue
            while not (self._over.is_set() or remote.line.cut.is_set()):
                if not queue:
                    self._news.wait(_TICK)
                    continue
                size = min(size, len(queue) // self._slots)
                batch = [queue.popleft()]
                while len(batch) < size and _go_together(batch[0], queue[0]):
                    batch.append(queue.popleft())
                return batch
        return []

    def _settle(self, batch: Sequence[_Job], done: Sequence[Measured | Stays]) -> None:
        with self._news:
            for job, measured in zip(batch, done, strict=False):
                job.result = measured
            self._queue.extendleft(reversed(batch[len(done) :]))
            self._news.notify_all()


def _go_together(first: _Job, other: _Job) -> bool:
    same = [parcel.root for parcel in first.parcels] == [parcel.root for parcel in other.parcels]
    return same and not (first.losses or other.losses)
