"""Pairs the components of a scan with those of an earlier one. What is not clearly the same stays unpaired."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from scanner.evidence import Evidence, Pairs, Traits, closeness, overlap
from scanner.grouping import grouped
from scanner.inventory import Component
from scanner.positions import Gap, gaps

_MARGIN = 0.4  # of closeness, by which a partner must beat every rival
_WORTH_A_HINT = 2.5  # closeness: the same file will do
# The overlap of wording that is enough by itself.
_ALIKE_IN_ONE_FILE = 0.4
_ALIKE_ANYWHERE = 0.6
# These three keep the work linear.
_MOST_HOLDERS = 12  # a clue that more components share suggests none of them
_MOST_CANDIDATES = 8
_MOST_ROUNDS = 6


class Matches(NamedTuple):
    """Both go from the id of a new component to the id of an old one."""

    sure: dict[str, str]
    likely: dict[str, str]


class _Candidate(NamedTuple):
    old: Evidence
    new: Evidence
    score: float
    sure: bool


def match(present: Sequence[Component], unseen: Sequence[Component], found: Sequence[Component]) -> Matches:
    """`present` were in the earlier scan, and `unseen` had vanished before it."""
    live, gone, new = (_in_source_order(side) for side in (present, unseen, found))
    pairs: Pairs = {}
    # An exact return from the unseen outranks a resemblance to something present, but not its very place.
    _pair_unchanged(live, new, pairs)
    pairs |= _sole_occupants(gaps(live, new, pairs))
    _pair_unchanged(gone, new, pairs)
    likely = _pair_changed(live, new, pairs, returning=False)
    likely = _pair_changed(gone, new, pairs, returning=True) | likely
    return Matches(_ids(pairs), _ids({each: old for each, old in likely.items() if each not in pairs}))


def _in_source_order(components: Sequence[Component]) -> list[Evidence]:
    return [Evidence(each) for each in sorted(components, key=lambda each: (each.file, each.line))]


def _ids(pairs: Pairs) -> dict[str, str]:
    return {new.component.id: old.component.id for new, old in pairs.items()}


def _pair_unchanged(old: list[Evidence], new: list[Evidence], pairs: Pairs) -> None:
    """The same request from the same place. Identical twins keep their positions, or else their order."""
    taken = set(pairs.values())
    before = grouped((each for each in old if each not in taken), lambda each: each.place)
    for place, after in grouped((each for each in new if each not in pairs), lambda each: each.place).items():
        earlier = before.get(place, [])
        if len(earlier) == len(after):
            still = {now: then for now, then in zip(after, earlier, strict=True) if now.request == then.request}
            pairs |= still
            taken.update(still.values())
        twins = grouped((each for each in earlier if each not in taken), lambda each: each.request)
        for request, same in grouped((each for each in after if each not in pairs), lambda e: e.request).items():
            pairs.update(zip(same, twins.get(request, ()), strict=False))


def _pair_changed(old: list[Evidence], new: list[Evidence], pairs: Pairs, *, returning: bool) -> Pairs:
    """Each round learns from the pairs so far. Returns the likely predecessors of what is left."""
    for rounds_left in range(_MOST_ROUNDS, -1, -1):
        if len(pairs) == len(new) or set(pairs.values()).issuperset(old):
            break
        pairs |= _sole_occupants(gaps(old, new, pairs))
        open_gaps = gaps(old, new, pairs)
        candidates = list(_Judge(old, new, pairs, open_gaps, returning).candidates())
        found = _clear_winners(candidates) or _in_order(open_gaps)
        if not found or not rounds_left:
            worthy = (each for each in candidates if each.sure or (_is_likely(each) and not returning))
            return {each.new: each.old for each in sorted(worthy, key=lambda each: (each.sure, each.score))}
        pairs |= found
    return {}


def _is_likely(candidate: _Candidate) -> bool:
    alike = overlap(candidate.old.phrases, candidate.new.phrases)
    return candidate.score >= _WORTH_A_HINT or alike >= _ALIKE_IN_ONE_FILE


def _sole_occupants(found: list[Gap]) -> Pairs:
    return _in_order([gap for gap in found if len(gap.old) == 1])


def _in_order(found: list[Gap]) -> Pairs:
    even = (gap for gap in found if len(gap.old) == len(gap.new))
    return {new: old for gap in even for new, old in zip(gap.new, gap.old, strict=True)}


def _clear_winners(candidates: list[_Candidate]) -> Pairs:
    """The pairs in which each is the other's best by a margin."""
    ranked = sorted((each for each in candidates if each.sure), key=lambda each: -each.score)
    contests = chain(grouped(ranked, lambda each: each.old).values(), grouped(ranked, lambda each: each.new).values())
    wins = Counter(best for best, *rest in contests if not rest or best.score - rest[0].score >= _MARGIN)
    return {each.new: each.old for each, count in wins.items() if count == 2}


