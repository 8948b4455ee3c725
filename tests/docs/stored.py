"""What a project has stored, held against the published schemas."""

import base64
import functools
import json
import tomllib

from jsonschema import Draft202012Validator
from support import REPOSITORY

SCHEMAS = REPOSITORY / "contracts/schemas"
SCHEMA_OF = {
    "build/latest/envelope.json": "envelope",
    "build/latest/run.json": "run",
    "build/latest/contract.toml": "contract",
    "build/latest/inventories/*.json": "inventory",
    "build/latest/suites/*/scenario-*.json": "record",
    "build/latest/suites/*/*/changes.json": "changes",
    "build/latest/suites/*/*/*-proof.json": "proof",
    "build/latest/suites/*/*/rollback.json": "rollback",
    "build/latest/suites/*/*/places.json": "places",
    ".evidence/archive/*.json": "pointer",
    ".evidence/baselines/*.json": "baseline",
    ".evidence/ledger/*.json": "envelope",
}


@functools.cache
def _validator(name):
    return Draft202012Validator(read(SCHEMAS / f"{name}.schema.json"))


def problems(document, name):
    return [error.message for error in _validator(name).iter_errors(document)]


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


def check_stored(root):
    """Returns the names of the schemas that were used, and the files that were checked."""
    checked, paths = set(), set()
    for pattern, name in SCHEMA_OF.items():
        for path in root.glob(pattern):
            paths.add(path)
            documents = {name: read(path)}
            if name == "envelope":
                statement = json.loads(base64.b64decode(documents[name]["payload"]))
                documents["statement"] = statement
                if (kind := statement["predicateType"].split(":")[2]) != "packet":
                    documents[kind] = statement["predicate"]
            for kind, document in documents.items():
                assert problems(document, kind) == [], path
            checked.update(documents)
    return checked, paths
