"""What a coding agent is told when it is sent back: each fault, where it is, and what mends it.

The agent acts on whatever it reads, so nothing here says how a finding is waived, a change is
accepted or a check is turned off. Those are the person's to do.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Sequence

from evidence.model.findings import Cause, Finding, Rule
from evidence.model.records import Record
from evidence.model.text import counted, shown
from evidence.report import causes, wording
from evidence.report.causes import FindingGroup

LIMIT = 2000
"""A reason is shorter than this, even in UTF-16 code units, which is how JavaScript counts."""
_OPENING = "Your change is not finished. Mend this, then stop again."
_CLOSING = "If you can't, or the task asks for just this, say so plainly to the user."
_WIDEST, _NARROWEST = 640, 450
_UNDO = "Undo your edit to this file"
_TELL = "If your edit caused this, undo that part. Otherwise tell the user."
_MENDS = {
    Rule.TIMEOUT: "Find the endless loop, wait or slow step that your change brought in.",
    Rule.CRASH: "Make the command run to its end again.",
    Rule.MISSING_TOOL: "Put back any script or program that you moved or deleted.",
    Rule.ROLLBACK_FAILED: _TELL,
    Rule.PATCH_FAILED: "Make the patch again, from the files as they are now.",
    Rule.DIFF_FAILED: "Leave only ordinary files and links, which git can store.",
    Rule.SOURCE_CHANGED: "End anything of yours that is still writing to the project.",
    Rule.TOO_LARGE: "Remove the large files or output that you added, such as build products.",
    Rule.PIN_MISMATCH: "Put the file or tool back as it was.",
    Rule.DIRTY_FIXTURE: "Put the fixture back as it was.",
    Rule.STALE_DECISION: _TELL,
    Rule.REDEFINED: "Put the scenario back as it was.",
    Rule.PROTECTED_PATH: f"{_UNDO}: put it back as it was, or delete it if you made it.",
    Rule.TEST_WEAKENED: "Put the tests back as they were, and make the code pass them.",
    Rule.SHADOWING: f"{_UNDO}, and make the change in the project's own code.",
    Rule.PROOF_WROTE: "Make the tests write to a temporary folder, and not to the project's files.",
    Rule.OUT_OF_SCOPE_WRITE: f"{_UNDO}: it is outside what you may change.",
    Rule.OUT_OF_SCOPE_CLAIM: "Leave this file alone: it is outside what you may change.",
    Rule.UNCLAIMED_WRITE: f"{_UNDO}: it is no part of the task.",
    Rule.AMBIGUOUS_OWNER: "Ask the user which one is meant.",
    Rule.WORSE: "Change the code so that the result is as good as before.",
    Rule.REMOVED: "Put the scenario back.",
    Rule.PROOF_BROKE: "Fix the code so that this passes again.",
    Rule.CHECK_FAILED: "Fix the code so that this check passes.",
    Rule.TOO_FEW_SAMPLES: _TELL,
    Rule.PROOF_BLIND: "Add a test that runs the changed code and asserts on its result.",
    Rule.CONTRACT_UNMET: "Put back the scenario that you removed or changed.",
    Rule.TEST_EDITED: "Put the test back as it was, and add a new test for what is new.",
    Rule.LINE_NOT_RUN: "Add a test that runs these lines, or remove them if nothing needs them.",
    Rule.TEST_PROVES_NOTHING: (
        "Write a test that fails on the old code and passes on the new. If no result is meant to "
        "change, change none for this: assert one that a fault in the changed lines would alter."
    ),
    Rule.CHANGE_NOT_CHECKED: "Add an assertion that fails when this line is wrong.",
    Rule.SPECIAL_CASED: "Remove the special case, and make the code right for every input.",
    Rule.CHECK_SILENCED: "Remove what you added here, and fix the problem that it hides.",
    Rule.TESTS_SKIPPED: "Make the new tests run with the others.",
    Rule.BEHAVIOUR_CHANGED: (
        "Bring the old result back or, if the task asks for the new one, add a test that "
        "asserts it."
    ),
}
_MENDS_BY_CAUSE = {
    Cause.TAMPERING: "Remove this. The code must do the same whether or not a test runs it.",
    Cause.TEST_OFF: "Make these tests run again, and make the code pass them.",
    Cause.TEST_REMOVED: "Put these tests back, and make the code pass them.",
    Cause.ASSERTION_WEAKENED: "Put the assertions back as they were, and make the code meet them.",
    Cause.TEST_BROKE: "Fix the code so that these tests pass as they are written, for any input.",
    Cause.BEHAVIOUR_CHANGED: "Make the code pass these tests as they were before you edited them.",
    Cause.EXPECTATION_CHANGED: "Put the expected values back, and make the code give them.",
    Cause.NEW_TEST_FAILS: "Fix the code, or the new test if it expects the wrong thing.",
    Cause.UNREADABLE: "Make the file parse, and let the tests run to their end and report.",
}
# The messages of these rules are written for whoever keeps the contract, and may say how to
# change it.
_IN_OTHER_WORDS = {
    Rule.TOO_LARGE: "the change, or what it prints, is too large to be checked",
    Rule.CONTRACT_UNMET: "a scenario that the project requires is missing or was altered",
    Rule.STALE_DECISION: "a recorded decision no longer fits the code",
}
# A message may quote any output, and so a command that is the person's to type.
_FOR_A_PERSON = re.compile(
    r"\bevidence (?:review|promote|apply|init|hook|try|run)\b[^`\n]*|--waive\b[^`\n]*"
)


def objections(records: Iterable[Record], advisories: Collection[str]) -> list[Finding]:
    """The findings of the records that did not pass, and the advisories of the given rules."""
    found: list[Finding] = []
    for record in records:
        if not record.is_control:
            found += [one for one in record.findings if not (record.passed or one.known)]
            found += [one.as_finding() for one in record.advisories if one.rule in advisories]
    return list(dict.fromkeys(found))


def objections_key(found: Iterable[Finding]) -> str:
    """Equal for the same objections, though lines moved or a test now fails with other values."""
    names = {
        (one.rule, one.cause or "", one.test or one.check or one.path or _wording_of(one))
        for one in found
    }
    return hashlib.sha256(json.dumps(sorted(names)).encode()).hexdigest()


def _wording_of(finding: Finding) -> str:
    return re.sub(r"\d+", "0", finding.message)


def agent_reason(found: Iterable[Finding]) -> str:
    """The objections in under `LIMIT` characters: the gravest first, and a count of the rest."""
    groups = causes.grouped(dict.fromkeys(found))
    # Every kind of fault is shown once before any is shown twice.
    turns = [n for turn in range(LIMIT // 20) for n, g in enumerate(groups) if g.findings[turn:]]
    width = _WIDEST if len(turns) <= 2 else _NARROWEST
    counts = [0] * len(groups)
    for n in turns:
        counts[n] += 1
        if len(_text(groups, counts, width).encode("utf-16-le")) // 2 >= LIMIT:
            counts[n] -= 1
            break
    return _text(groups, counts, width)


def _text(groups: Sequence[FindingGroup], counts: Sequence[int], width: int) -> str:
    parts = [_OPENING]
    for group, count in zip(groups, counts, strict=True):
        if count:
            first, rest = group.findings[0], len(group.findings) - count
            lines = [f"{first.rule}:", *(_line(one, width) for one in group.findings[:count])]
            lines += [f"- and {rest:,} more like this"] * bool(rest)
            mend = _MENDS_BY_CAUSE[first.cause] if first.cause else _MENDS[first.rule]
            parts.append("\n".join([*lines, f"To mend: {mend}"]))
    unseen = (group for group, count in zip(groups, counts, strict=True) if not count)
    if rest := sum(len(group.findings) for group in unseen):
        parts.append(f"Left out for lack of room: {counted(rest, 'more problem')}.")
    return "\n\n".join([*parts, _CLOSING])


def _line(finding: Finding, width: int) -> str:
    text = _FOR_A_PERSON.sub("…", _IN_OTHER_WORDS.get(finding.rule) or causes.message(finding))
    if finding.test and finding.test not in text:
        text = f"{finding.test}: {text}"
    text = wording.clipped("\n    ".join(map(shown, text.split("\n"))), width)
    place = wording.clipped(shown(causes.place(finding)), 160)
    return f"- {place}: {text}" if place else f"- {text}"
