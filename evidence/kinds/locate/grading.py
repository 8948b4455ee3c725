"""From what a suggester printed to metrics. Nothing here does I/O."""

from attrs import frozen

from evidence.kinds.locate.spec import Spec, plain
from evidence.kinds.protocol import Measurement
from evidence.model.codec import Metric, parse_json
from evidence.model.details import LOCATE_METRICS, LocateDetails, Pick, SelectorAnswer
from evidence.model.errors import InvalidInput
from evidence.model.outcomes import Finding, Rule

_TOP = 3


@frozen(kw_only=True)
class Answers:
    """Each mode's JSON as it was printed. None where that mode gave no answer."""

    det: bytes | None = None
    ai: bytes | None = None
    selector: SelectorAnswer | None = None


def grade(spec: Spec, answers: Answers) -> Measurement:
    findings, picks = [], dict[str, Pick]()
    for mode, data in (("det", answers.det), ("ai", answers.ai)):
        try:
            if data is not None:
                picks[mode] = read_pick(data)
        except InvalidInput as error:
            findings.append(Finding(Rule.CRASH, f"{mode}: {error.problem}"))
    det, ai = picks.get("det"), picks.get("ai")
    return Measurement(
        metrics=_metrics(spec, "det", det, det) | _metrics(spec, "ai", ai, det),
        findings=tuple(findings),
        notes=tuple(
            f"{mode} picked {pick.file}, which is forbidden"
            for mode, pick in picks.items()
            if pick.file in spec.forbidden
        ),
        details=LocateDetails(
            request=spec.keys.request,
            correct_files=spec.correct,
            correct_anchor=spec.keys.correct_anchor,
            forbidden_files=spec.forbidden,
            det=det,
            ai=ai,
            selector=answers.selector,
        ),
        raw=answers,
    )


def _metrics(spec: Spec, mode: str, pick: Pick | None, det: Pick | None) -> dict[str, Metric]:
    values: tuple[Metric, ...] = (None,) * len(LOCATE_METRICS)
    if pick and det:
        wanted = spec.keys.correct_anchor
        files_ok = pick.file in spec.correct and pick.file not in spec.forbidden
        anchor_ok = None if wanted is None else files_ok and pick.anchor == wanted
        recalled = any(path in spec.correct for path in det.top)
        values = files_ok, anchor_ok, recalled, files_ok and anchor_ok is not False
    return {f"{mode}.{name}": value for name, value in zip(LOCATE_METRICS, values, strict=True)}


def read_pick(data: bytes) -> Pick:
    """Other keys are left alone. One that is needed and absent must not pass for a miss."""
    document = parse_json(data.removeprefix(b"\xef\xbb\xbf"), "the suggester's output")
    if not isinstance(document, dict) or "target_file" not in document:
        raise InvalidInput("the suggester's output is not an object with `target_file`")
    for key in ("target_file", "target_anchor"):
        if not isinstance(document.get(key), str | None):
            raise InvalidInput(f"the suggester's `{key}` is neither text nor null")
    listed = document.get("candidates")
    if not isinstance(listed, list) or not all(
        isinstance(one, dict) and isinstance(one.get("path"), str) for one in listed
    ):
        raise InvalidInput("the suggester's `candidates` is not a list of objects with a `path`")
    file, confidence = document["target_file"], document.get("confidence")
    return Pick(
        file=plain(file) if file else None,
        anchor=document.get("target_anchor"),
        confidence=confidence if confidence in ("high", "medium", "low") else None,
        top=tuple(dict.fromkeys(plain(one["path"]) for one in listed))[:_TOP],
    )