class _Judge:
    """Weighs the components that are left against each other, in the light of the pairs so far."""

    def __init__(self, old: list[Evidence], new: list[Evidence], pairs: Pairs, found: list[Gap], returning: bool):
        taken = set(pairs.values())
        self.gap = {each: number for number, gap in enumerate(found) for each in (*gap.old, *gap.new)}
        self.old = self._less_twins(each for each in old if each not in taken)
        self.new = self._less_twins(each for each in new if each not in pairs)
        ids = _ids(pairs)
        kept = set(ids.values())
        self.links = {each: frozenset(kept.intersection(each.component.links)) for each in self.old}
        self.links |= {each: frozenset(ids[link] for link in each.component.links if link in ids) for each in self.new}
        # What a component shares with others that are accounted for, such as a preamble, says nothing about it.
        self.common: Traits = frozenset()
        if self.old and self.new:
            self.common = frozenset(trait for each in taken for trait in chain(each.phrases, each.abilities))
        # A name may be used again for something else, long after its first bearer has gone.
        self.unique = set() if returning else _unique_handles(old) & _unique_handles(new)

    def _less_twins(self, side: Iterable[Evidence]) -> list[Evidence]:
        """Identical calls in one function would tie for ever. The first goes ahead, and the rest follow it in order."""
        twins = grouped(side, lambda each: each if each in self.gap else (each.place, each.request))
        return [first for first, *_ in twins.values()]

    def candidates(self) -> Iterator[_Candidate]:
        holders: dict[Hashable, list[Evidence]] = {}
        for old in self.old:
            for clue in self._clues(old):
                holders.setdefault(clue, []).append(old)
        position = {old: number for number, old in enumerate(self.old)}
        for new in self.new if self.old else ():
            shared: Counter[Evidence] = Counter()
            for clue in self._clues(new):
                if len(sharing := holders.get(clue, ())) <= _MOST_HOLDERS:
                    # One name or place outweighs any number of words.
                    shared.update(dict.fromkeys(sharing, 1 if isinstance(clue, str) else 10_000))
            for _, _, old in sorted((-count, position[old], old) for old, count in shared.items())[:_MOST_CANDIDATES]:
                score = closeness(old, new, self.common) + 4 * overlap(self.links[old], self.links[new])
                yield _Candidate(old, new, score, self._is_sure(old, new))

    def _clues(self, each: Evidence) -> Iterator[Hashable]:
        file, symbol, _, name = each.place
        yield from chain(each.phrases, each.abilities, each.inputs, each.handles)
        yield from (("link", link) for link in self.links[each])
        yield from (("path", end, symbol, name) for end in each.path_ends)
        yield from (("file", file), ("request", each.request), ("request in", each.request, symbol))
        yield "request from", each.request, file
        if each.wording:
            yield "wording", each.wording
        if each in self.gap:
            yield "gap", self.gap[each]

    def _is_sure(self, old: Evidence, new: Evidence) -> bool:
        same_file = old.component.file == new.component.file
        same_symbol = old.component.symbol == new.component.symbol
        if self.unique & old.handles & new.handles or (old in self.gap and self.gap[old] == self.gap.get(new)):
            return True
        if old.wording and old.wording == new.wording:
            return True
        if old.component.kind != new.component.kind:
            return False
        if self.links[old] or self.links[new]:
            if overlap(self.links[old], self.links[new]) > 0.5 and (same_file or old.component.kind == "workflow"):
                return True
        elif old.request == new.request and (same_file or same_symbol):
            return True
        if same_file and old.abilities == new.abilities and old.abilities - self.common:
            return True
        # A copy has no wording of its own, and is known by all of it within its file.
        common = frozenset() if same_file and old.phrases <= self.common else self.common
        alike = overlap(old.phrases - common, new.phrases - common)
        return alike >= (_ALIKE_IN_ONE_FILE if same_file else _ALIKE_ANYWHERE)


def _unique_handles(side: list[Evidence]) -> set[tuple[str, ...]]:
    return {handle for handle, count in Counter(h for each in side for h in each.handles).items() if count == 1}
