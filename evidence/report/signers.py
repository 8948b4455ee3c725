"""The allowed signers, on a terminal."""

from evidence.model.results import SignerList
from evidence.report import wording
from evidence.report.screen import Screen


def listing(screen: Screen, result: SignerList, verb: str) -> None:
    if result.file is None:
        screen.say(f"There is no .evidence/allowed_signers: packets are {wording.SELF_REVIEWED}.")
        screen.suggest("To begin one:", ["signers", "add", "NAME", "--role", "review"])
        return
    for key in result.changed:
        screen.fact(verb, key, "green")
    for row in result.signers:
        since = f" from {row.valid_after}" if row.state == "pending" else ""
        until = f", valid before {row.valid_before}" if row.valid_before else ""
        roles = " and ".join(row.roles) or "no role"
        screen.say(f"{', '.join(row.principals)}: {roles}, {row.state}{since}{until}")
        screen.whole(f"  {row.key_type} {row.key}")
    if not result.signers:
        screen.say("No key is listed, so no signature counts.")
    screen.bullets(result.notes)
    if result.changed:
        screen.heading("Next, commit .evidence/.")
