"""Groups components into systems by their links."""

from msgspec.structs import replace

from scanner.ids import NewIds
from scanner.inventory import Component, System
from scanner.names import distinctly_named, system_name
from scanner.reading.sites import Found


def group(found: list[Found]) -> tuple[System, ...]:
    components = _linked(found)
    leader = {component.id: component.id for component in components}

    def find(member: str) -> str:
        while leader[member] != member:
            leader[member] = leader[leader[member]]
            member = leader[member]
        return member

    for component in components:
        for other in component.links:
            leader[find(other)] = find(component.id)
    groups: dict[str, list[Component]] = {}
    for component in components:
        groups.setdefault(find(component.id), []).append(component)
    return distinctly_named(system_of(members) for members in groups.values())


def _linked(found: list[Found]) -> list[Component]:
    ids = NewIds()
    by_spot = {
        (each.component.file, each.at): replace(each.component, id=ids.for_component(each.component)) for each in found
    }
    components = []
    for each in found:
        component = by_spot[each.component.file, each.at]
        targets = [by_spot[spot] for spot in each.links if spot in by_spot and by_spot[spot] is not component]
        # A tool that happens to call a model is not thereby part of the agent.
        links = [target.id for target in targets if component.kind == "workflow" or target.kind != "call"]
        components.append(replace(component, links=tuple(sorted(links))))
    return components


def entry_point(members: list[Component]) -> Component:
    """The one that nothing else leads to, and that leads to most."""
    targets = {link for member in members for link in member.links}
    return min(members, key=lambda member: (member.id in targets, member.kind != "workflow", -len(member.links)))


def system_of(members: list[Component]) -> System:
    entry = entry_point(members)
    ordered = entry, *(each for each in members if each is not entry)
    return System(NewIds().for_system(entry), system_name(ordered), ordered)
