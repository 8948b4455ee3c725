"""contracts/schemas/ is what the classes generate."""

import json
import tomllib

import schemas
from jsonschema import Draft202012Validator
from referencing import Registry, Resource
from support import REPOSITORY


def test_the_schemas_are_current():
    stored = {path.name: path.read_text() for path in schemas.FOLDER.iterdir()}
    assert stored == schemas.files(), "Run `make schemas`."
    for text in stored.values():
        Draft202012Validator.check_schema(json.loads(text))
    contract = tomllib.loads((REPOSITORY / "contracts/default.toml").read_text())
    Draft202012Validator(json.loads(stored["contract.schema.json"])).validate(contract)


def test_another_schema_can_refer_to_one_by_its_id():
    stored = [json.loads(path.read_text()) for path in schemas.FOLDER.iterdir()]
    registry = [Resource.from_contents(schema) for schema in stored] @ Registry()
    assert len(registry) == len(stored)
    outer = {"$ref": "urn:evidence-packets:schema:contract:v2"}
    validator = Draft202012Validator(outer, registry=registry)
    assert validator.is_valid({"version": 1, "review": {"approvals": 2}})
    assert not validator.is_valid({"version": 1, "review": {"approvals": "two"}})
