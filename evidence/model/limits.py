"""How large an input may be. A packet's own limits are in `packet/layout.py`."""

import os
from pathlib import Path

from attrs import frozen

from evidence.model.errors import EvidenceError, InvalidInput, Refused

SCENARIOS = 100_000
"""In a suite, and in a run."""
CHANGE_WEIGHT = 5
"""How many of a run's scenarios one `change` counts as: it adds that much more to a packet."""
CASES = 1_000_000
"""That one scenario reads from its answer or its files."""
CASES_BYTES = 256 << 20
"""Of those files together."""
SOURCE_FILES = 1_000_000
LEDGER_ENTRIES = 100_000
NESTING = 100
BRACE_PATTERNS = 1000
ARTIFACT_BYTES = 10 << 20
ARTIFACTS_BYTES = 64 << 20
ARTIFACTS = 1000
"""Of one file, of a scenario's together, and their number. Past these, only digests are kept."""


@frozen
class Size:
    """A limit in bytes on one kind of file, and the advice for a file that is over it."""

    most: int
    mend: str
    error: type[EvidenceError] = InvalidInput

    def check(self, size: int, where: str) -> None:
        if size > self.most:
            most = f"{self.most >> 20:,} MiB" if self.most >> 20 else f"{self.most >> 10} KiB"
            raise self.error(f"{where} is larger than the limit of {most}.", self.mend)

    def read(self, path: Path, where: str) -> bytes:
        with path.open("rb") as file:
            self.check(os.fstat(file.fileno()).st_size, where)
            return file.read()


SUITE = Size(64 << 20, "Split the suite.")
CONTRACT = Size(8 << 20, "Require fewer scenarios by name, and protect folders with `**`.")
PATCH = Size(512 << 20, "Split it.")
SIGNERS = Size(1 << 20, "Name a file of SSH allowed signers, one key to a line.")
AGENT_SETTINGS = Size(8 << 20, "Add the hook to it by hand.")
HOOK_EVENT = Size(64 << 20, "Run the hook only when a conversation starts or stops.")
ENTRY = Size(16 << 20, "evidence writes none so large: restore the ledger from git.", Refused)
BASELINE = Size(256 << 20, "evidence writes none so large: restore it from git.", Refused)
TIMESTAMP = Size(64 << 10, "evidence writes none so large: restore it from git.", Refused)
ROOTS = Size(1 << 20, "Name a file that holds only the authority's certificates.")
