"""Reads one library file: a system's purpose, rules, cases and overrides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench import overrides
from bench.cases import JUDGE, Case, Expectation
from bench.overrides import Overrides
from bench.yaml_nodes import Node, read_yaml, write_yaml


@dataclass(frozen=True)
class LibraryFile:
    path: str
    system: Node  # these two keep their lines, because only an inventory can show that they match nothing
    component: Node | None
    purpose: str
    rules: tuple[str, ...]
    cases: tuple[Case, ...]
    overrides: Overrides


def read_library_file(path: str, content: bytes, *, for_bench: bool = True) -> LibraryFile:
    """A scan needs neither the cases nor a check of the schemas, whose libraries take long to load."""
    root = read_yaml(path, content)
    overrides.refuse_addresses(root)
    fields = root.fields("a library file", ("system", "component", "purpose", "rules", "cases", *overrides.KEYS))
    if "system" not in fields:
        raise root.error("`system` is missing. Add it, with a name or a file that `pullbench scan` lists.")
    for name in ("system", "component"):
        if name in fields:
            fields[name].text(f"`{name}`")
    purpose = fields["purpose"].text("`purpose`", may_be_empty=True).strip() if "purpose" in fields else ""
    rules = tuple(dict.fromkeys(node.text("a rule").strip() for node in _listed(fields, "rules")))
    cases = tuple(_case(node) for node in _listed(fields, "cases") if for_bench)
    asked = overrides.read_overrides(fields)
    if for_bench:
        overrides.check_schemas(asked)
    return LibraryFile(path, fields["system"], fields.get("component"), purpose, rules, cases, asked)


def library_yaml(selector: Sequence[str], cases: Iterable[Case]) -> str:
    """A library file that reads back as these cases. `selector` is its `system` and `component` lines."""
    return "\n".join([*selector, write_yaml({"cases": [_written(case) for case in cases]})])


def _written(case: Case) -> dict[str, object]:
    expect = [{each.kind: each.value} for each in case.expect]
    fields = {"id": case.id, "input": case.input, "vars": case.vars or None, "expect": expect or None}
    return {name: value for name, value in fields.items() if value is not None}


def _listed(fields: dict[str, Node], name: str) -> list[Node]:
    return fields[name].items() if name in fields else []


def _case(node: Node) -> Case:
    fields = node.fields("a case", ("id", "input", "vars", "expect"))
    if "id" not in fields:
        raise node.error("this case has no `id`. Give it a short name, by which reports can refer to it.")
    given = fields.get("input")
    variables = fields["vars"].fields("`vars`") if "vars" in fields else {}
    return Case(
        id=fields["id"].text("`id`").strip(),
        input=given.text("`input`", may_be_empty=not given.blank) if given else None,
        vars={name: value.text(f"the variable {name[:80]!r}", may_be_empty=True) for name, value in variables.items()},
        expect=tuple(expectation for item in _listed(fields, "expect") for expectation in _expectations(item)),
        file=node.file,
        line=node.line,
    )


def _expectations(node: Node) -> list[Expectation]:
    from bench.assertions import ASSERTIONS

    expectations = []
    for kind, value in node.fields("an expectation", (*ASSERTIONS, JUDGE)).items():
        try:
            read = value.text("`judge`").strip() if kind == JUDGE else ASSERTIONS[kind].read(value)
        except ValueError as error:
            raise value.error(str(error)) from None
        expectations.append(Expectation(kind, read))
    return expectations
