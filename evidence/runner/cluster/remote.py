"""One worker as the coordinator sees it: what it holds, and what it has said."""

import io
import pickle
import threading
from collections.abc import Callable, Sequence

from attrs import evolve

from evidence.kinds.protocol import Measurement, Stays
from evidence.model.outcomes import Finding, Rule
from evidence.model.run import Tool
from evidence.model.text import shown
from evidence.runner.cluster import doubt, worker
from evidence.runner.cluster.connection import Line
from evidence.runner.cluster.parcels import Packer, Parcel, Piece
from evidence.runner.measuring import Measured
from evidence.runner.suites import Scenario
from evidence.workspace.lab import Lab
from evidence.workspace.site import Mode


class Remote:
    def __init__(self, line: Line, address: str, lab: Lab, packer: Packer) -> None:
        self.line, self.name = line, address
        self.tools: set[Tool] = set()
        self.isolations: set[tuple[Mode, str]] = set()
        self.ignored: set[str] = set()
        """What it was sent of the files that git ignores."""
        self._lab, self._packer = lab, packer
        self._token = ""
        self._lock = threading.Lock()
        self._sent: set[str] = set()
        self._faults: dict[str, str | None] = {}

    def open(self, setting: worker.Setting, parcels: Sequence[Parcel]) -> None:
        with self._lock:
            if not self._token:
                report = self._ask(worker.open_bench, setting, keep=True)
                self._token, self.name = report.token, shown(report.name)
                self._deliver(parcels)

    def measure(
        self, scenarios: Sequence[Scenario], parcels: Sequence[Parcel]
    ) -> list[Measured | Stays]:
        """The first few of these scenarios, which all need these parcels."""
        with self._lock:
            self._deliver(parcels)
        if fault := next(filter(None, (self._faults[parcel.root] for parcel in parcels)), None):
            return [self.unmeasured(scenario, f"on {self.name}: {fault}") for scenario in scenarios]
        report = self._ask(worker.measure_batch, self._token, scenarios)
        return [
            evolve(measured, scenario=scenario, worker=self.name) if measured else Stays(doubt.WHY)
            for scenario, measured in zip(scenarios, report.measured, strict=False)
        ]

    def unmeasured(self, scenario: Scenario, why: str) -> Measured:
        found = Measurement(executed=False, findings=(Finding(Rule.CRASH, why),))
        return Measured(scenario, found, 0, self.name)

    def _deliver(self, parcels: Sequence[Parcel]) -> None:
        new = [parcel for parcel in parcels if parcel.root not in self._faults]
        if not new:
            return
        nodes = (item.node for parcel in new for item in parcel.items)
        digests = {node.sha256 for node in nodes if node.type == "file" and node.sha256}
        # The last load goes with the parcels, so a small input is one task.
        last: list[Piece] = []
        for load in self._packer.loads(digests - self._sent):
            if last:
                self.line.call(worker.receive, self._token, last, ())
            last = load
        faults = pickle.loads(self.line.call(worker.receive, self._token, last, new))
        self._sent |= digests
        self.ignored.update(path for parcel in new for path in parcel.ignored)
        self._faults |= {parcel.root: faults.get(parcel.root) for parcel in new}

    def _ask(
        self, task: Callable[[bytes], bytes], *args: object, keep: bool = False
    ) -> worker.Report:
        lab = self._lab

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, root: str) -> object:
                return lab.source(root).snapshot.inventory

        answer = self.line.call(task, *args, keep=keep)
        report: worker.Report = Unpickler(io.BytesIO(answer)).load()
        self.tools.update(report.tools)
        self.isolations.add((report.mode, report.reason))
        return report
