"""Which cases and rules apply to which component, and how a pull request changed that."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Literal

from bench.cases import Case
from bench.library import LibraryFile, read_library_file
from pipeline.config import CONFIG_FILES, read_required, yaml_files
from pipeline.report import LibraryChange
from scanner.errors import InputError
from scanner.inventory import Component, Inventory
from scanner.trees import Tree


@dataclass(frozen=True)
class Suite:
    """All that the library says about one component."""

    cases: dict[str, Case] = field(default_factory=dict)  # by id
    rules: dict[str, str] = field(default_factory=dict)  # these two lead to the file that states each
    purposes: dict[str, str] = field(default_factory=dict)


Suites = Mapping[str, Suite]  # by component id


def read_suites(tree: Tree, inventory: Inventory, *, lenient: bool = False) -> Suites:
    """`lenient` passes over what is wrong. That is for the base: a pull request must be able to mend the library."""
    files: defaultdict[str, list[LibraryFile]] = defaultdict(list)
    try:
        paths = [path for path in yaml_files(tree) if path not in CONFIG_FILES]
    except InputError:
        if not lenient:
            raise
        paths = []
    for path in paths:
        try:
            file = read_library_file(path, read_required(tree, path))
            for component in selected(file, inventory):
                files[component.id].append(file)
        except InputError:
            if not lenient:
                raise
    return {component_id: _suite(each, lenient) for component_id, each in files.items()}


def selected(file: LibraryFile, inventory: Inventory) -> list[Component]:
    """The components that a library file describes. A workflow stands for its steps."""
    name = file.system.text("`system`").strip()
    path = posixpath.normpath(name.replace("\\", "/"))
    everything = list(inventory.components())
    found = (
        [component for system, component in everything if name == system.id]
        or [component for _, component in everything if path == component.file]
        or [component for system, component in everything if name.casefold() == system.name.casefold()]
    )
    if not found:
        known = [choice for system, component in everything for choice in (system.name, component.file)]
        close = get_close_matches(name[:200], known, n=1)
        raise file.system.error(
            f"no system matches {name[:200]!r}. {f'Did you mean {close[0]!r}? ' if close else ''}Give a name or file "
            "that `pullbench scan` lists, or delete this file if the system is gone."
        )
    found = _with_steps(found, inventory)
    if file.component:
        wanted, titles = file.component.text("`component`").strip(), sorted({each.title for each in found})
        named = [each for each in found if wanted in (each.id, each.name, each.symbol, each.title)]
        if not named:
            raise file.component.error(f"{name} has no component {wanted[:200]!r}. It has: {', '.join(titles[:20])}.")
        found = _with_steps(named, inventory)
    if not (prompted := [component for component in found if component.variants]):
        raise file.system.error(f"{name} sends no prompt of its own. Name the file that calls the model.")
    return prompted


def _with_steps(components: list[Component], inventory: Inventory) -> list[Component]:
    by_id = {component.id: component for _, component in inventory.components()}
    found = {component.id: component for component in components}
    waiting = list(components)
    while waiting:
        if (component := waiting.pop()).kind == "workflow":
            steps = {link: by_id[link] for link in component.links if link in by_id and link not in found}
            found |= steps
            waiting += steps.values()
    return list(found.values())


def _suite(files: list[LibraryFile], lenient: bool) -> Suite:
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
        cases[case.id] = replace(case, rules=context[0], purpose=context[1])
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
