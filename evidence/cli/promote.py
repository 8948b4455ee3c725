import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def promote(
    packet: options.Packet = None,
    suites: options.Suites = None,
    key: options.Key = None,
    as_json: options.Json = False,
) -> None:
    """Make an accepted packet the baseline.

    Refuses unless the packet verifies, has its approvals, covers each suite
    whole, was compared with the current baseline, and used the contract and
    suite files that are on disk.

    \b
    Examples:
      evidence promote
      evidence promote 3f9c2a --suite formatter
    """
    from evidence.report import actions, documents
    from evidence.report.screen import Screen

    result = evidence.promote(packet, suites=suites or (), key=key)
    if as_json:
        print_json(documents.promotion(result))
    else:
        actions.promotion(Screen(), result)
