from evidence.api.arguments import StrPath
from evidence.api.locate import check_request, index_of
from evidence.kinds.locate.suggest import candidates
from evidence.model.suggestions import Candidate


def score_candidates(
    request: str, *, root: StrPath | None = None, intents: StrPath | None = None
) -> tuple[Candidate, ...]:
    """The ranked files, best first and ties by path. The first is the deterministic pick."""
    check_request(request)
    return candidates(index_of(root, intents).rank(request))
