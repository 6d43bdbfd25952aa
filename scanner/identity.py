"""Carries ids over from an earlier inventory, so that a system stays itself while its code changes."""

from collections import Counter
from collections.abc import Callable, Hashable

from msgspec.structs import replace

from scanner.inventory import Component, Inventory, System
from scanner.prompts import display
from scanner.systems import short_id


def _wording(component: Component) -> tuple[str, ...]:
    return tuple(display(message.parts) for variant in component.variants for message in variant.messages)


# From the surest evidence to the weakest. A key pairs two components only if no other has it on either side.
_KEYS: tuple[Callable[[Component], Hashable], ...] = (
    lambda each: (each.file, each.symbol, each.name, _wording(each)),
    lambda each: (each.file, each.kind, _wording(each)),
    lambda each: (each.file, each.symbol, each.kind),
    lambda each: (each.kind, each.symbol, each.name, _wording(each)),
    lambda each: each.id,
)


def carry_over(previous: Inventory, systems: tuple[System, ...]) -> tuple[System, ...]:
    old = [component for _, component in previous.components()]
    new = [component for system in systems for component in system.components]
    ids: dict[str, str] = {}
    for key in _KEYS:
        before, after = Counter(map(key, old)), Counter(map(key, new))
        partners = {key(each): each.id for each in old if before[key(each)] == after[key(each)] == 1}
        ids |= {each.id: partners[key(each)] for each in new if key(each) in partners}
        old, new = [each for each in old if key(each) not in partners], [each for each in new if each.id not in ids]
    owners = {component.id: system.id for system, component in previous.components()}
    ids |= {each.id: short_id(each.id, len(owners)) if each.id in owners else each.id for each in new}
    taken: set[str] = set()
    carried = []
    for system in systems:
        members = tuple(
            replace(c, id=ids[c.id], links=tuple(sorted(ids[link] for link in c.links))) for c in system.components
        )
        votes = Counter(owners[each.id] for each in members if each.id in owners and owners[each.id] not in taken)
        fresh = short_id("system", members[0].id, *([len(owners)] if members[0].id in owners else []))
        system_id = votes.most_common(1)[0][0] if votes else fresh
        taken.add(system_id)
        carried.append(System(system_id, system.name, members))
    return tuple(carried)
