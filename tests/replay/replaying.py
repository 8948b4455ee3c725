"""Synthetic fixtures. Their hashes are computed here, without the product."""

import hashlib
import json

from evidence.kinds.replay.reading import replay_bytes

CHOICES = ("same", "different", "abstain", "error")


def finding(name, severity="major", **keys):
    anchor = {"kind": "line", "side": "RIGHT", "line": 7}
    base = {"finding_id": name, "severity": severity, "file_path": "src/a.py", "anchor": anchor}
    return {**base, "body": f"Synthetic finding {name}.", **keys}


def thread(name, eligible=True, **keys):
    base = {"thread_id": name, "eligible": eligible, "file_path": "src/a.py"}
    return {**base, "body": f"Synthetic thread {name}.", **keys}


def decision(left, right, choice):
    task = "prior_threads" if "thread_id" in right else "cohort"
    pair = {"schema_version": 1, "task": task, "left": left, "right": right}
    text = json.dumps(pair, ensure_ascii=False, separators=(",", ":"))
    return {
        "left_id": left["finding_id"],
        "right_id": right.get("thread_id") or right["finding_id"],
        "choice": choice,
        "input_sha256": hashlib.sha256(text.encode()).hexdigest(),
    }


def fixture(findings, decisions=(), threads=()):
    task = "prior_threads" if threads else "cohort"
    lists = {"findings": list(findings), "threads": list(threads), "decisions": list(decisions)}
    return {"schema_version": 1, "task": task, **lists}


def cohort(choice="same"):
    a, b = finding("a", "minor", anchoring="inline"), finding("b", anchoring="inline")
    return fixture([a, b], [decision(a, b, choice)])


def prior(choice="same"):
    a, t = finding("a", anchoring="inline"), thread("t")
    return fixture([a, finding("b")], [decision(a, t, choice)], [t, thread("closed", False)])


def replayed(document):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return replay_bytes(data, "f.json")


def put(document, place, value):
    """Set the value at a dotted place. `...` removes it."""
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("."))
    inner = document
    for key in parents:
        inner = inner[key]
    if value is ...:
        del inner[last]
    else:
        inner[last] = value
    return document


def places(value, prefix=""):
    items = enumerate(value) if isinstance(value, list) else value.items()
    for key, inner in items:
        yield f"{prefix}{key}"
        if isinstance(inner, list | dict):
            yield from places(inner, f"{prefix}{key}.")
