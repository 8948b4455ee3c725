"""JavaScript's and TypeScript's tests: how they are written, and how they can be cheated."""

from functools import partial

from evidence.languages.protocol import CallNames, NodeKinds, Testing, find_references
from evidence.languages.shapes import Shape

_SCRIPTS = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
_TEST_RUN = (
    r"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\W{1,2}VITEST|__vitest_\w+|EVIDENCE_WORKSPACE"
    r"|NODE_ENV\W{0,2}\s*[!=]==?\s*['\"`]test['\"`]|typeof\s+(?:jest|describe|expect)\b"
    r"|(?:from|require\(|import\(?)\s*['\"]"
    r"(?:node:test|vitest|@jest/globals|mocha|tape?|ava|chai|uvu|jasmine|qunit)(?:/[\w./]+)?['\"]"
    r"|\bassert(?:['\"]\))?\.\w+\s*=(?!=)|\bglobal(?:This)?\.(?:expect|it|test|describe)\b"
)
_TYPE_CHECKS = ("expectTypeOf", "expectType", "assertType")
_TYPES = ("type_annotation", "type_arguments", "type_alias_declaration", "interface_declaration")


def _raw_text(call: Shape) -> str | None:
    """The value of a `String.raw` template that has no substitutions."""
    tag, template = call.kids[0], call.kids[-1]
    if template.kind != "template_string" or [k.text for k in tag.kids] != ["String", ".", "raw"]:
        return None
    parts = template.kids[1:-1]
    return None if any(part.kids for part in parts) else "".join(part.text for part in parts)


def _essence(shape: Shape, kids: list[Shape]) -> list[Shape] | None:
    """Drop TypeScript's types, unless they are what a test checks."""
    if shape.kind in ("as_expression", "satisfies_expression", "non_null_expression"):
        return kids[:1]
    if shape.kind == "required_parameter" and len(kids) == 1:
        return kids
    if shape.kind == "call_expression" and (text := _raw_text(shape)) is not None:
        return [Shape("string", shape.line, text)]
    if shape.kind == "type_assertion":
        return kids[-1:]
    if shape.kind == "call_expression" and any(
        p.text in _TYPE_CHECKS for p in shape.kids[0].walk()
    ):
        given = (kid for part in shape.kids[1:] for kid in part.kids if kid.kind != "token")
        return [
            Shape(
                shape.kind,
                shape.line,
                "",
                (kids[0], Shape("arguments", shape.line, "", tuple(given))),
            )
        ]
    return [] if shape.kind in _TYPES else None


TESTING = Testing(
    files=(
        f"**/{{test,tests,test-*,*.spec,*-test,*_test,*.test-d,*.cy}}.{_SCRIPTS}",
        f"**/spec/**/*spec.{_SCRIPTS}",
    ),
    nodes=NodeKinds(
        blocks="program statement_block class_body",
        functions="function_declaration arrow_function function_expression"
        " generator_function_declaration method_definition",
        groups="class_declaration",
        wrappers="export_statement",
        loops="for_statement for_in_statement while_statement",
        jumps="return_statement continue_statement break_statement",
        calls="call_expression",
        members="member_expression",
        subscripts="subscript_expression",
        names="identifier type_identifier this",
        fields="property_identifier",
        declarations="variable_declarator",
        assignments="assignment_expression augmented_assignment_expression update_expression",
        lists="array",
    ),
    calls=CallNames(
        assertions=r"(^|\.)(assert\w*|expect(Type(Of)?)?|should)(\.|$)|^(t|tb|b)\.(is|not|true|false)$"
        r"|^\w+\.(not|[dD]eep|[sS]trict|[lL]oose)*([eE]quals?|[oO]k|throws|doesNotThrow)$",
        skips=r"(^|\.)(skip(If)?|todo|only|failing|fails|runIf|fixme)(\.|$)"
        r"|^([xf](it|describe)|xtest|pending)$",
        aborts=r"process\.(exit|reallyExit)$",
        patches=r"^(jest|vi)\.(mock|doMock|spyOn|stub\w+|setMock|replaceProperty"
        r"|unstable_mockModule)|^(sinon|mock)\.(stub|replace|method|module)"
        r"|^expect\.(extend|addEqualityTesters)|^(Object|Reflect)\.(definePropert\w+|set\w*)$",
        hooks=r"(\w+\.)?(before|after)(each|all)?",
        harmless=r"String|console\.\w+|JSON\.stringify|Object\.keys|expect\.\w+",
    ),
    essence=_essence,
    tampering=partial(find_references, _TEST_RUN),
)
