"""`evidence hook`: note the tree when a conversation starts, and judge it when the agent stops."""

from evidence.hooks.events import Event, Reply


def answer(event: Event) -> Reply:
    """The reply to one event. What can't be measured is a message for the person, not an error."""
    if event.kind != "stop":
        return Reply()
    return Reply(message="evidence did not check this work: its start was not noted.")
