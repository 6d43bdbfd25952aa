"""The parts of a case, read from and written as YAML. Library files and case files spell them alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from bench.assertions import ASSERTIONS, NOT_IMPORTED
from bench.cases import JUDGE, Case, Expectation, Turn
from bench.statements import is_enabled, read_statement
from bench.yaml_nodes import Node

KEYS = ("id", "input", "vars", "turns", "tool_results", "expect", "criteria", "enabled")
KINDS = (*(kind for kind in ASSERTIONS if kind != NOT_IMPORTED), JUDGE)


class Unimported(NamedTuple):
    """An assertion of another tool's that we cannot make."""

    kind: str
    reason: str
    file: str
    line: int


@dataclass(frozen=True)
class Entry:
    """A case as it was written."""

    case: Case
    enabled: bool = True
    disabled_criteria: tuple[str, ...] = ()
    unimported: tuple[Unimported, ...] = ()


def read_case(node: Node) -> Entry:
    fields = node.fields("a case", (*KEYS, "file"))
    if "id" not in fields:
        raise node.error("this case has no `id`. Give it a short name, by which reports can refer to it.")
    variables = fields["vars"].fields("`vars`") if "vars" in fields else {}
    values = {name: value.text(f"the variable {name[:80]!r}", may_be_empty=True) for name, value in variables.items()}
    expect = [each for item in _listed(fields, "expect") for each in read_expectations(item)]
    return entry_of(node, fields, values, expect)


def entry_of(node: Node, fields: dict[str, Node], variables: dict[str, str], expect: list[Expectation]) -> Entry:
    """A case's own criteria are judged like its `judge` expectations, so that changing one edits the case."""
    given = fields.get("input")
    text = given.text("`input`", may_be_empty=not given.blank) if given else None
    turns = [_turn(item) for item in _listed(fields, "turns")]
    if text is None and turns and turns[-1].role == "user":
        text = turns.pop().content
    criteria = [read_statement(item, "a criterion") for item in _listed(fields, "criteria")]
    results = fields["tool_results"].fields("`tool_results`") if "tool_results" in fields else {}
    case = Case(
        id=fields["id"].phrase("`id`") if "id" in fields else "",
        input=text,
        vars=variables,
        expect=(*expect, *(Expectation(JUDGE, each.text) for each in criteria if each.enabled)),
        file=node.file,
        line=node.line,
        turns=tuple(turns),
        tool_results={name: result.serialised() for name, result in results.items()},
    )
    return Entry(case, is_enabled(fields), tuple(each.text for each in criteria if not each.enabled))


def read_expectations(node: Node) -> list[Expectation]:
    return [read_expectation(kind, value) for kind, value in node.fields("an expectation", KINDS).items()]


def read_expectation(kind: str, node: Node) -> Expectation:
    try:
        return Expectation(kind, node.phrase("`judge`") if kind == JUDGE else ASSERTIONS[kind].read(node))
    except ValueError as error:
        raise node.error(str(error)) from None


def written(case: Case) -> dict[str, Any]:
    """What `read_case` reads back as this case."""
    expect = [{e.kind: e.value if e.kind == JUDGE else ASSERTIONS[e.kind].write(e.value)} for e in case.expect]
    fields = {
        "id": case.id,
        "turns": [{turn.role: turn.content} for turn in case.turns],
        "input": case.input,
        "vars": case.vars,
        "tool_results": case.tool_results,
        "expect": expect,
    }
    return {name: value for name, value in fields.items() if value or value == ""}


def _listed(fields: dict[str, Node], name: str) -> list[Node]:
    return fields[name].items() if name in fields else []


def _turn(node: Node) -> Turn:
    fields = node.fields("a turn", ("user", "assistant", "role", "content"))
    if fields.keys() == {"role", "content"}:
        fields = {fields["role"].text("`role`").strip().lower(): fields["content"]}
    if list(fields) not in (["user"], ["assistant"]):
        raise node.error("a turn is `- user: TEXT` or `- assistant: TEXT`, each with a dash of its own.")
    ((role, content),) = fields.items()
    return Turn("user" if role == "user" else "assistant", content.text("a turn", may_be_empty=not content.blank))
