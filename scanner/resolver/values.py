"""What expressions evaluate to. Containers hold `Lazy` values, which are worked out on first use.

A scan makes these by the million, so they are msgspec structs, which are built in C.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from scanner.inventory import Place
from scanner.project import Source
from scanner.prompts import Fragment
from scanner.syntax import ir

if TYPE_CHECKING:
    from scanner.resolver.world import Frame

MAX_ITEMS = 2_000

Spot = tuple[str, int]  # a file and a byte offset


class Where(Struct, frozen=True):
    source: Source
    start: int
    end: int

    @property
    def place(self) -> Place:
        return Place(self.source.path, self.source.line(self.start))

    @property
    def code(self) -> str:
        return " ".join(self.source.text(self.start, self.end).split())


class Abandoned(Exception):
    """Unwinds an evaluation that has outgrown `World.briefly`. What it left unfinished can be started again."""


class Lazy:
    """A value not yet worked out, with the name and place that the code gives it."""

    __slots__ = ("_compute", "_value", "name", "where")

    def __init__(self, compute: "Callable[[], Value]", name: str, where: Where) -> None:
        self._compute = compute
        self._value: Value | None = None
        self.name = name
        self.where = where

    def get(self) -> "Value":
        if self._value is None:
            self._value = Opaque(self.name, self.where)  # what a value that depends on itself sees
            try:
                self._value = self._compute()
            except Abandoned:
                self._value = None
                raise
        return self._value


def ready(value: "Value", where: Where, name: str = "") -> Lazy:
    return Lazy(lambda: value, name, where)


class Opaque(Struct, frozen=True):
    """A value that the source does not give: run-time data or, with a `reason`, something that we failed to read."""

    name: str
    where: Where
    reason: str = ""
    inputs: tuple[Lazy, ...] = ()  # what it was formatted from, which may include the repository's own text
    arguments: tuple[Lazy, ...] = ()  # what was passed to the call that returned it
    is_result: bool = False  # of calling something opaque
    usually_empty: bool = False  # an environment variable, or a parameter whose default is empty
    variable: str = ""  # the environment variable that holds it


class Slot(Struct, frozen=True):
    """Where an opaque value stands in a text."""

    name: str
    value: Opaque


class Text(Struct, frozen=True):
    parts: tuple[Fragment | Slot, ...]

    @property
    def static(self) -> str | None:
        texts = [part.text for part in self.parts if isinstance(part, Fragment)]
        return "".join(texts) if len(texts) == len(self.parts) else None


class Const(Struct, frozen=True):
    value: bool | int | float | None
    where: Where


class Many(Lazy):
    """Stands in a list for any number of items that only run time knows."""

    each: Lazy | None = None  # what every one of them looks like, where the code says


class Items(Struct, frozen=True):
    items: tuple[Lazy, ...]

    @property
    def complete(self) -> bool:
        return not any(isinstance(item, Many) for item in self.items)


class Record(Struct, frozen=True):
    entries: Mapping[str, Lazy]
    rest: Opaque | None = None  # there may be further keys


class Args(Struct, frozen=True):
    where: Where  # the callee's name
    positional: tuple[Lazy, ...] = ()
    named: Mapping[str, Lazy] = {}
    rest: Opaque | None = None  # there may be further arguments

    def get(self, position: int, name: str = "") -> Lazy | None:
        return self.positional[position] if position < len(self.positional) else self.named.get(name)

    def value(self, position: int, name: str = "") -> "Value":
        found = self.get(position, name)
        return found.get() if found else Const(None, self.where)

    def options(self) -> Record:
        """All that is passed by name: keywords in Python, and the keys of option objects in JavaScript."""
        entries, rest = dict(self.named), self.rest
        for arg in () if self.where.source.python else self.positional:
            if isinstance(value := arg.get(), Record):
                entries, rest = {**value.entries, **entries}, rest or value.rest
        return Record(entries, rest)


class Function(Struct, frozen=True):
    scope: ir.Scope
    outer: "Frame"
    receiver: "Value | None" = None
    undecorated: bool = False  # as its own decorators see it


class Class(Struct, frozen=True):
    scope: ir.Scope
    outer: "Frame"


class Instance(Struct, eq=False):
    of: Class
    args: Args | None  # None if we know only its type
    name: str
    assigned: Mapping[str, Lazy] = {}
    memo: dict[object, Any] = {}


class Namespace(Struct, frozen=True):
    """A module in the tree. `library` is the framework's package that it may only be shadowing."""

    path: str
    library: str = ""


