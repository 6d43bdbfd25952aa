"""One way that the code could go, and the frames in which it is evaluated."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from scanner.imports import Imports
from scanner.project import Project, Source
from scanner.resolver.values import Abandoned, Foreign, Lazy, Opaque, Spot, Value, Where
from scanner.syntax import ir

FUEL = 40_000  # steps of evaluation in one world
MAX_DEPTH = 400
_BRIEF = 120

T = TypeVar("T")


@dataclass
class Context:
    """What all worlds share while one file's components are read."""

    project: Project
    imports: Imports
    compute: "Callable[[Foreign, Frame], Value | None]"  # the result of a library's function, if we know it
    recognise: "Callable[[Opaque, Frame], Foreign | None]"  # a library's object, where only its use gives it away
    fuel: int
    depth: int = 0  # shared, because looking for callers evaluates in one world from inside another
    slow: Counter[Spot] = field(default_factory=Counter)  # how often each condition was abandoned
    memo: dict[Hashable, Any] = field(default_factory=dict)


class Choice(NamedTuple):
    picked: int
    labels: tuple[str, ...]  # one for each way; none if the others are not to be explored
    in_setup: bool = False  # met while working out the client, model or parameters, and not the wording
    files: tuple[str, ...] = ()  # where each way leads, if it is a caller; otherwise the one file of the branch
    is_caller: bool = False


class Sample(NamedTuple):
    """A literal that only stands in for a run-time value."""

    name: str
    is_fallback: bool  # `name or "there"`, as against an example question in a script


@dataclass
class World:
    context: Context
    picks: Mapping[Hashable, int] = field(default_factory=dict)
    doubting: bool = False  # also try the arms that the defaults rule out
    choices: dict[Hashable, Choice] = field(default_factory=dict)
    assumed: dict[str, object] = field(default_factory=dict)  # what run-time subjects equal in this world
    outcomes: dict[str, bool] = field(default_factory=dict)  # of the conditions that the source leaves open
    samples: dict[Spot, Sample] = field(default_factory=dict)
    dumped: dict[Spot, Lazy] = field(default_factory=dict)  # what each call of json.dumps was given
    defaults: set[Spot] = field(default_factory=set)  # literals that run time can override
    excluded: set[Spot] = field(default_factory=set)  # literals that a guard on the way to the call turns away
    looked_up: set[Spot] = field(default_factory=set)  # entries of a table that a run-time key chooses from
    ruled_out: bool = False  # some guard on the way to the call is false
    frames: dict[tuple[str, int], "Frame"] = field(default_factory=dict)
    settled_tests: int = 0
    exploring: bool = True
    in_setup: bool = False
    fruitless: bool = False  # set by whoever evaluates in it, if it gave nothing new
    fuel: int = FUEL
    give_up_at: int | None = None

    def choose(self, key: Hashable, labels: tuple[str, ...], *files: str, is_caller: bool = False) -> int:
        """Pick one of several ways. The same key gets the same pick throughout a world."""
        if key not in self.choices:
            picked = min(self.picks.get(key, 0), len(labels) - 1)
            self.choices[key] = Choice(picked, labels if self.exploring else (), self.in_setup, files, is_caller)
        return min(self.choices[key].picked, len(labels) - 1)

    def spend(self, steps: int = 1) -> bool:
        self.fuel -= steps
        self.context.fuel -= steps
        if self.give_up_at is not None and self.fuel < self.give_up_at:
            raise Abandoned
        return self.fuel >= 0 and self.context.fuel >= 0

    def briefly(self, compute: Callable[[], T]) -> T | None:
        """None if it takes many steps. Configuration is quick to work out; what is not is the application's logic."""
        if self.give_up_at is not None:
            return compute()
        self.give_up_at, depth, known = self.fuel - _BRIEF, self.context.depth, len(self.choices)
        try:
            return compute()
        except Abandoned:
            self.context.depth = depth
            for key in list(self.choices)[known:]:
                if isinstance(key, str):  # a branch met on the way, which is of no further interest
                    self.choices[key] = Choice(self.choices[key].picked, ())
            return None
        finally:
            self.give_up_at = None

    @contextmanager
    def setup(self) -> Iterator[None]:
        before, self.in_setup = self.in_setup, True
        yield
        self.in_setup = before

    @contextmanager
    def first_way_only(self) -> Iterator[None]:
        """For side questions: look for no callers and explore no other arms."""
        before, self.exploring = self.exploring, False
        yield
        self.exploring = before

    def frame(self, source: Source, scope: ir.Scope) -> "Frame":
        """The frame of a scope that we are looking at from the inside, without having come through a call."""
        key = source.path, id(scope)
        if key not in self.frames:
            outer = None if scope.parent is None else self.frame(source, source.module.scopes[scope.parent])
            self.frames[key] = Frame(self, source, scope, outer)
        return self.frames[key]


class Binding(NamedTuple):
    """What a call gives a function."""

    params: Mapping[str, Lazy]
    receiver: Value | None


class Iteration(NamedTuple):
    item: Lazy
    name: str  # the variable that is being followed through the loop
    carried: Lazy | None  # its value after the previous round


class Frame(Struct, eq=False):
    world: World
    source: Source
    scope: ir.Scope
    outer: "Frame | None"
    binding: Binding | None = None  # None until a caller has been looked for
    stack: tuple[int, ...] = ()  # the scopes that were called to get here
    iterations: Mapping[int, Iteration] = {}  # by where the loop starts
    memo: dict[Hashable, Lazy] = {}

    def where(self, node: ir.Node | ir.Scope) -> Where:
        return Where(self.source, node.start, node.end)

    def choose(self, key: Hashable, labels: tuple[str, ...]) -> int:
        return self.world.choose(key, labels, self.source.path)

    def scope_at(self, index: int) -> ir.Scope:
        return self.source.module.scopes[index]
