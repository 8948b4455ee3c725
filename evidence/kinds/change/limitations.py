"""What the proofs of a change did not show."""

from collections.abc import Iterator, Sequence

from evidence.kinds.change import junit
from evidence.kinds.change.spec import Spec
from evidence.model.details import Proof


def of_proofs(spec: Spec, proofs: Sequence[Proof], *, changed: bool) -> Iterator[str]:
    if not any(spec.proofs.values()):
        yield "A change was judged with no proof: nothing shows that the code still works."
        return
    runs = [run for proof in proofs for run in (proof.before, proof.after)]
    if all(run.tests is None for run in runs):
        if any(run.passes for run in runs):
            yield "No proof of a change reported per-test results: only totals were compared."
        else:
            yield (
                "No proof of a change reported per-test results, so a vanished test would not show."
            )
    if any(p.after.exit_code and p.after.tests and not junit.is_pytest(p.command) for p in proofs):
        yield (
            "A proof failed before and after a change. If it stops at its first failure, or runs "
            "other checks beside its tests, a new failure could hide behind the old one."
        )
    if changed:
        yield "Proofs that pass show only what they check, not that a change is right or complete."
