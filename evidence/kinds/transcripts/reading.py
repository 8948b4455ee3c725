"""Counting each agent's tool calls and tokens in a transcript file. No line is kept."""

import codecs
import fnmatch
import functools
import hashlib
import json
import os
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from attrs import frozen

from evidence.kinds.transcripts.details import LINE_LIMIT
from evidence.model.codec import Table

_KEY = struct.Struct("q")
_USAGE = struct.Struct("4q")
_USAGE_KEYS = (
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)
_TOTAL_KEYS = (*_USAGE_KEYS[:2], "cache_write_input_tokens", "cached_input_tokens")
# Some providers number their calls from zero in every session. Only a random id shows a fork.
_RANDOM_ID = re.compile(r"(?:[a-z]+_){0,3}[A-Za-z0-9-]{20,}")
# These calls have a type and no name.
_BUILT_IN = {"local_shell_call": "local_shell", "web_search_call": "web_search"}
_decode = json.JSONDecoder().raw_decode
_BUFFER = 1 << 18
_TELL_EVERY = 4 << 20


class ToolNames:
    """Says whether a tool's name is that of the tool under study, or of a search by hand."""

    def __init__(self, studied: Sequence[str], before: Sequence[str]) -> None:
        self.is_studied = functools.cache(functools.partial(_matches, studied))
        self.is_search = functools.cache(functools.partial(_matches, before))


def _matches(globs: Sequence[str], name: str) -> bool:
    if name.startswith("mcp__"):
        # Some agents write the server `code-search` as `code_search`.
        globs = [*globs, *(glob.replace("-", "_") for glob in globs)]
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs)


class _Seen:
    """Ids as 64-bit hashes, packed: a dict of one huge file's ids would outgrow all else."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def swap(self, name: str, value: bytes = b"") -> bytearray | None:
        """Store a value, and return the one it replaces. All values have one length."""
        code = hash(name)
        bucket, key = self._buckets[code & 0x3FFF], _KEY.pack(code)
        start = bucket.find(key) + _KEY.size
        if start < _KEY.size:
            bucket += key + value
            return None
        old = bucket[start : start + len(value)]
        bucket[start : start + len(value)] = value
        return old


class AgentTally:
    """One agent's tool calls, tokens and times, counted as its lines are read."""

    def __init__(self, tools: ToolNames, *, subagent: bool) -> None:
        self.subagent = subagent
        self.start: datetime | None = None
        self.end: datetime | None = None
        self.counts = Counter[str]()
        self.first_use: int | None = None
        self.first_use_id: str | None = None
        self.searches = 0
        self.tokens = [0, 0, 0, 0]
        self._tools = tools
        self._calls, self._replies = _Seen(), _Seen()
        self._reply: tuple[object, Table] | None = None

    def at(self, stamp: str) -> None:
        try:
            time = datetime.fromisoformat(stamp)
            if time.tzinfo is not UTC:
                time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            return
        if self.end is None or time > self.end:
            self.end = time
        if self.start is None or time < self.start:
            self.start = time

    def call(self, name: object, call_id: object) -> None:
        known_by = call_id if type(call_id) is str else ""
        if type(name) is not str or (known_by and self._calls.swap(known_by) is not None):
            return
        if self.first_use is None:
            if self._tools.is_studied(name):
                self.first_use = self.counts.total()
                self.first_use_id = known_by if _RANDOM_ID.fullmatch(known_by) else None
            else:
                self.searches += self._tools.is_search(name)
        self.counts[name] += 1

    def used(self, reply_id: object, usage: Table) -> None:
        """Note a reply's token usage. Each of its lines repeats the total, so the last counts."""
        if self._reply and (reply_id != self._reply[0] or not reply_id):
            self.settle()
        self._reply = reply_id, usage

    def settle(self) -> None:
        """Add the usage of the reply that was being read."""
        if self._reply is None:
            return
        (reply_id, usage), self._reply = self._reply, None
        new = _counts(usage, _USAGE_KEYS)
        has_id = reply_id and type(reply_id) is str
        if has_id and (old := self._replies.swap(str(reply_id), _USAGE.pack(*new))):
            new = [now - then for now, then in zip(new, _USAGE.unpack(old), strict=True)]
        for index, count in enumerate(new):
            self.tokens[index] += count


def _counts(usage: Table, keys: Sequence[str]) -> list[int]:
    return [n if type(n) is int and 0 <= n < 1 << 63 else 0 for n in map(usage.get, keys)]


