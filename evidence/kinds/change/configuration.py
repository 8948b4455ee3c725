"""Files and tables that tell the proofs what to do. Tables are compared by value."""

import configparser
import json
import posixpath
import tomllib
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from evidence.kinds.change.edit import Edit
from evidence.languages import all_languages
from evidence.model.patterns import matcher

_FILES = [language.configuration for language in all_languages()]
_WHOLE = {
    "test configuration": (".rspec{,.*}", *(name for files in _FILES for name in files.tests)),
    "a build file that can run the tests": ("{,gnu}makefile", "*.mk", "{,.}justfile"),
    "CI configuration": (
        ".github/{workflows,actions}/**",
        "{.circleci,.buildkite,.woodpecker,.gitlab/ci}/**",
        "{.gitlab-ci,.travis,.drone,.cirrus,.woodpecker,{,.}appveyor}.{yml,yaml}",
        "{azure,bitbucket}-pipelines.{yml,yaml}",
        "jenkinsfile",
    ),
    "git configuration that decides what a checkout holds": (".gitattributes", ".gitmodules"),
}
_TOOLS = {tool: names for files in _FILES for tool, names in files.tools.items()}
_TOOLS["pre-commit"] = (".pre-commit-config.yaml",)
_TABLES = {name: keys for files in _FILES for name, keys in files.tables.items()}
_TOOL_TABLES = {name: keys for files in _FILES for name, keys in files.tool_tables.items()}
_INI = (".ini", ".cfg", ".coveragerc", ".flake8", "pylintrc")
_UNREADABLE = (ValueError, configparser.Error, RecursionError)


class Configuration:
    """The configuration of the tests, and of those `tools` that the proofs run."""

    def __init__(self, tools: Collection[str]) -> None:
        self._tools = [tool for tool in _TOOLS if tool in tools]
        whole = _WHOLE | {
            f"the configuration of {tool}, which is a proof": _TOOLS[tool] for tool in self._tools
        }
        self._whole = {
            what: matcher(tuple(f"**/{name}" for name in names)) for what, names in whole.items()
        }

    def kind_of(self, path: str) -> str | None:
        """What the file is, if all of it is configuration."""
        return next((what for what, has in self._whole.items() if has(path.lower())), None)

    def problem(self, edit: Edit) -> str | None:
        """Why the edit can change what the proofs do, or None if it can't."""
        if what := self.kind_of(edit.path):
            return None if same_meaning(edit) else f"this is {what}"
        if not (keys := self._keys(posixpath.basename(edit.path).lower())):
            return None
        if edit.link:
            return "this file can configure the proofs, and a link stands in for it"
        try:
            old, new = (
                {name: value for key in keys for name, value in _select(table, key.split("/"))}
                for table in (_parse(edit.path, edit.before), _parse(edit.path, edit.after))
            )
        except _UNREADABLE:
            same = edit.before == edit.after
            return None if same else "this file can configure the proofs, and it can't be parsed"
        names = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
        return f"`{names[0]}` configures the proofs, and it changed" if names else None

    def has_tables(self, path: str) -> bool:
        """Whether only some of the file configures the proofs."""
        return posixpath.basename(path).lower() in _TABLES

    def _keys(self, name: str) -> list[str]:
        by_tool = _TOOL_TABLES.get(name, {})
        own = (
            k.format(tool) for tool in self._tools for k in by_tool.get(tool, by_tool.get("*", ()))
        )
        return [*_TABLES.get(name, ()), *own]


def same_meaning(edit: Edit) -> bool:
    """Whether both sides hold the same values, or the same program."""
    if edit.link or edit.before is None or edit.after is None:
        return False
    if not edit.path.lower().endswith((".toml", ".json", *_INI)):
        return edit.only_reformatted
    try:
        return _parse(edit.path, edit.before) == _parse(edit.path, edit.after)
    except _UNREADABLE:
        return edit.only_reformatted


def _parse(path: str, data: bytes | None) -> object:
    if data is None:
        return {}
    text = data.decode("utf-8-sig")
    if path.lower().endswith(".toml"):
        return tomllib.loads(text)
    if path.lower().endswith(".json"):
        return json.loads(text)
    parser = configparser.ConfigParser(interpolation=None, allow_no_value=True)
    parser.read_string(text)
    return {
        name: {key: (value or "").strip().splitlines() for key, value in parser[name].items()}
        for name in parser.sections()
    }


def _select(value: object, keys: list[str], at: str = "") -> Iterator[tuple[str, object]]:
    if not keys:
        yield at.removeprefix("."), value
        return
    if isinstance(value, list):
        value = {str(row.get("name")): row for row in value if isinstance(row, dict)}
    if isinstance(value, dict):
        for name, inner in value.items():
            if fnmatchcase(name, keys[0]):
                yield from _select(inner, keys[1:], f"{at}.{name}")
