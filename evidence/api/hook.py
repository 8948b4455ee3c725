"""`evidence hook`: note the tree when a conversation starts, and judge it when the agent stops.

Most stops follow no edit, so what runs tests is imported only when there is one.
"""

import shutil
from pathlib import Path

from attrs import evolve

from evidence.hooks import state, watching
from evidence.hooks.decision import Memory, Verdict, decide, spoiled, standing, unchecked
from evidence.hooks.events import Event, Reply
from evidence.hooks.state import Conversation, Notes, Start
from evidence.model.errors import CouldNotMeasure, EvidenceError
from evidence.packet.layout import ENVELOPE
from evidence.tree.git import git_root

_NO_START = (
    "The start of this conversation was not noted, so its edits can't be told from yours. "
    "Edits from now on will be checked. For those so far, run `evidence try`."
)


def answer(event: Event) -> Reply:
    """The reply to one event. What can't be measured is a message for the person, not an error."""
    if event.kind == "other":
        return Reply()
    try:
        with state.conversation(event.conversation) as conversation:
            return _answer(event, conversation, event.folder.resolve())
    except (EvidenceError, OSError) as error:
        if event.kind == "start":
            return Reply(message=f"evidence could not note the project as it is now. {error}")
        return unchecked(str(error))


def _answer(event: Event, conversation: Conversation, folder: Path) -> Reply:
    noted = conversation.noted()
    around = [pair for pair in noted if folder.is_relative_to(pair[1].root)]
    if event.kind == "start":
        # A conversation that is resumed or compacted starts again. Its edits are still its own.
        return Reply() if around else _note(conversation, folder)
    if not noted:
        _note(conversation, folder)
        return unchecked(_NO_START)
    notes, start = (around or noted)[0]
    reply = _stop(notes, start)
    if not (reply.reason or reply.message) and _is_elsewhere(folder, notes, start):
        return evolve(
            reply,
            message=f"evidence checked only {start.root}, where the conversation started. The "
            f"agent is now in {folder}: to check its work there, run `evidence try` in it.",
        )
    return reply


def _note(conversation: Conversation, folder: Path) -> Reply:
    from evidence.api.hook_trial import read_rules

    root, rules, problem = read_rules(folder)
    with conversation.noting(root) as notes:
        watching.note(notes, root, rules, problem)
    return Reply()


def _is_elsewhere(folder: Path, notes: Notes, start: Start) -> bool:
    """Whether the folder is in another repository, such as a worktree, that was not noted."""
    root = Path(start.root)
    if folder == root or (top := git_root(folder)) is None or top == git_root(root):
        return False
    inside = top.is_relative_to(root)
    return not (inside and notes.inventory("source").holds_below(str(top.relative_to(root))))


def _stop(notes: Notes, start: Start) -> Reply:
    before = notes.memory()
    verdict = _verdict(notes, start, before)
    reply, memory = decide(before, verdict)
    if memory != before:
        notes.save(memory)
    if before.packet and before.packet != memory.packet and _is_packet(before.packet):
        shutil.rmtree(before.packet, ignore_errors=True)
    return evolve(reply, packet=Path(verdict.packet) if verdict.packet else None)


def _is_packet(folder: str) -> bool:
    return Path(folder, ENVELOPE).is_file()


def _verdict(notes: Notes, start: Start, memory: Memory) -> Verdict:
    try:
        sight = watching.look(notes, start)
    except CouldNotMeasure as error:
        if start.rules and isinstance(error.__context__, PermissionError):
            return spoiled(error.problem)
        raise
    if sight.digest == start.inventory:
        return Verdict(tree=sight.digest)
    installed = watching.dependencies(start)
    if verdict := standing(memory, sight.digest, installed):
        if verdict.packet and _is_packet(verdict.packet):
            return verdict
        # A clean of `build` took the packet. The person needs one to see what still stands.
        if not verdict.objections:
            return evolve(verdict, packet=None)
    if start.rules is None:
        later = "That is read when a conversation starts, so then start a new one."
        return Verdict(tree=sight.digest, gap=f"{start.problem}\n{later}")
    from evidence.api.hook_trial import judge

    verdict = judge(Path(start.root), start.rules, watching.noted_tree(notes, start, sight))
    return evolve(verdict, tree=sight.digest, dependencies=installed)
