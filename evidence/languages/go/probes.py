"""Probes in Go. They name no test, since a goroutine doesn't know which one started it."""

from typing import TYPE_CHECKING

from evidence.languages.probes import Insertion, Probe, Probing, around
from evidence.languages.shapes import code_in

if TYPE_CHECKING:
    from tree_sitter import Node

_IMPORTS = '; import ($NAMEos "os"; $NAMEstrconv "strconv"; $NAMEsync "sync")'
_SUPPORT = """
var $NAMEonce [$COUNT]$NAMEsync.Once

func $NAME(number int) {
	$NAMEonce[number].Do(func() {
		file, err := $NAMEos.OpenFile($LOG, $NAMEos.O_WRONLY|$NAMEos.O_APPEND, 0)
		if err == nil {
			_, err = file.WriteString($NAMEstrconv.Itoa(number) + "\\t\\n")
			file.Close()
		}
		if err != nil {
			panic(err)
		}
	})
}
"""


def _sites(node: "Node", data: bytes) -> list[Probe] | None:
    if node.type in ("function_declaration", "method_declaration"):
        body = code_in(node.child_by_field_name("body"))
        return _sites(code_in(body[0])[0], data) if body else []
    if node.type == "if_statement" and node.parent and node.parent.type == "if_statement":
        return [around(node, "{ $NAME($NUMBER); ", " }")]
    if not (node.is_named and node.parent and node.parent.type == "statement_list"):
        return None
    # A `goto` would jump over the probe.
    if node.type == "labeled_statement":
        return []
    return [((node.start_byte, "$NAME($NUMBER); "),)]


def _support(root: "Node", data: bytes) -> list[Insertion]:
    return [(code_in(root)[0].end_byte, _IMPORTS), (len(data), _SUPPORT)]


PROBING = Probing(sites=_sites, support=_support)
