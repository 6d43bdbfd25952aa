"""Carries ids over from an earlier inventory, so that a system stays itself while its code changes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from scanner.grouping import grouped
from scanner.ids import NewIds
from scanner.inventory import Hint, Inventory, System
from scanner.matching import match

MOST_UNSEEN = 500


def carry_over(previous: Inventory, systems: Sequence[System]) -> tuple[System, ...]:
    """The systems of a new scan, with the ids that they and their components had before."""
    present = {each.id: each for _, each in previous.components()}
    # A system that another took in lists components that are still present.
    unseen = {each.id: each for system in previous.unseen[::-1] for each in system.components if each.id not in present}
    found = sorted((each for system in systems for each in system.components), key=lambda each: (each.file, each.line))
    sure, likely = match(list(present.values()), list(unseen.values()), found)
    new_ids = NewIds([*present, *unseen])
    ids = {each.id: sure.get(each.id) or new_ids.for_component(each) for each in found}
    carried = _with_system_ids(previous, [_with_component_ids(system, ids) for system in systems])
    return _with_resemblances(previous, carried, {ids[new]: old for new, old in likely.items()})


def _with_system_ids(previous: Inventory, systems: Sequence[System]) -> tuple[System, ...]:
    """A system follows its components, which have their lasting ids by now."""
    homes = {each.id: number for number, system in enumerate(systems) for each in system.components}
    claims = _claims(previous, systems, homes)
    continued = {rivals[0].id for rivals in claims.values()}
    known = {system.id for system in _everything(previous)}
    gone, owners, new_ids = known - continued, _owners(previous.systems), NewIds(known)
    present = {system.id for system in previous.systems}
    kept = []
    for number, system in enumerate(systems):
        if number in claims:
            earlier, *losers = claims[number]
            system_id = earlier.id
            hints = [hint for hint in earlier.hints if hint.system in gone]
            hints += [Hint("absorbed", each.id, each.name) for each in losers if each.id in present]
        else:
            system_id = new_ids.for_system(system.components[0])
            sources = (owners[each.id] for each in system.components if each.id in owners)
            hints = [Hint("split_from", each.id, each.name) for each in sources]
        kept.append(replace(system, id=system_id, hints=tuple(dict.fromkeys(hints))))
    return tuple(kept)


def not_seen(previous: Inventory, systems: Iterable[System]) -> tuple[System, ...]:
    """The earlier systems that none of these continues, the most recently seen first."""
    present = {system.id for system in systems}
    return tuple(system for system in _everything(previous) if system.id not in present)[:MOST_UNSEEN]


def _everything(inventory: Inventory) -> tuple[System, ...]:
    return *inventory.systems, *inventory.unseen


def _owners(systems: Sequence[System]) -> dict[str, System]:
    """The first system to list each component."""
    return {each.id: system for system in systems[::-1] for each in system.components}


def _with_component_ids(system: System, ids: dict[str, str]) -> System:
    members = (replace(c, id=ids[c.id], links=tuple(sorted(ids[link] for link in c.links))) for c in system.components)
    return replace(system, components=tuple(members))


def _claims(previous: Inventory, systems: Sequence[System], homes: dict[str, int]) -> dict[int, list[System]]:
    """For each new system's position, the earlier systems that live on in it. The first gives it its id."""
    taken_in = set(_owners(previous.unseen))
    claims = []
    for is_unseen, side in enumerate((previous.systems, previous.unseen)):
        for earlier in side:
            home = _heir(earlier, homes, set() if is_unseen else taken_in)
            if home is not None:
                members = [each.id for each in earlier.components if homes.get(each.id) == home]
                # The largest part, then one that was present, then the one that leads the whole.
                rank = -len(members), is_unseen, systems[home].components[0].id not in members
                claims.append((rank, home, earlier))
    by_home = grouped(sorted(claims, key=lambda claim: claim[0]), lambda claim: claim[1])
    return {home: [earlier for _, _, earlier in rivals] for home, rivals in by_home.items()}


def _heir(system: System, homes: dict[str, int], taken_in: set[str]) -> int | None:
    """Where most of it went, if that part has its entry point or half of its members.

    Members that it took in from another system count last, so that undoing a merge gives both their ids back.
    """
    members = [each.id for each in system.components]
    own = [member for member in members if member not in taken_in]
    for voters in (own, members):
        votes = Counter(homes[member] for member in voters if member in homes)
        for home, count in votes.most_common():  # a tie goes to the entry point, which is listed first
            if 2 * count >= len(voters) or homes.get(members[0]) == home:
                return home
    return None


def _with_resemblances(previous: Inventory, systems: tuple[System, ...], likely: dict[str, str]) -> tuple[System, ...]:
    owners = _owners(_everything(previous))
    known = {system.id for system in _everything(previous)}
    gone = known - {system.id for system in systems}
    hinted = []
    for system in systems:
        resembled = (owners[likely[each.id]] for each in system.components if each.id in likely)
        best = next((each for each in resembled if each.id in gone), None)
        is_unexplained = system.id not in known and not system.hints
        hints = (Hint("resembles", best.id, best.name),) if best and is_unexplained else system.hints
        hinted.append(replace(system, hints=hints))
    return tuple(hinted)
