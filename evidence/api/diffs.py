"""A record's diff as a person reads and applies it."""

import re
from collections.abc import Sequence

from evidence.kinds.change.testfiles import is_test
from evidence.model.details import ChangeDetails
from evidence.model.errors import InvalidInput
from evidence.model.patterns import matcher
from evidence.model.records import Record
from evidence.model.text import decode_name, encode_name, some
from evidence.packet.diffs import path_of, sections
from evidence.packet.reading import Packet
from evidence.report.selection import one_record

_BODY = re.compile(rb"^(?:@@ |GIT binary patch$)", re.MULTILINE)
_is_configuration = matcher(
    (
        "**/.*",
        "**/.*/**",
        "**/*.{toml,ini,cfg,conf,yml,yaml,lock,mk,gradle,pth}",
        "**/*.config.*",
        "**/{conftest,setup,noxfile}.py",
        "**/{package,package-lock,tsconfig*}.json",
        "**/{Makefile,Dockerfile,CMakeLists.txt,requirements*.txt,go.mod,go.sum,pom.xml}",
    )
)


def is_sensitive(path: str) -> bool:
    """A test or configuration, which a reviewer should read early."""
    return is_test(path) or _is_configuration(path)


def with_diffs(records: Sequence[Record]) -> list[Record]:
    return [r for r in records if isinstance(r.details, ChangeDetails) and r.details.diff]


def record_with_diff(records: Sequence[Record], scenario: str | None) -> Record:
    chosen = records if scenario is None else [one_record(records, scenario)]
    found = with_diffs(chosen)
    if len(found) > 1:
        raise InvalidInput(
            f"The packet has {len(found):,} diffs.",
            f"Choose one with --scenario: {some([record.name for record in found], 10)}.",
        )
    if not found:
        holder = "The packet" if scenario is None else chosen[0].name
        raise InvalidInput(f"{holder} has no diff.", "`evidence show` says what happened.")
    return found[0]


def diff_of(packet: Packet, record: Record) -> bytes:
    """With paths from the git root. Files with findings lead, then tests and configuration."""
    assert isinstance(record.details, ChangeDetails)
    prefix, flagged = encode_name(record.details.git_prefix), {f.path for f in record.findings}
    parts = sections(packet.read(f"{record.folder}/proposed.diff"))

    def urgency(section: bytes) -> int:
        path = decode_name(path_of(section))
        return 0 if path in flagged else 1 if is_sensitive(path) else 2

    return b"".join(_below(prefix, section) for section in sorted(parts, key=urgency))


def _below(prefix: bytes, section: bytes) -> bytes:
    if not prefix:
        return section
    path = prefix + path_of(section)
    old, new = _quoted(b"a/" + path), _quoted(b"b/" + path)
    body = _BODY.search(section)
    end = body.start() if body else len(section)
    lines = [b"diff --git %s %s" % (old, new)]
    for line in section[:end].split(b"\n")[1:]:
        name = {b"--- ": old, b"+++ ": new}.get(line[:4])
        lines.append(line[:4] + name if name and line[4:] != b"/dev/null" else line)
    return b"\n".join(lines) + section[end:]


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], name)
    return b'"%s"' % escaped if escaped != name or b" " in name else name
