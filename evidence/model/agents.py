"""The coding agents that can run `evidence hook`: their events, their replies and their files."""

import json
from typing import Any

from attrs import field, frozen

from evidence.model.errors import InvalidInput

HOOK_SECONDS = 1800
"""How long an agent is asked to wait. One that gives up on a hook stops unchecked."""


@frozen(kw_only=True)
class Agent:
    """One agent's hook protocol. The defaults are Claude Code's, which the others took up."""

    name: str
    title: str
    settings: str
    """The project's file that lists its hooks."""
    start: str = "SessionStart"
    stop: str = "Stop"
    reload: str | None = None
    """The event before edited settings take effect, if they do during a conversation."""
    conversation_key: str = "session_id"
    blocking: dict[str, str] = field(factory=lambda: {"decision": "block"})
    reason_key: str = "reason"
    message_key: str | None = "systemMessage"
    """Where a reply holds what the person is shown, if it can."""
    timeout: int = HOOK_SECONDS
    """In the agent's own unit."""
    allows_comments: bool = False
    to_activate: str
    """What a person does before the agent runs a new hook."""

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.start, self.stop, self.reload)))

    def reply(self, reason: str | None, message: str | None) -> dict[str, str]:
        """What to print. Codex refuses a reply with any key that it doesn't know."""
        said = {self.message_key: message} if self.message_key and message else {}
        return said if reason is None else {**self.blocking, self.reason_key: reason, **said}


CLAUDE = Agent(
    name="claude",
    title="Claude Code",
    settings=".claude/settings.json",
    reload="ConfigChange",
    to_activate="Start a new conversation in Claude Code, in this folder.",
)
CODEX = Agent(
    name="codex",
    title="Codex",
    settings=".codex/hooks.json",
    to_activate="In Codex, trust both hooks with `/hooks`, then start a new conversation.",
)
CURSOR = Agent(
    name="cursor",
    title="Cursor",
    settings=".cursor/hooks.json",
    start="sessionStart",
    stop="stop",
    conversation_key="conversation_id",
    blocking={},
    reason_key="followup_message",
    message_key=None,
    to_activate="Start a new chat in Cursor. Messages for you are in its Hooks output channel.",
)
GEMINI = Agent(
    name="gemini",
    title="Gemini CLI",
    settings=".gemini/settings.json",
    stop="AfterAgent",
    blocking={"decision": "deny"},
    timeout=HOOK_SECONDS * 1000,
    allows_comments=True,
    to_activate="Start Gemini CLI again in this folder, and trust the folder if it asks.",
)
AGENTS = {agent.name: agent for agent in (CLAUDE, CODEX, CURSOR, GEMINI)}
_ALIASES = {"claude-code": "claude", "gemini-cli": "gemini"}

AGENT_FOLDERS = tuple(agent.settings.partition("/")[0] for agent in AGENTS.values())
_LOCAL_SETTINGS = ".claude/settings.local.json"

# What can start, change or switch off a hook. In any folder, since an agent reads the settings of
# the folder that it is started in.
AGENT_FILES = (
    *(f"**/{agent.settings}" for agent in AGENTS.values()),
    *(f"**/{name}" for name in (_LOCAL_SETTINGS, ".codex/config.toml", ".cursor/cli.json")),
    *(f"**/{folder}/hooks/**" for folder in AGENT_FOLDERS),
)


def agent_named(name: str) -> Agent:
    key = "-".join(str(name).lower().split())
    if agent := AGENTS.get(_ALIASES.get(key, key)):
        return agent
    raise InvalidInput(f"No hook is known for `{name}`.", f"Choose from: {', '.join(AGENTS)}.")


def only_approvals_differ(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether this edit is what Claude Code itself saves when a person answers "don't ask again".

    That is no edit of the agent's, and can't reach a hook.
    """
    if not f"/{path}".endswith(f"/{_LOCAL_SETTINGS}"):
        return False
    try:
        return _without_approvals(old) == _without_approvals(new)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return False


def _without_approvals(content: bytes | None) -> dict[str, Any]:
    settings = json.loads(content or b"{}")
    permissions = settings.pop("permissions", {})
    # Claude Code skips a file that is not valid, and so any hook in it.
    for key in ("allow", "additionalDirectories"):
        rules = permissions.pop(key, [])
        if not isinstance(rules, list) or not all(isinstance(rule, str) for rule in rules):
            raise TypeError(key)
    return {**settings, "permissions": {k: v for k, v in permissions.items() if v != []}}
