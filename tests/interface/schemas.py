"""Writes contracts/schemas/ from the classes that read and write each document: `make schemas`."""

import ast
import inspect
import itertools
import json
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs

from evidence.kinds import KINDS
from evidence.kinds.change.details import ProofReport
from evidence.model.archive import Pointer
from evidence.model.attestation import Attestation
from evidence.model.changes import Change, Changes, NodeType, Rollback
from evidence.model.codec import FORMAT, key_of
from evidence.model.contract import Contract
from evidence.model.hunks import Places
from evidence.model.ledger import Decision, Promotion, Retirement
from evidence.model.records import Baseline, Record
from evidence.model.run import Run
from evidence.packet.envelope import STATEMENT_TYPE, _Envelope, _Statement

FOLDER = Path(__file__).parents[2] / "contracts" / "schemas"
SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}


@attrs.frozen(kw_only=True)
class InventoryEntry:
    path: str
    type: NodeType
    executable: bool
    size: int
    sha256: str | None
    target: str = ""
    """A link's text."""


@attrs.frozen
class Inventory:
    """`inventories/<digest>.json`: every file of a tree, in order of path."""

    version: Literal[1]
    entries: tuple[InventoryEntry, ...]


DOCUMENTS = {
    "attestation": Attestation,
    "baseline": Baseline,
    "changes": Changes,
    "contract": Contract,
    "decision": Decision,
    "envelope": _Envelope,
    "inventory": Inventory,
    "places": Places,
    "pointer": Pointer,
    "promotion": Promotion,
    "proof": ProofReport,
    "record": Record,
    "retirement": Retirement,
    "rollback": Rollback,
    "run": Run,
    "statement": _Statement,
}


def descriptions(cls):
    """The strings that stand under a class's fields."""
    found = {}
    for base in filter(attrs.has, reversed(cls.__mro__)):
        [definition] = ast.parse(inspect.getsource(base)).body
        for field, below in itertools.pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[field.target.id] = {"description": below.value.value}
    return found


def of_type(kind, definitions):
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return {}
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        if all(argument in SCALARS for argument in arguments):
            return {"type": [SCALARS[argument] for argument in arguments]}
        return {"anyOf": [of_type(argument, definitions) for argument in arguments]}
    if origin is tuple:
        return {"type": "array", "items": of_type(arguments[0], definitions)}
    if origin is dict:
        return {"type": "object", "additionalProperties": of_type(arguments[1], definitions)}
    name = kind.__name__.lstrip("_")
    if issubclass(kind, Enum):
        definitions[name] = {"enum": [member.value for member in kind]}
    else:
        definitions[name] = of_class(kind, definitions) | {"additionalProperties": False}
    return {"$ref": f"#/$defs/{name}"}


def of_class(cls, definitions):
    hints, described = get_type_hints(cls), descriptions(cls)
    fields = [field for field in attrs.fields(cls) if (cls, field.name) != (Record, "details")]
    properties = {
        key_of(field): described.get(field.name, {}) | of_type(hints[field.name], definitions)
        for field in fields
    }
    if cls in (Change, InventoryEntry):
        text = "The bytes of a path that is not UTF-8, in base64."
        properties["path_b64"] = {"description": text, "type": "string"}
    required = [f.name for f in fields if f.default is attrs.NOTHING or f.name == "version"]
    described = {"description": inspect.cleandoc(cls.__doc__)} if cls.__doc__ else {}
    return described | {"type": "object", "properties": properties, "required": required}


def of_document(name, cls):
    definitions = {}
    schema = of_class(cls, definitions)
    if cls is Record:
        # A kind's details stand beside the record's own keys, either whole or not at all.
        schema["anyOf"] = [True] + [
            {"allOf": [{"properties": {"kind": {"const": kind}}}, of_class(details, definitions)]}
            for kind, details in KINDS.items()
        ]
    if cls is _Statement:
        schema["properties"]["_type"] = {"const": STATEMENT_TYPE}
        schema["required"].append("_type")
    head = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"urn:evidence-packets:schema:{name}:v{FORMAT}",
        "title": name,
    }
    return head | schema | {"unevaluatedProperties": False, "$defs": definitions}


def files():
    return {
        f"{name}.schema.json": json.dumps(of_document(name, cls), indent=2) + "\n"
        for name, cls in DOCUMENTS.items()
    }


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text)
