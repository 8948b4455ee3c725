"""What Rust's attributes say about code: that a lint is off, or that a module is optional."""

import posixpath
import re
from collections.abc import Iterator

from evidence.languages.parsing import parse
from evidence.languages.shapes import line_of, text_of
from evidence.languages.testfiles import Reader


def allow_lines(path: str, data: bytes) -> Iterator[int]:
    """The lines of Rust's `allow` attributes, outside test code."""
    tree = parse(path, data)
    pending = [tree.root_node] if tree and b"allow" in data else []
    while pending:
        for_tests = False
        for node in pending.pop().named_children:
            if not node.type.endswith("attribute_item"):
                pending += [] if for_tests else [node]
                for_tests = False
            elif re.match(r"#\[(cfg\(test\)|test\])", text := text_of(node)):
                for_tests = True
            elif not for_tests and re.match(r"#!?\[\s*(cfg_attr\(.*,\s*)?allow\s*\(", text, re.S):
                yield line_of(node)


def is_optional_module(path: str, read: Reader) -> bool:
    """Whether `#[cfg(...)]` stands before the `mod` item of this file, or of a module above it."""
    module = path.removesuffix(".rs").removesuffix("/mod")
    while "/" in module:
        module, name = posixpath.split(module)
        item = rf"#\[cfg\((?!test\)).*\)\]\s*(?:#\[.*\]\s*)*(?:pub\S*\s+)?mod\s+{re.escape(name)};"
        parents = (f"{module}.rs", *(f"{module}/{stem}.rs" for stem in ("lib", "main", "mod")))
        if any(re.search(item, (read(p) or b"").decode(errors="replace")) for p in parents):
            return True
    return False
