"""How added code can weaken existing tests. Each check returns a reason, or "" if it can't."""

import re
from collections.abc import Iterable

from attrs import frozen

from evidence.kinds.change.weakening import reading as read
from evidence.kinds.change.weakening.reading import CALLS, FUNCTIONS, call_pattern, dotted, root
from evidence.languages.protocol import Language
from evidence.languages.shapes import Shape

_SKIP = call_pattern(lambda names: names.skips)
_ABORT = call_pattern(lambda names: names.aborts)
_EXIT = call_pattern(lambda names: names.exits)
_PATCH = call_pattern(lambda names: names.patches)
_HOOK = call_pattern(lambda names: names.hooks, re.IGNORECASE)
_HARMLESS = call_pattern(lambda names: names.harmless)
_LINTS = {"allow", "warn", "deny", "expect", "feature"}
_ONLY = re.compile(r"(describe|context|suite|it|test)(\.\w+)*\.only(\.|$)|f(it|describe)$")
_STARTED = re.compile(r"(^|\.)patch(\.\w+)?\.(start|__enter__)$")
_OVERRIDES = {"run", "__call__", "__init__", "__getattribute__", "failureException", "debug"}
_MUTATOR = re.compile(
    r"\.(clear|pop\w*|remove|discard|update|sort|reverse|append|extend|insert|add|setdefault|push"
    r"|shift|unshift|splice|fill|set|delete|truncate|retain|drain|__\w+item__|__setattr__)$"
)
_GLOBALS = {"global", "globalThis", "window", "process", "require", "Object", "Array", "Math"}
_GLOBALS |= {"JSON", "Date", "String", "Number", "Promise", "expect", "__builtins__", "__import__"}


@frozen
class TestModule:
    """What is known of the changed file as a whole."""

    language: Language
    imports: dict[str, str]
    functions: dict[str, Shape]
    """Those at its top level, by name."""

    def names(self, call: Shape) -> tuple[str, str]:
        """The name as written, and as it would be without an alias."""
        name = dotted(call)
        first = root(name)
        return name, self.imports.get(first, first) + name[len(first) :]

    def calls(self, parts: Iterable[Shape], pattern: re.Pattern[str]) -> str:
        found = (name for part in parts if part.kind in CALLS for name in self.names(part))
        return next((name for name in found if pattern.search(name)), "")

    def reached(self, parts: Iterable[Shape]) -> list[Shape]:
        """These parts, and those of the file's own functions that they name."""
        found, seen = list(parts), set()
        for part in found:
            name = part.text if part.kind in ("identifier", "arg") else ""
            if name in self.functions and name not in seen:
                seen.add(name)
                found += self.functions[name].walk()
        return found


def skip_in(*shapes: Shape) -> set[str]:
    return {name for name in read.paths(*shapes) if _SKIP.search(name)}


def is_hook(shape: Shape) -> bool:
    inner = read.unwrapped(shape)
    name = dotted(inner) if inner.kind in CALLS else read.defined(shape)
    marks = shape.child("decorator_list")
    decorators = marks.kids if marks else shape.kids[:-1] if inner is not shape else ()
    return bool(_HOOK.fullmatch(name)) or "autouse" in read.words(*decorators)


def on_whole_run(shape: Shape, file: TestModule, loading: bool = True) -> str:
    """How new code, even in a new file, affects every test that runs in the same process."""
    everything, testing = list(shape.walk()), file.language.testing
    if read.defined(shape) == testing.main:
        return f"a new `{testing.main}` decides whether the package's tests run, and how they exit"
    if name := file.calls(everything, _ABORT):
        return f"`{name}` can end the test run early"
    for part in everything:
        if part.kind == "call_expression" and _ONLY.match(dotted(part)):
            return f"`{dotted(part)}` turns the other tests off"
    for part in everything:
        is_init = read.defined(part) == testing.initializer
        if is_init or is_hook(part):
            inside = file.reached(part.walk())
            if what := _patch(inside, file) or (_assigned_global(part) if is_init else ""):
                return f"a new set-up hook patches `{what}`"
    if what := _patch(_at_import(shape, file), file) if loading else "":
        return f"new code outside any test uses `{what}` to change what the tests run"
    if (name := file.calls(everything, _STARTED)) and not read.members(shape) & {"stop", "stopall"}:
        return f"`{name}` starts a patch that is never stopped"
    written = _writes_to_imports(everything, file)
    if lasting := [name for name in written if written.count(name) == 1]:
        return f"new code replaces `{lasting[0]}` and doesn't put it back"
    return ""


