"""Putting one question to the tool, as a command or over MCP."""

from collections.abc import Sequence

from evidence.kinds.command.answers import Raw
from evidence.kinds.command.places import Places
from evidence.kinds.command.spec import Spec
from evidence.kinds.command.symptoms import breakdown, refusal
from evidence.model.outcomes import Finding, Rule
from evidence.workspace.disposable import Workspace
from evidence.workspace.lab import Lab
from evidence.workspace.output import ANSWER_LIMIT, LOG_LIMIT


def ask(spec: Spec, workspace: Workspace, places: Places, lab: Lab) -> Raw:
    if spec.keys.command:
        return _run(spec, workspace, places)
    return _call(spec, workspace, places, lab)


def _run(spec: Spec, workspace: Workspace, places: Places) -> Raw:
    keys, argv = spec.keys, places.argv(spec.argv)
    done = workspace.run(argv, places.access, timeout=keys.timeout, limit=ANSWER_LIMIT, stay=True)
    error = done.error or (None if done.stdout.whole else _too_large())
    text = _text(_ends(done.stdout.data) if error else done.stdout.data, places)
    log, code = _text(_ends(done.stderr.data), places), done.exit_code
    if error is None and code is not None:
        error = breakdown(spec.argv[0], code, keys.expect_exit, log)
    refused = code != 0 and error is None
    return Raw(
        text=text,
        exit_code=code,
        log=log,
        latency_ms=done.duration_ms if code is not None or done.duration_ms else None,
        error=error and Finding(error.rule, places.hide(error.message)),
        unknown=_pending(spec, argv[1:], log or text) if refused else None,
    )


def _call(spec: Spec, workspace: Workspace, places: Places, lab: Lab) -> Raw:
    from evidence.kinds.command.mcp import call_tool

    keys, server = spec.keys, places.argv(spec.argv)
    assert keys.tool is not None
    args = places.fill(keys.args)
    reply = call_tool(lab, workspace, server, places.access, keys.tool, args, timeout=keys.timeout)
    error = reply.error or (None if reply.whole else _too_large())
    text, unknown = _text(_ends(reply.answer) if error else reply.answer, places), None
    if reply.unknown_tool and keys.pending and not error:
        unknown = f"pending ({keys.pending}): the server has no tool `{keys.tool}`"
    elif reply.unknown_tool and not error:
        error = Finding(Rule.MISSING_TOOL, f"the server has no tool `{keys.tool}`")
    elif reply.is_error and not error:
        unknown = _pending(spec, (), text)
        if not unknown and not keys.expect_exit:
            said = " ".join(text[:1000].split())[:300]
            error = Finding(Rule.CRASH, f"`{keys.tool}` answered with an error: {said}")
    return Raw(
        text=text,
        exit_code=int(reply.is_error),
        log=_text(_ends(reply.log), places),
        latency_ms=reply.latency_ms,
        error=error and Finding(error.rule, places.hide(error.message)),
        unknown=unknown,
    )


def _pending(spec: Spec, words: Sequence[str], said: str) -> str | None:
    line = refusal(spec.keys, words, said) if spec.keys.pending else None
    return line and f"pending ({spec.keys.pending}): {line}"


def _text(data: bytes, places: Places) -> str:
    # Not U+FFFD, with which two different answers would have one hash.
    return places.hide(data.decode(errors="backslashreplace")) if data else ""


def _ends(data: bytes) -> bytes:
    half = LOG_LIMIT // 2
    return data if len(data) <= LOG_LIMIT else data[:half] + b"\n[...]\n" + data[-half:]


def _too_large() -> Finding:
    message = f"the answer is over {ANSWER_LIMIT >> 20} MiB, so it was not graded: ask for less"
    return Finding(Rule.TOO_LARGE, message)
