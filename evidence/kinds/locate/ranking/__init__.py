"""Which files and functions a request in plain words most likely concerns."""

from evidence.kinds.locate.ranking.index import Index, RankedFile, Ranking

__all__ = ["Index", "RankedFile", "Ranking"]
