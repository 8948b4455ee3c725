"""A small repository, and `try` on it."""

from support import one, sh

import evidence

FILES = {"src/a.txt": "one\ntwo\n", "src/deep/b.txt": "b\n", "notes.txt": "n\n"}
PATCH = (
    "diff --git a/src/a.txt b/src/a.txt\n--- a/src/a.txt\n+++ b/src/a.txt\n"
    "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
)


def attempt(folder, script=None, **options):
    """Returns the packet and the change's record."""
    defaults = {"scope": ["**"], "proofs": ["true"], "isolation": "copy"}
    if script:
        options["command"] = sh(script)
    view = evidence.try_change(project=folder, **(defaults | options))
    return view, one(view, "try")
