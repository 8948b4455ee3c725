"""The signers and the contract that a tree is judged by. The tree itself has no say in them."""

from collections.abc import Iterator

from attrs import frozen

from evidence.gate.trees import after_states
from evidence.history.project import ContractFile, Project, StrPath
from evidence.history.signers import Signers
from evidence.model.contract import Contract
from evidence.model.text import some
from evidence.packet.reading import Packet

SIGNERS = ".evidence/allowed_signers"


@frozen
class Governed(Project):
    """A project whose own contract is set aside for another."""

    imposed: ContractFile

    def contract(self, chosen: StrPath | None = None) -> ContractFile:
        return self.imposed


def signers_at(project: Project, commit: str) -> Signers:
    data = project.file_at(commit, SIGNERS)
    return Signers() if data is None else Signers.parse(data, f"{commit[:12]}:{SIGNERS}")


def laxities(packet: Packet, rules: Contract) -> Iterator[str]:
    """What `rules` demand, and the packet was not held to."""
    if open_paths := [path for path in rules.protected if path not in packet.contract.protected]:
        yield f"it did not protect {some(open_paths)}"
    if rules.isolation == "sandbox" and packet.run.isolation != "sandbox":
        yield "it ran with no sandbox"
    dropped = [
        f"{suite}/{scenario}"
        for suite, scenarios in rules.required.items()
        for scenario, outcome in scenarios.items()
        if packet.contract.required.get(suite, {}).get(scenario) is not outcome
    ]
    if dropped:
        yield f"it did not require {some(dropped)}"


def unmeasured(packet: Packet, rules: Contract) -> list[str]:
    """The required scenarios that a run left out. `try` has no suites: its proofs are its own."""
    ran = {record.name for record in packet.records}
    required = (f"{suite}/{id}" for suite, ids in rules.required.items() for id in ids)
    return [] if packet.run.command == "try" else [name for name in required if name not in ran]


def rewrites(packet: Packet, path: str) -> Iterator[tuple[str | None, str | None]]:
    """A file's digests before and after each change whose diff shows it. None if absent."""
    proposed = {state.record for state in after_states(packet)}
    for record in packet.records:
        if record.name in proposed and path in record.writes:
            before, after = (
                packet.inventory(record.inventories[side]).entries.get(path)
                for side in ("before", "after")
            )
            yield before.sha256 if before else None, after.sha256 if after else None
