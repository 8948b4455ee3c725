"""Probes in JavaScript and TypeScript. They name the running test's file, where Node knows it."""

import json
from typing import TYPE_CHECKING

from evidence.languages.probes import Insertion, Probe, Probing, around, lineage
from evidence.languages.shapes import code_in

if TYPE_CHECKING:
    from tree_sitter import Node

_MAKE_PROBE = """
const fs = process.getBuiltinModule ? process.getBuiltinModule("fs") : require("fs");
const { openSync, writeSync, closeSync } = fs, seen = [], script = process.argv[1] || "";
const jest = Symbol.for("$$jest-matchers-object");
return (number) => {
  const file =
    globalThis.__vitest_worker__?.filepath || globalThis[jest]?.state?.testPath || script;
  if (seen[number] === file) return;
  const text = number + "\\t" + file + "\\n", handle = openSync(log, "a");
  if (!(writeSync(handle, text) >= text.length)) throw new Error("fs is mocked");
  closeSync(handle);
  seen[number] = file;
};
"""
# A declaration is hoisted, and this one passes strict type checks in either language.
_SUPPORT = f"""
function $NAME(number = 0) {{
  var self = Object($NAME);
  self.probe = self.probe || Function("log", "require", {json.dumps(_MAKE_PROBE)})(
    $LOG, eval("typeof require === 'function' && require"));
  self.probe(number);
}}
"""
_BLOCKS = ("program", "statement_block", "switch_case", "switch_default")
_BRANCHES = ("if_statement", "else_clause", "for_statement", "for_in_statement", "while_statement")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_FUNCTIONS = ("function_declaration", "generator_function_declaration", "method_definition")


def _sites(node: "Node", data: bytes) -> list[Probe] | None:
    if node.type in _FUNCTIONS or node.type == "catch_clause":
        body = code_in(node.child_by_field_name("body"))
        return [_before(statement) for statement in body if _is_run(statement)][:1]
    if not (node.is_named and (parent := node.parent)) or node.type == "statement_block":
        return None
    if parent.type == "arrow_function" and node == parent.child_by_field_name("body"):
        return [around(node, "($NAME($NUMBER), ", ")")]
    if parent.type in _BRANCHES and _is_body(node, parent):
        return [around(node, "{$NAME($NUMBER);", "}")]
    if parent.type not in _BLOCKS or node == parent.child_by_field_name("value"):
        return None
    return [_before(node)] if _is_run(node) else []


def _is_body(node: "Node", parent: "Node") -> bool:
    bodies = map(parent.child_by_field_name, ("body", "consequence"))
    return parent.type == "else_clause" or node in bodies


def _before(node: "Node") -> Probe:
    # The statement above may lack its semicolon.
    return ((node.start_byte, ";$NAME($NUMBER);"),)


def _is_run(node: "Node") -> bool:
    """Whether a statement does something in its turn: no import, type, directive or function."""
    if any(up.type == "ambient_declaration" for up in lineage(node)):
        return False
    if node.type == "export_statement":
        declared = node.child_by_field_name("declaration")
        return declared.type in _VARIABLES if declared else bool(node.child_by_field_name("value"))
    if node.type == "expression_statement":
        return code_in(node)[0].type not in ("string", "internal_module")
    is_statement = node.type.endswith("_statement") or node.type in _VARIABLES
    return is_statement and node.type not in ("import_statement", "empty_statement")


def _support(_root: "Node", data: bytes) -> list[Insertion]:
    return [(len(data), _SUPPORT)]


PROBING = Probing(sites=_sites, support=_support)
