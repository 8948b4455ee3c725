"""All that a packet of format 1 can say. These lists never change.

A key or a rule that is not here belongs to a later format, so adding one needs no edit to this
file. No check of format 1 looks at it, and so a packet of format 1 that holds one is refused.
"""

import re
from collections.abc import Iterator
from typing import Any

_RULES = (
    "timeout crash missing-tool rollback-failed patch-failed diff-failed source-changed"
    " too-large pin-mismatch dirty-fixture stale-decision redefined protected-path"
    " test-weakened shadowing proof-wrote out-of-scope-write out-of-scope-claim"
    " unclaimed-write ambiguous-owner worse removed proof-broke check-failed proof-blind"
    " contract-unmet"
)
_ENTRY_TYPES = {b"file", b"symlink", b"directory", b"fifo", b"socket", b"device"}
_ENTRY_TYPE = re.compile(rb',"type":"(\w+)"')
# The keys at each place in a document. `*` is a name that the user chose.
_KEYS = {
    "run": (
        "version evidence_version command started finished status results_digest source"
        " contract tools isolation workspace isolation_reason suites counters authority"
        " limitations"
    ),
    "run.source": "repository commit pr_number dirty inventory base",
    "run.tools": "name path version sha256 workers",
    "run.suites": "name kind files partial baseline",
    "run.counters": (
        "out_of_scope_write_count test_weakening_count false_positive_count"
        " false_authority_count rollback_verified contract_structurally_valid"
    ),
    "run.authority": (
        "automation_allowed patch_application_allowed merge_authorized publication_authorized"
        " security_dismissal_allowed semantic_equivalence_proven"
    ),
    "record": (
        "kind source git_prefix candidate family claims diff tests result_hash answer exact"
        " grade latency_ms preview question fixture flaky request correct_files correct_anchor"
        " forbidden_files det ai selector fixture_sha256 task status comparison scans version"
        " suite id outcome expected passed executed metrics findings skip_reason gates"
        " definition inventories scope writes rollback_verified planted_in baseline improvements"
        " notes duration_ms worker"
    ),
    "record.tests": "passed_before passed_after failed_before failed_after known_failures",
    "record.det": "file anchor confidence top",
    "record.ai": "file anchor confidence top",
    "record.selector": "status message question model replayed",
    "record.comparison": "verdict inconclusive conditions post baseline baseline_rate drop",
    "record.comparison.conditions": "name met message",
    "record.comparison.post": "all short medium long",
    "record.comparison.post.all": "searched_first transcripts rate low high",
    "record.comparison.post.short": "searched_first transcripts rate low high",
    "record.comparison.post.medium": "searched_first transcripts rate low high",
    "record.comparison.post.long": "searched_first transcripts rate low high",
    "record.comparison.baseline": "all short medium long",
    "record.comparison.baseline.all": "searched_first transcripts rate low high",
    "record.comparison.baseline.short": "searched_first transcripts rate low high",
    "record.comparison.baseline.medium": "searched_first transcripts rate low high",
    "record.comparison.baseline.long": "searched_first transcripts rate low high",
    "record.scans.*": (
        "files unreadable not_followed bad_lines long_lines transcripts undated outside_window"
        " too_few_calls without_tool forks qualifying"
    ),
    "record.findings": "rule message path line check known",
    "record.gates.*": "direction tolerance",
    "record.baseline": "outcome definition metrics failing grade result_hash latency_ms",
    "contract": "version protected isolation review required",
    "contract.review": "approvals self_review unlisted_runs",
    "changes": "version changes",
    "changes.changes": "path before after path_b64",
    "changes.changes.before": "type mode size sha256 target",
    "changes.changes.after": "type mode size sha256 target",
    "rollback": "version verified before after restored differences",
    "proof": "version passed proofs inputs_changed",
    "proof.proofs": "command before after original_tests",
    "proof.proofs.before": "exit_code duration_ms tests log error passes",
    "proof.proofs.before.error": "rule message path line check known",
    "proof.proofs.after": "exit_code duration_ms tests log error passes",
    "proof.proofs.after.error": "rule message path line check known",
    "proof.proofs.original_tests": "exit_code duration_ms tests log error passes",
    "proof.proofs.original_tests.error": "rule message path line check known",
}
_KNOWN = {place: frozenset(keys.split()) for place, keys in _KEYS.items()}
_KNOWN_RULES = frozenset(_RULES.split())


def later_additions(value: Any, place: str) -> Iterator[str]:
    """The keys and rules in a parsed document that format 1 lacks. `place` is its schema's name."""
    if isinstance(value, list):
        for item in value:
            yield from later_additions(item, place)
    elif isinstance(value, dict) and place in _KNOWN:
        for key, inner in value.items():
            if key not in _KNOWN[place]:
                yield f"the key `{f'{place}.{key}'.partition('.')[2]}`"
            elif key == "rule" and inner not in _KNOWN_RULES:
                yield f"the rule `{inner}`"
            else:
                yield from later_additions(inner, f"{place}.{key}")
    elif isinstance(value, dict) and f"{place}.*" in _KNOWN:
        yield from later_additions(list(value.values()), f"{place}.*")


def later_entry_types(inventory: bytes) -> Iterator[str]:
    for name in sorted(set(_ENTRY_TYPE.findall(inventory)) - _ENTRY_TYPES):
        yield f"an entry of the type `{name.decode()}`"
