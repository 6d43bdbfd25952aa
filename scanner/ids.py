"""Ids for what has none yet. They come from files and names alone, so two branches give one thing one id."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from scanner.inventory import Component


def short_id(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()[:12]


class NewIds:
    """Never gives an id twice, nor one that is taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._tried: Counter[tuple[str, ...]] = Counter()

    def for_component(self, component: Component) -> str:
        return self._first_free(component.file, component.symbol, component.kind, component.name or "")

    def for_system(self, entry: Component) -> str:
        return self._first_free("system", entry.id)

    def _first_free(self, *facts: str) -> str:
        while True:
            candidate = short_id(*facts, self._tried[facts])
            self._tried[facts] += 1
            if candidate not in self._taken:
                return candidate
