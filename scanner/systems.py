"""Groups components into systems by their links, and names each."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from scanner.inventory import Component, System
from scanner.reading.sites import Found

# Names that say what kind of thing it is, and nothing about this one.
_GENERIC = re.compile(
    "|agents?|ai|answer|api|app|backend|(graph |workflow )?builder|chain|(chat )?completion|client|compiled|core|crew"
    "|data|flow|frontend|graph|handler|index|init|lib|llm|main|mastra|model|object|output|page|post|get|res|resp"
    "|response|results?|root|routes?|run|server|services|src|stream|text|utils|workflows?|constructor|call|execute",
    re.IGNORECASE,
)


def short_id(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()[:12]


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
    seen: Counter[tuple[str, ...]] = Counter()
    by_spot = {}
    for each in found:
        component = each.component
        key = component.file, component.symbol, component.kind, component.name or ""
        by_spot[component.file, each.at] = replace(component, id=short_id(*key, seen[key]))
        seen[key] += 1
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
    return System(
        short_id("system", entry.id), _name(entry, members), (entry, *(each for each in members if each is not entry))
    )


def _name(entry: Component, members: list[Component]) -> str:
    """The declared name or else the nearest telling one: a variable, function, class, file or folder."""
    if entry.name:
        return entry.name if " " in entry.name else readable(entry.name) or entry.name
    path = entry.file.rpartition(".")[0].split("/")[::-1]
    if own := _telling(*entry.symbol.split(".")[::-1], *path):
        return own
    others = (_telling(each.name or "", *each.symbol.split(".")[::-1]) for each in members)
    return (
        f"{next(filter(None, others), '')} {entry.kind}".strip().capitalize() if len(members) > 1 else readable(path[0])
    )


def _telling(*names: str) -> str:
    return next((readable(name) for name in names if not _GENERIC.fullmatch(readable(name))), "")


def readable(identifier: str) -> str:
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+", identifier)
    phrase = " ".join(word if word.isupper() and len(word) > 1 else word.lower() for word in words)
    return phrase[:1].upper() + phrase[1:]


def distinctly_named(systems: Iterable[System]) -> tuple[System, ...]:
    """Tell systems of one name apart by their files and, failing that, by a number."""
    listed = list(systems)
    files: dict[str, set[str]] = {}
    for system in listed:
        files.setdefault(system.name, set()).add(system.components[0].file)
    used: Counter[str] = Counter()
    named = []
    for system in listed:
        name = system.name + (f" ({system.components[0].file})" if len(files[system.name]) > 1 else "")
        used[name] += 1
        named.append(replace(system, name=name if used[name] == 1 else f"{name} {used[name]}"))
    return tuple(named)
