"""A suite's own programs, a suggester or a selector, run in a workspace over the source."""

import functools
import json
import re
from collections.abc import Sequence

from attrs import evolve

from evidence.kinds.locate.grading import read_pick
from evidence.kinds.locate.selectors import ANSWER_LIMIT, breakdown, put
from evidence.kinds.locate.spec import Spec
from evidence.kinds.protocol import Measurement
from evidence.model.changes import written
from evidence.model.errors import InvalidInput
from evidence.model.outcomes import Finding, Rule
from evidence.workspace.caches import without_caches
from evidence.workspace.copy import moved
from evidence.workspace.disposable import Workspace
from evidence.workspace.environment import Access
from evidence.workspace.lab import Lab
from evidence.workspace.process import Finished

_PLACEHOLDER = re.compile(r"(?<!\$)\{(request|source|intents|suite|project)\}")


class Programs:
    """Runs one scenario's programs, and keeps what they did besides answering."""

    def __init__(self, spec: Spec, lab: Lab) -> None:
        self._spec, self._lab = spec, lab
        self._findings: list[Finding] = []
        self._writes: set[str] = set()
        self._files: dict[str, bytes] = {}
        self._restored: list[bool] = []

    def suggestion(self, mode: str, words: Sequence[str]) -> bytes | None:
        """What it printed, with paths from the top of the source. None if it broke down."""
        if not any("{request}" in word for word in words):
            words = [*words, "{request}"]
        done, root = self._run(mode, words, self._spec.keys.timeout)
        data = done.stdout.data
        for spelling in {json.dumps(f"{root}/", ensure_ascii=only)[:-1] for only in (True, False)}:
            data = data.replace(spelling.encode(errors="surrogateescape"), b'"')
        # As from `evidence locate`, 1 may mean that nothing matches.
        if error := breakdown(words[0], done, allowed=int(_names_nothing(data))):
            self._findings.append(evolve(error, message=f"{mode}: {error.message}"))
            return None
        return data

    def selection(self, words: Sequence[str], question: bytes) -> str | Finding:
        done, _ = self._run("selector", words, self._spec.keys.selector_timeout, question)
        return breakdown(words[0], done) or done.stdout.data.decode("utf-8-sig", errors="replace")

    def added_to(self, found: Measurement) -> Measurement:
        return evolve(
            found,
            findings=(*self._findings, *found.findings),
            writes=tuple(sorted(self._writes)),
            files=found.files | self._files,
            rollback_verified=all(self._restored) if self._restored else None,
        )

    def _run(
        self, name: str, words: Sequence[str], timeout: float, question: bytes | None = None
    ) -> tuple[Finished, str]:
        spec = self._spec
        with self._lab.workspace(spec.source) as workspace:
            argv, access = self._filled(words, workspace)
            self._lab.tool(workspace, moved(argv[0], workspace.root, "."), access)
            workspace.reset_home()
            if question is None:
                done = workspace.run(argv, access, timeout=timeout, limit=ANSWER_LIMIT)
            else:
                run = functools.partial(workspace.run, argv, access, timeout=timeout)
                done = put(question, lambda dialogue: run(dialogue=dialogue), access.secrets)
            tree = workspace.tree
            changes = tree.observe()
            self._writes.update(written(without_caches(changes, tree.inventory, spec.keys.caches)))
            left = workspace.restore(changes)
        self._restored.append(not left)
        self._findings += [Finding(Rule.ROLLBACK_FAILED, f"not restored: {c.path}") for c in left]
        if done.stderr.data:
            self._files[f"{name}.log"] = done.stderr.data
        return done, workspace.root

    def _filled(self, words: Sequence[str], workspace: Workspace) -> tuple[list[str], Access]:
        spec = self._spec
        outside = {
            "intents": spec.intents_file or "",
            "suite": spec.suite,
            "project": str(self._lab.project),
        }
        values = outside | {"request": spec.keys.request, "source": workspace.root}

        def fill(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: values[match[1]], text)

        named = _PLACEHOLDER.findall(" ".join((*words, *spec.access.env.values())))
        shown = (path for name, path in outside.items() if path and name in named)
        env = {name: fill(value) for name, value in spec.access.env.items()}
        access = evolve(spec.access, env=env, read=(*spec.access.read, *shown))
        return [*map(fill, words)], access


def _names_nothing(data: bytes) -> bool:
    try:
        return read_pick(data).file is None
    except InvalidInput:
        return False