def _at_import(shape: Shape, file: TestModule) -> list[Shape]:
    parts = list(shape.walk(lambda part: part.kind not in FUNCTIONS and not _is_leaf_test(part)))
    seen: set[Shape] = set()
    for part in parts:
        if part.kind in CALLS and not _is_leaf_test(part):
            callbacks = [
                kid for kid in (part.kids[0], *part.kids[-1].kids) if kid.kind in FUNCTIONS
            ]
            own = file.functions.get(dotted(part))
            for function in [own] if own else callbacks:
                if function not in seen:
                    seen.add(function)
                    for kid in function.kids:
                        parts += kid.walk(lambda inner: inner.kind not in FUNCTIONS)
    return parts


def _is_leaf_test(shape: Shape) -> bool:
    return bool(read.title(shape)) and not read.is_group(shape)


def _patch(parts: list[Shape], file: TestModule) -> str:
    return (
        file.calls(parts, _PATCH)
        or file.calls(parts, _EXIT)
        or "".join(_writes_to_imports(parts, file)[:1])
    )


def _writes_to_imports(parts: list[Shape], file: TestModule) -> list[str]:
    """Assignments into something that the file imported."""
    found = [target for part in parts for target in read.targets(part)]
    found = [t for t in found if not (t.kids and _is_result(t))]
    own = {target.text for target in found} | {part.text for part in parts if part.kind == "arg"}
    outside = (file.imports.keys() | _GLOBALS) - own
    names = [dotted(target) for target in found if target.kids and root(dotted(target)) in outside]
    for call in (part for part in parts if part.kind in CALLS):
        if dotted(call) in ("setattr", "Object.assign", "Object.defineProperty"):
            first = next((kid for kid in call.kids[1].kids if kid.kind != "token"), call)
            names += [dotted(first)] if root(dotted(first)) in outside else []
    return names


def _is_result(target: Shape) -> bool:
    """Whether the target is in a new object, as `make().size` is and `require("x").size` isn't."""
    while target.kids and target.kind not in CALLS:
        target = target.kids[0]
    return target.kind in CALLS and root(dotted(target)) not in _GLOBALS | {"importlib"}


def _assigned_global(function: Shape) -> str:
    names = {True: set[str](), False: set[str]()}
    for part in function.walk():
        names[part.kind in read.DECLARATIONS] |= {root(dotted(t)) for t in read.targets(part)}
    return min(names[False] - names[True] - {"_"}, default="")


