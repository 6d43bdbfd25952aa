"""Where unpaired components stand among the paired ones, as a diff's hunks stand among unchanged lines."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from scanner.evidence import Evidence, Pairs
from scanner.grouping import grouped

_Key = TypeVar("_Key", bound=Hashable)


class Gap(NamedTuple):
    """What stood, and what now stands, in one function between the same two neighbours."""

    old: list[Evidence]
    new: list[Evidence]


def gaps(old: list[Evidence], new: list[Evidence], pairs: Pairs) -> list[Gap]:
    """Both lists are in source order. A file or function is followed if its paired components moved as one."""
    files = _moves(old, new, pairs, lambda each: each.component.file)
    scopes = _moves(old, new, pairs, lambda each: (each.component.file, each.component.symbol))

    def former_place(each: Evidence) -> tuple[str, ...]:
        file, symbol, *rest = each.place
        return *scopes.get((file, symbol), (files.get(file, file), symbol)), *rest

    partners = {then: now for now, then in pairs.items()}
    before = grouped(old, lambda each: each.place)
    found = []
    for place, after in grouped(new, former_place).items():
        stayed = [
            each for each in before.get(place, ()) if each not in partners or former_place(partners[each]) == place
        ]
        then = _runs([(each, each in partners) for each in stayed])
        now = _runs([(pairs.get(each, each), each in pairs) for each in after])
        found += [Gap(then[between], now[between]) for between in now if between in then]
    return found


def _moves(old: list[Evidence], new: list[Evidence], pairs: Pairs, key: Callable[[Evidence], _Key]) -> dict[_Key, _Key]:
    """From each key that has appeared to the one that it replaces."""
    before, after = set(map(key, old)), set(map(key, new))
    steps = {(key(now), key(then)) for now, then in pairs.items() if key(then) in before}
    origins, destinations = grouped(steps, lambda step: step[0]), grouped(steps, lambda step: step[1])
    return {
        now: then
        for now, then in steps
        if now not in before and then not in after and len(origins[now]) == len(destinations[then]) == 1
    }


def _runs(row: list[tuple[Evidence, bool]]) -> dict[tuple[Evidence | None, Evidence | None], list[Evidence]]:
    """The unpaired ones, by the paired ones above and below them."""
    runs = {}
    above: Evidence | None = None
    run: list[Evidence] = []
    for each, is_paired in [*row, (None, True)]:
        if each and not is_paired:
            run.append(each)
            continue
        if run:
            runs[above, each] = run
        above, run = each, []
    return runs