def parse(line: bytes) -> Table | None:
    """The JSON object on a line. None if the line holds anything else."""
    # A stray byte in a prompt must not lose the call beside it.
    text = line.decode(errors="replace").lstrip()
    try:
        entry, end = _decode(text)
    except (ValueError, RecursionError):
        return None
    return entry if type(entry) is dict and not text[end:].strip() else None


def agent_of(entry: Table) -> str | None:
    """The id of the subagent that wrote an entry. None for the file's main agent."""
    return str(entry.get("agentId")) if entry.get("isSidechain") is True else None


def tally(lines: Iterable[bytes], tools: ToolNames) -> tuple[list[AgentTally], int]:
    """The agents in order of appearance, and how many lines were not objects."""
    threads: dict[str | None, AgentTally] = {}
    bad = 0
    for line in lines:
        if (entry := parse(line)) is None:
            bad += bool(line.strip())
            continue
        agent = agent_of(entry)
        if (thread := threads.get(agent)) is None:
            thread = threads[agent] = AgentTally(tools, subagent=agent is not None)
        if type(stamp := entry.get("timestamp")) is str:
            thread.at(stamp)
        if (kind := entry.get("type")) == "assistant" or kind is None:
            message = entry.get("message")
            if type(message) is dict and (kind or message.get("role")) == "assistant":
                _message(thread, message)
        elif type(payload := entry.get("payload")) is dict:
            _payload(thread, kind, payload)
    for thread in threads.values():
        thread.settle()
    return [thread for thread in threads.values() if thread.end or thread.counts], bad


def _message(thread: AgentTally, message: Table) -> None:
    if type(usage := message.get("usage")) is dict:
        thread.used(message.get("id"), usage)
    if type(content := message.get("content")) is list:
        for block in content:
            if type(block) is dict and block.get("type") == "tool_use":
                thread.call(block.get("name"), block.get("id"))


def _payload(thread: AgentTally, kind: Any, payload: Table) -> None:
    if kind == "response_item":
        thread.call(_called(payload), payload.get("call_id") or payload.get("id"))
    elif kind == "session_meta" and type(source := payload.get("source")) is dict:
        thread.subagent |= "subagent" in source
    elif type(info := payload.get("info")) is dict and (
        type(total := info.get("total_token_usage")) is dict
    ):
        # A running total, whose input includes what went to the cache or came from it.
        whole, output, written, cached = _counts(total, _TOTAL_KEYS)
        thread.tokens = [max(whole - written - cached, 0), output, written, cached]


def _called(payload: Table) -> object:
    """The tool's full name, or None if the item is no call."""
    kind, name, server = payload.get("type"), payload.get("name"), payload.get("namespace")
    if kind not in ("function_call", "custom_tool_call"):
        return _BUILT_IN.get(kind) if type(kind) is str else None
    is_mcp = type(server) is str and server.startswith("mcp__")
    if is_mcp and type(name) is str and not name.startswith("mcp__"):
        return f"{str(server).removesuffix('__')}__{name}"
    return name


@frozen(order=True)
class TranscriptFile:
    path: str
    size: int
    """What a live session appends after the listing is not read."""


def find(folder: str, counts: Counter[str]) -> list[TranscriptFile]:
    """The `.jsonl` files below a folder. Those that are skipped are added to `counts`."""
    files, folders = [], [folder]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:
            counts["unreadable"] += 1
            continue
        for entry in entries:
            is_named = entry.name.lower().endswith(".jsonl")
            try:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif is_named and entry.is_file(follow_symlinks=False):
                    files.append(TranscriptFile(entry.path, entry.stat().st_size))
                elif is_named or entry.is_dir():
                    counts["not_followed"] += 1
            except OSError:
                counts["unreadable"] += 1
    return sorted(files)


class LineReader:
    """A file's lines, hashed as they are read. Overlong ones are counted and skipped."""

    def __init__(self, file: TranscriptFile, tell: Callable[[int], None]) -> None:
        self.digest = hashlib.sha256()
        self.long_lines = 0
        self._file, self._tell = file, tell

    def __iter__(self) -> Iterator[bytes]:
        size = left = told = self._file.size
        skipping = False
        with open(self._file.path, "rb", _BUFFER, opener=_plain) as stream:
            while line := stream.readline(left if left <= LINE_LIMIT else LINE_LIMIT + 1):
                self.digest.update(line)
                is_first, length = left == size, len(line)
                left -= length
                if skipping or length > LINE_LIMIT:
                    self.long_lines += not skipping
                    skipping = not line.endswith(b"\n")
                else:
                    yield line.removeprefix(codecs.BOM_UTF8) if is_first else line
                if told - left > _TELL_EVERY:
                    told = left
                    self._tell(size - left)


def _plain(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
