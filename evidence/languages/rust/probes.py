"""Probes in Rust. They name the running thread, which the test harness names after its test."""

from typing import TYPE_CHECKING

from evidence.languages.probes import Probe, Probing, around, lineage
from evidence.languages.shapes import code_in

if TYPE_CHECKING:
    from tree_sitter import Node

# Each probe stands alone, so that it compiles in any module, edition or `no_std` crate.
_PROBE = " ".join(
    """#[allow(warnings, unused, unused_extern_crates, unused_qualifications, unused_results)] {
    extern crate std as $NAME;
    $NAME::thread_local!(static SEEN: $NAME::cell::Cell<bool> = $NAME::cell::Cell::new(false));
    if !SEEN.with(|seen| seen.replace(true)) {
        let text = $NAME::format!("$NUMBER\\t{}\\n", $NAME::thread::current().name().unwrap_or(""));
        let mut file = $NAME::fs::OpenOptions::new().append(true).open($LOG).unwrap();
        $NAME::io::Write::write_all(&mut file, text.as_bytes()).unwrap();
    }
    };""".split()  # noqa: SIM905
)
_CONSTANT = ("const_item", "static_item", "const_block", "enum_item", "type_arguments")


def _sites(node: "Node", _data: bytes) -> list[Probe] | None:
    if node.type == "function_item":
        return _entry(node.child_by_field_name("body"))
    if node.type == "match_arm":
        # A guard is run even if its arm is not.
        pattern = node.child_by_field_name("pattern")
        guarded = pattern and pattern.child_by_field_name("condition")
        return None if guarded else _entry(node.child_by_field_name("value"))
    if not (node.is_named and (parent := node.parent)) or node.type == "label":
        return None
    if parent.type == "block":
        return _before(node)
    if parent.type in ("match_arm", "closure_expression", "else_clause") and node.type != "block":
        return _entry(node) if node == code_in(parent)[-1] else None
    return None


def _entry(body: "Node | None") -> list[Probe]:
    """The probe at the start of a block, or of an expression that stands in place of one."""
    if body is None or body.type == "block":
        return next(filter(None, map(_before, code_in(body))), [])
    return [] if any(map(_is_constant, lineage(body))) else [around(body, f"{{ {_PROBE}", " }")]


def _before(node: "Node") -> list[Probe]:
    if node.type.endswith(("_item", "use_declaration", "macro_definition", "empty_statement")):
        return []
    if any(map(_is_constant, lineage(node))):
        return []
    first = node
    while (above := first.prev_named_sibling) and above.type.endswith(
        ("comment", "attribute_item")
    ):
        if above.type == "inner_attribute_item":
            break
        # The probe would be run even where the statement is not compiled.
        if (above.text or b"").startswith(b"#[cfg("):
            return []
        first = above
    return [((first.start_byte, _PROBE),)]


def _is_constant(node: "Node") -> bool:
    """Whether the compiler may evaluate it, and so allows no probe."""
    if node.type == "function_item":
        modifiers = (part for part in node.children if part.type == "function_modifiers")
        return any(b"const" in (part.text or b"") for part in modifiers)
    return node.type in _CONSTANT


PROBING = Probing(sites=_sites, support=lambda _root, _data: [])
