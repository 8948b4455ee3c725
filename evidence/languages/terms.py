"""A file as terms: the few constructs that all the languages share, under one set of names.

| Kind | `text` | `kids` |
|---|---|---|
| `literal` | | none; see `value` |
| `name` | the name | |
| `list`, `block` | | the items |
| `map` | | `pair`s of a key and a value |
| `call` | the function's last name | what is called, then the arguments |
| `keyword` | the argument's name | its value |
| `member` | the member's name | its owner |
| `index` | | the container, then the key |
| `op` | the operator, as in C | one or two operands |
| `if` | | the condition, and both branches. A `match` becomes a chain of these |
| `assign` | | the target and the value |
| `loop` | | the target, what it runs over, and the body |
| `function` | its name | a list of parameters, the body, then decorators |
| `return`, `raise`, `assert` | | the operands |
| `tests` | | test code inside a source file |

Anything else keeps the grammar's name for it.
"""

from collections.abc import Callable, Iterator

from attrs import field, frozen


@frozen
class Term:
    kind: str
    text: str = ""
    kids: "tuple[Term, ...]" = ()
    value: object = None
    line: int = field(default=0, eq=False)

    def walk(self, enter: "Callable[[Term], bool]" = lambda _: True) -> "Iterator[Term]":
        """This term and all below it, in order. It descends only where `enter` is true."""
        pending = [self]
        while pending:
            yield (term := pending.pop())
            if enter(term):
                pending.extend(reversed(term.kids))


NOTHING = Term("block")


def literal(value: object) -> Term:
    return Term("literal", value=value)
