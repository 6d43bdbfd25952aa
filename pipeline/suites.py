"""Which cases and rules apply to which component, and how a pull request changed that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from bench.cases import Case
from bench.library import LibraryFile
from pipeline.report import LibraryChange
from pipeline.survey import Survey
from scanner.errors import InputError
from scanner.inventory import Inventory
from scanner.prompts import variables


@dataclass(frozen=True)
class Suite:
    """All that the library says about one component."""

    cases: dict[str, Case] = field(default_factory=dict)  # by id
    rules: dict[str, str] = field(default_factory=dict)  # these two lead to the file that states each
    purposes: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # for the report, such as assertions that could not be imported


Suites = Mapping[str, Suite]  # by component id


def suites_of(survey: Survey, side: Inventory, other: Inventory, *, lenient: bool = False) -> Suites:
    """`lenient` passes over what is wrong. That is for the base: a pull request must be able to mend the library."""
    twins = {component.id: component.variants for _, component in other.components()}
    suites = {}
    for _, component in side.components():
        if component.variants and (files := survey.files.get(component.id)):
            # A variable that only the other side has needs its value too, and then the cases are alike on both.
            messages = (m for variant in (*component.variants, *twins.get(component.id, ())) for m in variant.messages)
            holes = variables(part for message in messages if message.role != "conversation" for part in message.parts)
            suites[component.id] = _suite(files, _shared_values(files, holes), lenient)
    return suites


def _shared_values(files: list[LibraryFile], holes: list[str]) -> dict[str, str]:
    ordered = sorted(files, key=lambda file: bool(file.component))
    supplies = (item for file in ordered for item in file.overrides.supplies.items())
    return {key.name: supply.value for key, supply in supplies if key.kind == "variable" and key.name in holes}


def _suite(files: list[LibraryFile], values: dict[str, str], lenient: bool) -> Suite:
    rules = {rule: file.path for file in files for rule in file.rules}
    purposes = {file.purpose: file.path for file in files if file.purpose}
    context = tuple(rules), "\n".join(purposes)
    cases: dict[str, Case] = {}
    for case in (case for file in files for case in file.cases):
        where, other = f"{case.file}:{case.line}", cases.get(case.id)
        if other and not lenient:
            raise InputError(f"{where}: the id {case.id!r} is already used at {other.file}:{other.line}. Rename one.")
        if not (case.expect or rules or lenient):
            raise InputError(f"{where}: the case {case.id!r} could never fail. Give it `expect`, or add `rules`.")
        cases[case.id] = replace(case, vars=values | case.vars, rules=context[0], purpose=context[1])
    return Suite(cases, rules, purposes)


def library_changes(base: Suites, head: Suites, base_ids: set[str], head_ids: set[str]) -> tuple[LibraryChange, ...]:
    """Compared for each component, so that renaming a file changes nothing and pointing it elsewhere does.

    The ids are those of every component on each side. One that comes or goes does not itself change the library.
    """
    changes: set[LibraryChange] = set()
    for component_id in base.keys() | head.keys():
        before, after = base.get(component_id, Suite()), head.get(component_id, Suite())
        if component_id not in base_ids:
            changes.update(_only_in(after, list(base.values()), "added"))
        elif component_id not in head_ids:
            changes.update(_only_in(before, list(head.values()), "removed"))
        else:
            changes.update(_only_in(after, [before], "added"), _only_in(before, [after], "removed"))
            edited = (case for case in after.cases.values() if before.cases.get(case.id, case) != case)
            changes.update(LibraryChange("changed", "case", case.id, case.file) for case in edited)
    return tuple(sorted(changes))


def _only_in(suite: Suite, others: list[Suite], action: Literal["added", "removed"]) -> Iterator[LibraryChange]:
    for case in suite.cases.values():
        if not any(case.id in other.cases for other in others):
            yield LibraryChange(action, "case", case.id, case.file)
    for rule, file in suite.rules.items():
        if not any(rule in other.rules for other in others):
            yield LibraryChange(action, "rule", rule, file)
    for purpose, file in suite.purposes.items():
        if not any(purpose in other.purposes for other in others):
            yield LibraryChange(action, "purpose", purpose, file)
