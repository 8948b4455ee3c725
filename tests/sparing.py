"""Work that no test could observe, left out in this process and in the command's forks.

A command that starts afresh, as in the README's loop and in `.ci/installs`, still does all of it.
"""

import importlib
import os

from evidence.packet import atomic
from evidence.workspace import environment

NO_PLUGINS = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"
NO_EXPERIMENTS = "EVIDENCE_TEST_NO_EXPERIMENTS"
"""Where this is set, a `try` that names no budget gets none."""


def spare(patch=setattr):
    """`patch` is `setattr`, or a monkeypatch's."""
    # Only a power cut tells a synced file from another. A killed process loses nothing.
    patch(os, "fsync", os.fstat)
    patch(atomic, "_FEW", float("inf"))
    # The plug-ins that came with this suite's tools would double the time of each pytest proof.
    patch(environment, "_INHERITED", (*environment._INHERITED, NO_PLUGINS))
    trying = importlib.import_module("evidence.proposal")
    keys = trying._keys

    def keys_without_budget(written, root):
        if os.environ.get(NO_EXPERIMENTS) and written["tested"] and written["budget"] is None:
            written = written | {"budget": 0}
        return keys(written, root)

    patch(trying, "_keys", keys_without_budget)
