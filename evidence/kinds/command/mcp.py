"""One call to a tool of an MCP server, which runs contained like any other command."""

import importlib
import json
import os
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from attrs import frozen

from evidence.kinds.commands import Argv
from evidence.model.errors import CouldNotMeasure
from evidence.model.findings import Finding, Rule
from evidence.workspace.context import RunContext
from evidence.workspace.environment import Access
from evidence.workspace.output import Secrets
from evidence.workspace.process import Dialogue, Finished
from evidence.workspace.workspace import Workspace


@frozen(kw_only=True)
class Reply:
    answer: bytes = b""
    """The structured content as JSON if there is any, else the text."""
    whole: bool = True
    latency_ms: int = 0
    """Of the call alone, without the server's start."""
    error: Finding | None = None
    unknown_tool: bool = False
    """The server doesn't list the tool, so it was not called."""
    is_error: bool = False
    """The server answered that the call failed."""
    log: bytes = b""


def require_sdk() -> None:
    """Raise `CouldNotMeasure` unless the MCP extra is installed."""
    try:
        importlib.import_module("evidence.kinds.command.mcp_client")
    except ImportError as error:
        raise CouldNotMeasure(
            f"A suite with `mcp` needs version 2 of the MCP SDK: {error}.",
            "Install the extra: pip install 'evidence-packets[mcp]'",
        ) from None


def call_tool(
    context: RunContext,
    workspace: Workspace,
    server: Argv,
    access: Access,
    tool: str,
    args: Mapping[str, Any],
    *,
    timeout: float,
) -> Reply:
    """Start the server, make the call and end the server, all within `timeout`."""
    context.once("mcp", require_sdk)
    from evidence.kinds.command.mcp_client import converse

    (stdin, requests), (responses, stdout) = os.pipe(), os.pipe()
    dialogue = Dialogue(stdin, stdout)
    deadline = time.monotonic() + timeout
    # The server is watched from this thread, where Ctrl-C arrives.
    with ThreadPoolExecutor(1) as thread:
        try:
            client = thread.submit(converse, requests, responses, tool, args, dialogue.over)
            done = workspace.run(server, access, timeout=timeout, dialogue=dialogue)
        finally:
            os.close(stdin)
            os.close(stdout)
    call = client.result()
    answer = _redacted(call.answer or "", access)
    if call.fault:
        said = " ".join(_redacted(call.fault, access).decode().split())[:400]
        error: Finding | None = Finding(Rule.CRASH, f"`{server[0]}` {said}")
    elif call.answer is not None and call.at > deadline:
        error = Finding(Rule.TIMEOUT, f"`{server[0]}` did not answer in {timeout:g} s")
    else:
        error = _ending(done, server[0], answered=call.answer is not None)
    return Reply(
        answer=answer,
        whole=call.whole,
        latency_ms=call.latency_ms,
        error=error,
        unknown_tool=call.unknown_tool and error is None,
        is_error=call.is_error,
        log=done.log,
    )


def _ending(done: Finished, name: str, *, answered: bool) -> Finding | None:
    if done.error:
        # The protocol lets a client stop a server that outlives its input.
        return None if answered and done.error.rule == Rule.TIMEOUT else done.error
    if answered:
        return None
    problem = f"`{name}` exited with {done.exit_code} before it answered"
    return Finding(Rule.CRASH, f"{problem}: {done.last_words}" if done.last_words else problem)


def _redacted(text: str, access: Access) -> bytes:
    passed = access.passed.items()
    in_json = {name: json.dumps(value, ensure_ascii=False)[1:-1] for name, value in passed}
    return Secrets(in_json).redact(access.secrets.redact(text.encode(errors="replace")))