def beside_tests(shape: Shape, old: Shape, file: TestModule, in_class: bool) -> str:
    """How a statement added to a file, class or `describe` block affects the tests in `old`."""
    used = read.free(old) | {name for kid in old.kids for name in read.bound(kid)}
    if in_class:
        used = read.members(old) | _OVERRIDES | {n for k in old.kids for n in read.bound(k)}
        used |= read.free(old) if "fixture" in read.members(shape) | read.words(shape) else set()
    name = read.defined(shape)
    bound = set() if shape.kind in ("method_declaration", "impl_item") else read.bound(shape)
    if marks := bound & {"pytestmark", "__test__", "pytest_plugins", "__unittest_skip__"}:
        return f"`{min(marks)}` now applies to the tests that were here"
    if hit := {root(target) for target in bound} & used - {"init", "module", "exports"}:
        how = "defined again" if name else "rebound or changed"
        return f"`{min(hit)}` is {how}, hiding the one that the tests used"
    if shape.kind in ("directive", "inner_attribute_item") and not read.words(shape) & _LINTS:
        return "a new build condition or directive applies to the tests that were here"
    if is_hook(shape) and any(part.kind in CALLS for part in _body(shape)):
        return "a new set-up hook runs around the tests that were here"
    if is_hook(shape) and (hit := {root(n) for p in _body(shape) for n in read.bound(p)} & used):
        return f"a new set-up hook changes `{min(hit)}` for the tests that were here"
    if name or read.title(shape):
        return ""
    parts = _at_import(shape, file)
    for part in parts:
        called = dotted(part) if part.kind in CALLS else ""
        if part.kind in ("Raise", "raise_statement", "return_statement") and part in set(
            read.running(shape)
        ):
            return "the tests below may never be reached"
        if _SKIP.search(called) and ".mark." not in called and not read.title(part):
            return f"`{called}` now skips the tests that were here"
        if _MUTATOR.search(called) and root(called) in used:
            return f"`{called}` changes what the tests read"
    call = read.unwrapped(shape)
    if call.kind in CALLS and root(dotted(call)) in file.imports and not read.asserts(call):
        return f"`{dotted(call)}` now runs before the tests that were here"
    return ""


def _body(shape: Shape) -> Iterable[Shape]:
    return (
        p
        for block in shape.walk()
        if block.kind in read.BLOCKS | {"arrow_function"}
        for p in block.walk()
    )


def inside_function(shape: Shape, later: set[str], variables: set[str], file: TestModule) -> str:
    """How a statement added to a function affects its checks, which read the names in `later`."""
    parts = list(read.running(shape))
    if name := file.calls(file.reached(p for p in parts if not read.title(shape)), _SKIP):
        return f"`{name}` is new"
    if name := file.calls(parts, _EXIT):
        return f"`{name}` can end the test run early"
    if any(part.kind == "Raise" and skip_in(part) for part in parts):
        return "a skip is raised"
    if shape.kind == "defer_statement" and "recover" in read.words(shape):
        return "a deferred `recover` hides a panic"
    if any(part.kind in ("Yield", "YieldFrom") for part in parts):
        return "a new `yield` keeps the rest from running"
    if not later or read.title(shape):
        return ""
    own_loop = shape.kind in read.LOOPS
    for part in parts:
        if part.kind in read.JUMPS and not (own_loop and "return" not in part.kind.lower()):
            return "an early exit comes before what was checked"
    for name in sorted(read.bound(shape)):
        if name in later or (root(name) in later and root(name) not in ("self", "cls", "this")):
            return f"`{name}` is rebound or changed before it is checked"
    if name := file.calls(parts, _PATCH):
        return f"`{name}` patches what is then checked"
    checking = {p for part in parts if read.is_assertion(part) for p in part.walk()}
    if (
        shape.kind == "if_statement"
        and file.language.testing.checks_with_if
        and read.asserts(shape)
    ):
        checking |= {p for kid in shape.kids if kid.kind != "block" for p in kid.walk()}
    bare = {read.unwrapped(part) for part in parts if part.kind in ("Expr", "expression_statement")}
    if shape.kind == "With" and read.asserts(shape.kids[0]) and len(shape.kids[1].kids) == 1:
        # The one call under `raises` is made for its exception.
        bare.discard(read.unwrapped(shape.kids[1].kids[0]))
    for call in (part for part in parts if part.kind in CALLS):
        name = dotted(call)
        if _MUTATOR.search(name) and root(name) in later:
            return f"`{name}` changes what is then checked"
        if call in checking or _HARMLESS.fullmatch(name):
            continue
        if call in bare or read.words(call) & later & variables or name == "done":
            return f"a new call of `{name.strip('.')}` can change what is then checked"
    return ""
