"""From a ranking to one pick, which a selector may change where confidence allows."""

from evidence.kinds.locate.deference import concerns_own_state, reason_not_to_ask
from evidence.kinds.locate.question import Offer, Question, named_file
from evidence.kinds.locate.ranking import Index, RankedFile, Ranking
from evidence.kinds.locate.selectors import Selector, SelectorFailed
from evidence.model.patterns import literal
from evidence.model.suggestions import Candidate, Selection, Suggestion

LONGEST_REQUEST = 20_000
OFFERED = 5
"""How many files a selector chooses among, however many are shown."""
_STANDS = "The deterministic pick stands."


def suggest(
    index: Index, request: str, *, selector: Selector | None = None, ai: bool = False, top: int = 5
) -> Suggestion:
    ranking = index.rank(request)
    if not ranking.files:
        unasked = Selection("not-asked", "There was nothing to choose among.")
        why = (
            "No word of the request is in a source file, its path or an intent."
            if index.files
            else "The tree has no source file, other than tests, docs and vendored code."
        )
        return Suggestion(request=request, confidence="low", why=(why,), selector=unasked)
    pick, selection = _select(index, request, ranking, selector, ai)
    return Suggestion(
        request=request,
        target_file=pick.path,
        target_anchor=pick.anchor,
        target_symbol=pick.symbol,
        target_line=pick.line,
        confidence=ranking.confidence,
        why=tuple(pick.why),
        scope=literal(pick.path),
        candidates=candidates(ranking)[:top],
        selector=selection,
    )


def candidates(ranking: Ranking) -> tuple[Candidate, ...]:
    return tuple(Candidate(f.path, f.score, f.anchor, f.symbol, f.line) for f in ranking.files)


def _select(
    index: Index, request: str, ranking: Ranking, selector: Selector | None, ai: bool
) -> tuple[RankedFile, Selection]:
    first = ranking.files[0]
    if selector is None:
        return first, Selection("not-configured", "No selector is configured.")
    ui_state = concerns_own_state(request, first.path, index.text(first.path))
    if reason := reason_not_to_ask(ranking.confidence, ai=ai, ui_state=ui_state):
        return first, Selection("not-asked", f"Not asked: {reason}.")
    offered = {file.path: file for file in ranking.files[:OFFERED]}
    offers = (Offer(f.path, f.symbol, index.intents.get(f.anchor or "")) for f in offered.values())
    question = Question(request, tuple(offers))
    asked = question.digest
    try:
        path = named_file(selector(question))
    except SelectorFailed as failure:
        return first, Selection("error", f"It failed: {failure.why}. {_STANDS}", asked)
    if not path:
        return first, Selection("no-answer", f"It named no file. {_STANDS}", asked)
    if path not in offered:
        message = f"It answered {path[:120]!r}, which is not a candidate. {_STANDS}"
        return first, Selection("outside-candidates", message, asked)
    if path == first.path:
        return first, Selection("agreed", "It chose the deterministic pick.", asked)
    return offered[path], Selection("overrode", f"It chose {path} over {first.path}.", asked)
