"""Reduces what all the worlds gave to the requests that really differ, and labels each."""

from collections import Counter, defaultdict

import msgspec
from msgspec.structs import replace

from scanner.inventory import Variant
from scanner.prompts import Fragment, Hole, Message, Part
from scanner.reading.digests import digest

_MOST_WAYS = 3  # in a label


def _wording_key(variant: Variant) -> bytes:
    def essence(part: Part) -> object:
        return (
            (part.file, part.start, part.text) if isinstance(part, Fragment) else isinstance(part, Hole) and part.name
        )

    return msgspec.msgpack.encode(
        [(m.role, [essence(part) for part in m.parts if m.role != "conversation"]) for m in variant.messages]
    )


def request_key(variant: Variant) -> bytes:
    """The same for variants that differ only in what lies behind their holes and unknowns."""
    rest = replace(variant, messages=(), places={}, limitations=(), unknowns={})
    return _wording_key(variant) + msgspec.json.encode([rest, sorted(variant.unknowns)])


def distinct(found: list[tuple[Variant, list[str]]], *, by_merit: bool) -> tuple[Variant, ...]:
    """Takes each variant with the ways that led to it. `by_merit` puts the best known first."""
    alike = defaultdict(list)
    for variant, ways in found:
        alike[request_key(variant)].append((variant, ways))
    merged = [(_merged([variant for variant, _ in group]), group[0][1]) for group in alike.values()]
    # One that is another with less known, as where a caller leaves the model open, adds nothing to bench.
    gaps = defaultdict(list)
    for variant, _ in merged:
        gaps[_wording_key(variant)].append(set(variant.unknowns))
    kept = [each for each in merged if not any(gap < set(each[0].unknowns) for gap in gaps[_wording_key(each[0])])]
    if by_merit:
        kept.sort(key=lambda each: ("prompt" not in each[0].places, each[0].model is None))
    return _labelled(kept)


def _merged(alike: list[Variant]) -> Variant:
    """The first, with fingerprints that cover them all."""

    def combined(parts: tuple[Part, ...]) -> Part:
        first = parts[0]
        if isinstance(first, Fragment):
            return first
        sources = sorted({part.source for part in parts if not isinstance(part, Fragment)} - {""})
        return replace(first, source=sources[0] if len(sources) == 1 else digest(sources))

    messages = tuple(
        Message(each[0].role, tuple(map(combined, zip(*(message.parts for message in each), strict=True))))
        for each in zip(*(variant.messages for variant in alike), strict=True)
    )
    unknowns = {what: combined(tuple(variant.unknowns[what] for variant in alike)) for what in alike[0].unknowns}
    return replace(alike[0], messages=messages, unknowns=unknowns)


def _labelled(found: list[tuple[Variant, list[str]]]) -> tuple[Variant, ...]:
    shared = set.intersection(*(set(ways) for _, ways in found)) if found else set()
    used: Counter[str] = Counter()
    labelled = []
    for variant, ways in found:
        telling = [way for way in ways if way not in shared]
        label = ", ".join(telling if len(telling) <= _MOST_WAYS else [telling[0], *telling[1 - _MOST_WAYS :]])
        used[label] += 1
        labelled.append(replace(variant, label=label if used[label] == 1 else f"{label} ({used[label]})".strip()))
    return tuple(labelled)
