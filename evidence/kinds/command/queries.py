"""JMESPath: checked when a suite is read, and asked of answers."""

from typing import Any, NewType

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions

from evidence.model.codec import converter

Query = NewType("Query", str)


def _query(text: Any, _: Any) -> Query:
    if not isinstance(text, str):
        raise ValueError(f"must be a JMESPath expression, not {text!r:.60}")
    try:
        nodes: list[Any] = [jmespath.compile(text).parsed]
    except (JMESPathError, RecursionError) as error:
        why = str(error).partition("\n")[0].rstrip(":")
        raise ValueError(f"holds `{text:.80}`, which is not JMESPath: {why}") from None
    # The library looks for a function only when an answer reaches it.
    for node in nodes:
        if node["type"] == "function_expression" and node["value"] not in Functions.FUNCTION_TABLE:
            raise ValueError(f"calls `{node['value']}`, which JMESPath doesn't have")
        nodes += [child for child in node["children"] if isinstance(child, dict)]
    return Query(text)


converter.register_structure_hook(Query, _query)


class NoValue(Exception):
    """The query can't be asked of this answer. The argument says why."""


def search(query: Query, document: Any) -> Any:
    try:
        return jmespath.search(query, document)
    except (JMESPathError, TypeError, ValueError, OverflowError) as error:
        raise NoValue(f"`{query}` can't be evaluated: {error!s:.200}") from None
