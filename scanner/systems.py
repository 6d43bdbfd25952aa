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
    return System(short_id("system", entry.id), _name(entry), (entry, *(each for each in members if each is not entry)))


def _name(entry: Component) -> str:
    if entry.name:
        return readable(entry.name) if " " not in entry.name else entry.name
    symbols = entry.symbol.split(".")
    # A call's variable holds the answer; the function around it says what the call is for.
    symbols = [*symbols[-2::-1], symbols[-1]] if entry.kind == "call" else symbols[::-1]
    folders = entry.file.rpartition(".")[0].split("/")[::-1]
    if entry.kind == "call" and len(symbols) == 1:
        symbols, folders = folders[:1], symbols + folders[1:]
    telling = (name for name in (*symbols, *folders) if not _GENERIC.fullmatch(readable(name)))
    return readable(next(telling, folders[0]))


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