class Foreign(Struct, frozen=True):
    """Something from outside the tree, known by the path from its import: `openai.OpenAI().chat.completions`."""

    package: str
    path: str
    calls: tuple[tuple[str, Args], ...] = ()  # each call along the path, under its callee's name
    assigned: Mapping[str, Lazy] = {}  # attributes that the code set afterwards
    subscript: Lazy | None = None  # as in Optional[str]

    @property
    def name(self) -> str:
        return self.path.removesuffix("()").rpartition(".")[2].rpartition("/")[2].removesuffix("()")

    @property
    def args(self) -> Args | None:
        return self.calls[-1][1] if self.calls and self.path.endswith("()") else None


class Native(Struct, frozen=True):
    """A library's function or method that we can compute. None from `call` means that this time we cannot."""

    call: "Callable[[Args, Frame], Value | None]"
    subject: Lazy | None = None  # what it is a method of


class FilePath(Struct, frozen=True):
    """A pathlib path or an open file."""

    path: str
    where: Where


Value = Opaque | Text | Const | Items | Record | Function | Class | Instance | Namespace | Foreign | Native | FilePath


def with_more(known: Items, unknown: Opaque) -> Items:
    """A list that other code adds to, such as a chat's history."""
    return Items((*known.items, Many(lambda: unknown, unknown.name, unknown.where)))


def spot_of(value: Value) -> Spot | None:
    """Where a literal or a library's call stands, which identifies it wherever it is passed."""
    where = value.where if isinstance(value, Const) else isinstance(value, Foreign) and value.args and value.args.where
    if where:
        return where.source.path, where.start
    first = value.parts[0] if isinstance(value, Text) and value.parts else None
    return (first.file, first.start) if isinstance(first, Fragment) else None


def static(value: Value | None) -> str | None:
    return (
        value.static
        if isinstance(value, Text)
        else value.path
        if isinstance(value, FilePath) and "\ufffc" not in value.path
        else None
    )


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def whole_number(value: Value) -> int | None:
    return value.value if isinstance(value, Const) and isinstance(value.value, int) else None


def made_up(text: str, where: Where) -> Text:
    """Text that no literal spells."""
    return Text((Fragment(text, where.source.path, where.place.line, where.start, where.end, ""),))


def truth(value: Value, *, python: bool) -> bool | None:
    match value:
        case Const():
            return bool(value.value)
        case Text():
            if any(isinstance(part, Fragment) and part.text for part in value.parts):
                return True
            return None if value.static is None else False
        case Items() if python:
            return True if any(not isinstance(item, Many) for item in value.items) else None if value.items else False
        case Record() if python:
            return True if value.entries else None if value.rest else False
        case Foreign():
            return True if value.name[:1].isupper() or not value.calls else None
        case Opaque():
            return None
    return True


def plain(value: Value, budget: list[int] | None = None) -> Any:
    """The value as JSON data. Raises ValueError unless all of it is known and it is of a sane size."""
    budget = budget or [10 * MAX_ITEMS]
    budget[0] -= 1
    match value:
        case _ if budget[0] < 0:
            pass
        case Const() if value.value is None or abs(value.value) < 1e18:
            return value.value
        case Text() if value.static is not None:
            budget[0] -= len(value.static) // 50
            return value.static
        case Items() if value.complete:
            budget[0] -= 5
            return [plain(item.get(), budget) for item in value.items]
        case Record(rest=None):
            budget[0] -= 5
            return {key: plain(entry.get(), budget) for key, entry in value.entries.items()}
        # Libraries offer typed dictionaries that are written like calls, as in Reasoning(effort="high").
        case Foreign(args=Args(positional=(), rest=None) as args) if value.name[:1].isupper() and args.named:
            return plain(Record(args.named), budget)
    raise ValueError("not plain data")


def from_plain(data: Any, where: Where) -> Value:
    if isinstance(data, str):
        return made_up(data, where)
    if isinstance(data, list | tuple):
        return Items(tuple(ready(from_plain(item, where), where) for item in data[:MAX_ITEMS]))
    return Const(data, where)
