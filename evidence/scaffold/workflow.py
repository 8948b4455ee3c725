"""The GitHub Actions workflow. What an event says reaches a script only as a variable."""

import json
import re
import shlex
import textwrap
from collections.abc import Sequence
from importlib import resources

from evidence.model.errors import InvalidInput
from evidence.model.scaffolds import Toolchain
from evidence.scaffold.texts import proof_options

PATH = ".github/workflows/evidence.yml"
VARIABLE = "EVIDENCE_INSTALL_FROM"

_EVIDENCE = """\
- uses: actions/setup-python@v6
  with:
    python-version: "3.13"
- name: Install evidence
  run: |
    if [[ $EVIDENCE_INSTALL_FROM != *://* ]]; then
      echo "::error::Set EVIDENCE_INSTALL_FROM to git+https://HOST/PATH@COMMIT."
      exit 1
    fi
    python -I -m venv "$RUNNER_TEMP/evidence"
    "$RUNNER_TEMP/evidence/bin/pip" install -q "evidence-packets @ $EVIDENCE_INSTALL_FROM"
- uses: actions/checkout@v6
  with:
    ref: ${{ github.event.pull_request.head.sha }} # the head, not a merge commit
    fetch-depth: 0
    persist-credentials: false"""

_SANDBOX = """\
- name: Allow the sandbox
  run: |
    sudo apt-get update -qq
    sudo apt-get install -y -qq bubblewrap
    # Ubuntu 24.04 denies bubblewrap its user namespaces.
    sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"""

_SETUP = {
    "node": "- uses: actions/setup-node@v6\n  with:\n    node-version: 24\n"
    "    package-manager-cache: false",
    "go": "- uses: actions/setup-go@v6\n  with:\n    go-version: stable\n    cache: false",
}


def render(found: Sequence[Toolchain], folder: str, install_from: str | None) -> str:
    """`folder` is the project's, from the root of its repository."""
    install = [line for toolchain in found for line in toolchain.install]
    proofs = [f"{flag} {shlex.quote(value)} \\" for flag, value in proof_options(found)]
    for text in (folder, *install, *proofs):
        if "${{" in text or not text.isprintable():
            raise InvalidInput(f"A workflow can't hold {text!r} as text.", "Rename that folder.")
    setup = [_SETUP[toolchain.language] for toolchain in found if toolchain.language in _SETUP]
    parts = {
        "evidence": _EVIDENCE,
        "tools": "\n".join([_SANDBOX, *setup]),
        "install": "\n".join(install or [": # EDIT: install what the tests need"]),
        "proofs": "\n".join(proofs),
        "folder": json.dumps(folder, ensure_ascii=False),
        "url": json.dumps(install_from) if install_from else f"${{{{ vars.{VARIABLE} }}}}",
    }
    template = resources.files(__package__).joinpath("workflow.yml.in").read_text("utf-8")
    return re.sub(
        r"(?m)(^ +)?<(\w+)>", lambda slot: textwrap.indent(parts[slot[2]], slot[1] or ""), template
    )
