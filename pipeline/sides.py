"""Decides whose overrides count in a pull request, and lists those that it changes.

Each side is read with its own library, so a supplied model that is swapped is benched like one swapped in the code.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from pipeline.changes import fingerprint
from pipeline.report import Action, LibraryChange
from pipeline.supply import fill
from pipeline.survey import Survey
from scanner.inventory import Component, Inventory


@dataclass(frozen=True)
class Sides:
    base: Inventory
    head: Inventory
    ignored: frozenset[str]  # the ids of the components that were left out of both
    changes: tuple[LibraryChange, ...]
    notes: tuple[str, ...]
    ignored_changed: bool
    unread: frozenset[str]  # source files that the head's library names and its scan had to leave out


def sides_of(base: Survey, head: Survey) -> Sides:
    """Raises InputError for what is wrong in the head's library. The base's may be wrong: this change may mend it."""
    if head.errors:
        raise head.errors[0]
    notes = list(_unused(base, head))
    before, after = (_components(side) for side in (base, head))
    # A change cannot excuse itself: a prompt that the base knows is ignored only if the base ignores it too.
    ignored = frozenset(each for each in head.ignored if each in base.ignored or each not in before)
    if early := [after[each].title for each in head.ignored if each not in ignored]:
        notes.append(f"`ignore` takes effect for {_listed(early)} once it is on the target branch.")
    changed = [after[each].title for each in after if each in ignored and _differs(before.get(each), after[each])]
    if changed:
        notes.append(f"Changed, and not benched because the library ignores it: {_listed(changed)}.")
    if head.scanned.skipped:
        notes.append(f"Not read, so a prompt sent from there is not checked: {_listed(list(head.scanned.skipped))}.")
    # What the head's scan had to leave out was not removed. It is reported as a file that was not read.
    gone = {
        c.id for c in before.values() if c.id not in after and (c.id in base.ignored or c.file in head.scanned.skipped)
    }
    old = _completed(base.inventory(without=ignored | gone), head)
    changes = {*_supply_changes(base, head), *_ignore_changes(base, head), *_group_changes(base, head)}
    return Sides(
        old, head.inventory(without=ignored), ignored, tuple(sorted(changes)), tuple(notes), bool(changed), head.unread
    )


def _components(survey: Survey) -> dict[str, Component]:
    return {component.id: component for system in survey.systems for component in system.components}


def _listed(titles: list[str]) -> str:
    return ", ".join(titles[:5]) + (f" and {len(titles) - 5} more" if len(titles) > 5 else "")


def _differs(old: Component | None, new: Component) -> bool:
    return not old or (old.links, set(map(fingerprint, old.variants))) != (
        new.links,
        set(map(fingerprint, new.variants)),
    )


def _unused(base: Survey, head: Survey) -> Iterator[str]:
    """A value that the base's library has too was overtaken by the code, which is no mistake of this change."""
    files = {file.path: file for each in base.files.values() for file in each}
    for key, supply, reason in head.unused:
        if not any(file.overrides.supplies.get(key) == supply for file in files.values()):
            raise supply.node.error(reason)
        yield f"Not used: {supply.node.error(reason)}"


def _completed(base: Inventory, head: Survey) -> Inventory:
    """Lends the head's values to a base that cannot run without them, so that adding them gets a change benched."""

    def completed(component: Component) -> Component:
        supplies = head.supplied.get(component.id, {})
        return replace(component, variants=tuple(v if v.eligible else fill(v, supplies)[0] for v in component.variants))

    systems = (replace(system, components=tuple(map(completed, system.components))) for system in base.systems)
    return replace(base, systems=tuple(systems))


def _supply_changes(base: Survey, head: Survey) -> Iterator[LibraryChange]:
    for component_id in _components(head):
        before, after = base.supplied.get(component_id, {}), head.supplied.get(component_id, {})
        for key, supply in (before | after).items():
            if before.get(key) != after.get(key):
                name = supply.value if key.kind in ("model", "provider") else key.name
                action: Action = "added" if key not in before else "changed" if key in after else "removed"
                yield LibraryChange(action, key.kind, name, supply.node.file)


def _ignore_changes(base: Survey, head: Survey) -> Iterator[LibraryChange]:
    for each in _components(head).values():
        name = f"{each.title} ({each.file}:{each.line})"
        if each.variants and each.id in head.ignored and each.id not in base.ignored:
            yield LibraryChange("added", "ignore", name, head.ignored[each.id])
        elif each.variants and each.id in base.ignored and each.id not in head.ignored:
            yield LibraryChange("removed", "ignore", name, base.ignored[each.id])


def _group_changes(base: Survey, head: Survey) -> Iterator[LibraryChange]:
    before, after = _groupings(base), _groupings(head)
    yield from (LibraryChange("added", "grouping", each, after[each]) for each in after.keys() - before.keys())
    yield from (LibraryChange("removed", "grouping", each, before[each]) for each in before.keys() - after.keys())


def _groupings(survey: Survey) -> dict[str, str]:
    """Each rename, merge and split in words, with the file that asks for it."""
    found: dict[str, str] = {}
    for file in {file.path: file for each in survey.files.values() for file in each}.values():
        asked, subject = file.overrides, (file.component or file.system).value
        words = [f"{subject} with {node.value}" for node in asked.merge] + [f"{subject} apart"] * bool(asked.split)
        found |= dict.fromkeys([*words, f"{subject} as {asked.name.value}"] if asked.name else words, file.path)
    return found
