"""The search over the ways that code can go."""

import heapq
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scanner.resolver.world import Choice, Context, World

_PATIENCE = 2  # after so many fruitless turns in a row, a path has wandered into the application's own logic
_ALLOWANCE = 5_000  # steps for worlds that give nothing new
_REWARD = 1_000  # what each of the others adds to that
_CHEAP = 250  # a fruitless world of fewer steps, such as one arm of a long `elif`, tries no patience
_MOST_WORLDS = 300
_MOST_SETUPS = 8
_WORDING, _SETUP_CALLER, _SETUP = range(3)


class _Way(NamedTuple):
    priority: int
    order: tuple[int, int]
    picks: dict[Hashable, int]
    patience: int
    file: str


@dataclass
class Search:
    """Yields a world for each way that an evaluated world did not take: every arm, though not every combination.

    Evaluate in each world before asking for the next, since that is how further ways are discovered. Ways that can
    change the wording come first.
    """

    context: Context
    start: World
    setup_only: bool = False
    _pending: list[_Way] = field(default_factory=list)
    _seen: set[Hashable] = field(default_factory=set)

    def __iter__(self) -> Iterator[World]:
        self._expand(self.start, _PATIENCE)
        floor, setups = self.context.fuel - _ALLOWANCE, 0
        for _ in range(_MOST_SETUPS if self.setup_only else _MOST_WORLDS):
            if not self._pending or self.context.fuel <= max(floor, 0):
                return
            setups += self._pending[0].priority != _WORDING
            if setups > _MOST_SETUPS and self._pending[0].priority == _SETUP:
                return
            way = heapq.heappop(self._pending)
            world = World(self.context, way.picks, self.start.doubting)
            if world.doubting:
                world.excluded |= self.start.excluded
            before = self.context.fuel
            yield world
            cost = before - self.context.fuel
            floor -= 0 if world.fruitless else _REWARD + cost
            self._expand(world, way.patience - (cost > _CHEAP) if world.fruitless else _PATIENCE)

    def _expand(self, world: World, patience: int) -> None:
        before: dict[Hashable, int] = {}
        is_first_caller = True
        for key, choice in world.choices.items():
            priority = _WORDING if is_first_caller and choice.is_caller else _priority(choice)
            is_first_caller &= not choice.is_caller
            if key not in self._seen and choice.labels and patience and (choice.in_setup or not self.setup_only):
                self._seen.add(key)
                # The later picks are kept too, where they still apply, so that one thing changes at a time.
                for other in range(len(choice.labels)):
                    if other != choice.picked:
                        file = choice.files[other if choice.is_caller else 0]
                        picks = {**world.picks, **before, key: other}
                        heapq.heappush(self._pending, _Way(priority, (len(self._seen), other), picks, patience, file))
            before[key] = choice.picked

    @property
    def unexplored_files(self) -> set[str]:
        """Where the ways that were left lead."""
        return {way.file for way in self._pending if way.priority != _SETUP_CALLER}

    @property
    def missed_wording(self) -> bool:
        return any(way.priority == _WORDING for way in self._pending)


def _priority(choice: Choice) -> int:
    return _WORDING if not choice.in_setup else _SETUP_CALLER if choice.is_caller else _SETUP
