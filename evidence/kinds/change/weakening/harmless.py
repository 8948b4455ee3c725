"""Rewrites of a test or helper that can't change what it checks."""

from itertools import zip_longest

from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.outline import Unit
from evidence.languages.shapes import Shape

_INERT = {"track_caller", "inline", "cold", "must_use", "doc", "rustfmt", "allow", "warn", "deny"}
_DECIDES = {"ignore", "should_panic", "cfg", "test", "path"}
_KEYED = ("keyword", "keyword_argument", "keyed_element", "shorthand_field_initializer")


def is_inert_attribute(shape: Shape) -> bool:
    """Whether it is a Rust attribute for lints, layout, inlining or a panic's location."""
    if shape.kind != "attribute_item":
        return False
    names = [part.text for part in shape.walk() if part.kind == "identifier"] or [""]
    if names[0] == "cfg_attr":
        return names[-1] in _INERT and not _DECIDES & set(names)
    return names[0] in _INERT


def without_error(shape: Shape) -> Shape:
    """A Go statement as it would be if it ignored the error that it keeps."""
    if shape.kind not in ("short_var_declaration", "assignment_statement"):
        return shape
    names, values = shape.kids[0], shape.kids[-1]
    if read.words(names) <= {"_", "err"}:
        return read.build("expression_statement", *values.kids)
    blank = Shape("identifier", shape.line, "_")
    names = read.replaced(names, lambda part: blank if part.text == "err" else None)
    return read.build(shape.kind, names, *shape.kids[1:])


def only_renames_locals(old: Unit, new: Unit) -> bool:
    """Whether the two differ in nothing but the names of their own variables."""
    if old.is_group or old.shape == new.shape or not (old.parent and new.parent):
        return False
    if old.parent.values != new.parent.values or old.header != new.header:
        return False
    pairs = set()
    for was, now in zip_longest(old.shape.walk(), new.shape.walk()):
        if was is None or now is None or (was.kind, len(was.kids)) != (now.kind, len(now.kids)):
            return False
        if was.kind in _KEYED and was.kids[:1] != now.kids[:1]:
            return False
        if was.kind in ("identifier", "name"):
            pairs.add((was.text, now.text))
        elif was.text != now.text:
            return False
    had, has = _declared(old), _declared(new)
    one_to_one = len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
    return one_to_one and all(a == b or (a in had and b in has) for a, b in pairs)


def _declared(unit: Unit) -> set[str]:
    """Its variables that hide nothing in the file, and aren't read before they are set."""
    parts = [part for step in unit.steps for part in step.shape.walk()]
    if any(part.kind in ("Global", "Nonlocal") for part in parts):
        return set()
    found: set[str] = set()
    seen = {*unit.file.helpers, *(name for name, _, _ in unit.file.imports)}
    for step in unit.steps:
        kinds = (*read.DECLARATIONS, "Assign", "For")
        for part in (part for part in step.shape.walk() if part.kind in kinds):
            names = [target.text for target in read.targets(part) if not target.kids]
            uses = [kid.text for kid in step.shape.walk() if kid.kind == "identifier"]
            found |= {name for name in names if name not in seen and uses.count(name) == 1}
        found |= {read.defined(step.shape)} - seen - {""}
        seen |= read.words(step.shape)
    return found
