"""A worker's proofs may import its own install of the project, and so pass any change."""

import posixpath
from collections.abc import Hashable

from evidence.kinds import kind_named
from evidence.kinds.protocol import Fault, NothingToPlant
from evidence.model.outcomes import Outcome, Rule
from evidence.runner.measuring import Measured, measure
from evidence.workspace.lab import Lab

WHY = "a worker's proofs did not notice a break planted in the changed files"


class Doubt:
    """Plants the canary in clean changes: once for a suite and the folders written, if noticed."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._noticed: set[Hashable] = set()

    def remains(self, measured: Measured) -> bool:
        scenario, first, lab = measured.scenario, measured.measurement, self._lab
        if scenario.kind != "change" or first.findings or not first.writes:
            return False
        place = scenario.folder, frozenset(map(posixpath.dirname, first.writes))
        if place in self._noticed:
            return False
        plant = kind_named(scenario.kind).plant
        try:
            canary = measure(scenario, lab, lambda: plant(Fault.BREAK, scenario.spec, first, lab))
        except NothingToPlant:
            return False
        rules = {finding.rule for finding in canary.measurement.findings}
        if any(rule is Rule.PROOF_BLIND or rule.outcome is Outcome.ERROR for rule in rules):
            return True
        self._noticed.add(place)
        return False
