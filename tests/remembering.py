"""Tests ask ssh-keygen and git the same things again and again. Each real answer is kept.

Only an answer that depends on nothing but its question is kept, and a question is the bytes of
its files, not their names.
"""

import collections
import os
import subprocess
from pathlib import Path

from evidence.history import keys
from evidence.packet import diffs

ANSWERS, PAIRS = {}, {}
KEYGEN = ("ssh-keygen", "-q", "-t", "ed25519", "-N", "")


def key_pair(name, path):
    """Put the session's key of that name at `path`. Keys of different names differ."""
    files = Path(path), Path(f"{path}.pub")
    if name not in PAIRS:
        subprocess.run([*KEYGEN, "-C", "", "-f", path], check=True)
        PAIRS[name] = [file.read_bytes() for file in files]
    for file, data in zip(files, PAIRS[name], strict=True):
        file.touch(0o600)
        file.write_bytes(data)
    return path


def _state(path):
    return (path.stat().st_mode, path.read_bytes()) if path.is_file() else None


def remember_answers(monkeypatch):
    openssh, apply, path = keys.openssh, diffs.apply_diff, os.environ["PATH"]
    made = collections.Counter()

    def remembered_openssh(*words, **streams):
        *asked, file = words
        if os.environ.get("PATH") != path:
            return openssh(*words, **streams)
        if words[: len(KEYGEN)] == KEYGEN:
            made[role := tuple(asked)] += 1
            key_pair((role, made[role]), file)
            return subprocess.CompletedProcess(words, 0, b"", b"")
        if not {"check-novalidate", "-y", "-e"} & {*asked}:
            return openssh(*words, **streams)
        question = (*asked, _state(Path(file)), _state(Path(f"{file}.pub")), streams.get("stdin"))
        done = ANSWERS.get(question) or openssh(*words, **streams)
        if done.returncode == 0:
            ANSWERS[question] = done
        return done

    def remembered_apply(diff, files, *, reverse):
        question = (diff, *files.items(), reverse, os.environ.get("PATH"))
        if question not in ANSWERS:
            ANSWERS[question] = apply(diff, files, reverse=reverse)
        return ANSWERS[question]

    monkeypatch.setattr(keys, "openssh", remembered_openssh)
    monkeypatch.setattr(diffs, "apply_diff", remembered_apply)
