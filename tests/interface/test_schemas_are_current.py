"""contracts/schemas/ is what the classes generate."""

import json
import tomllib

import schemas
from jsonschema import Draft202012Validator
from support import REPOSITORY


def test_the_schemas_are_current():
    stored = {path.name: path.read_text() for path in schemas.FOLDER.iterdir()}
    assert stored == schemas.files(), "Run `make schemas`."
    for text in stored.values():
        Draft202012Validator.check_schema(json.loads(text))
    contract = tomllib.loads((REPOSITORY / "contracts/default.toml").read_text())
    Draft202012Validator(json.loads(stored["contract.schema.json"])).validate(contract)
