"""`evidence log`."""

from collections.abc import Iterable

from evidence.api.arguments import alone, at_least, many
from evidence.history.log import read_log
from evidence.history.project import Project, StrPath
from evidence.model.log import History


def log(
    *,
    suites: Iterable[str] = (),
    limit: int | None = None,
    summary: bool = False,
    html: StrPath | None = None,
    project: StrPath | None = None,
) -> History:
    """The reviewed packets, newest first, and with `summary` what they add up to.

    `html` names a file for a page of both, so it implies `summary`.
    A packet whose archive or signatures fail is left out, and named in `unverified`.
    A ledger with an entry changed or missing raises `Refused`.
    """
    at_least(1, limit=limit)
    if limit:
        alone("limit", html=html is not None, summary=summary)
    summary, wanted = summary or html is not None, set(many(suites))
    here = Project.find(project)
    history = read_log(here, wanted, limit, summary)
    if html is not None and history.summary:
        from evidence.api import reports
        from evidence.report.html.history import render

        reports.write_page(html, render(history, history.summary), here)
    return history
