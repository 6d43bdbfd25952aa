"""The small language that every source file is lowered to: expressions, and for each name the steps that write it.

Positions are byte offsets. Calls, scopes and conditions live in tables on the `Module` and are referred to by index.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

RETURN = "<return>"  # the name under which a function's returns are filed
PASSED = "passed"  # the method of a `Change` that a function may make to its argument
EXPORTS = "exports"  # JavaScript exports are filed as "exports.NAME", and `module.exports` itself as "exports"


class Record(Struct, frozen=True, array_like=True, gc=False):
    """Packed tightly, because these cross a pipe and fill the cache."""


class Node(Record, frozen=True, tag=True):
    start: int
    end: int


class Name(Node, frozen=True):
    id: str


class Const(Node, frozen=True):
    value: bool | int | float | str | None  # a str only where no literal spells it, such as an object's bare key


class Chars(Node, frozen=True):
    """The inside of a string literal, or one stretch of it between interpolations. Decoded only when needed."""

    quote: str


class Concat(Node, frozen=True):
    parts: "tuple[Expr, ...]"


class Attr(Node, frozen=True):
    of: "Expr"
    name: str


class Index(Node, frozen=True):
    of: "Expr"
    key: "Expr"


class Call(Node, frozen=True):
    site: int


class Spread(Node, frozen=True):
    value: "Expr"


class ListOf(Node, frozen=True):
    items: "tuple[Expr, ...]"


class DictOf(Node, frozen=True):
    entries: "tuple[tuple[Expr | None, Expr], ...]"  # no key: the value is spread


class Op(Node, frozen=True):
    """An operator in Python's spelling, or one of: "??", "slice", "map", "dict", "each", "regex", "other".

    "each" is the current item of the loop that starts where it does.
    """

    op: str
    operands: "tuple[Expr, ...]"


class Cond(Node, frozen=True):
    test: "Expr"
    then: "Expr"
    otherwise: "Expr"


class Define(Node, frozen=True):
    """A function or a class."""

    scope: int


class Import(Node, frozen=True):
    module: str
    name: str | None  # None for the module itself


Expr = Name | Const | Chars | Concat | Attr | Index | Call | Spread | ListOf | DictOf | Op | Cond | Define | Import


class Set(Node, frozen=True):
    """An assignment. Like a `Change`, it takes effect at `end`."""

    value: Expr


class Change(Node, frozen=True):
    """A change in place, such as `messages[0]["content"].append(x)`."""

    path: tuple[Expr, ...]
    method: str  # "=" for an assignment to the path
    args: tuple[Expr, ...]


class Block(Node, frozen=True):
    """One arm of a fork or, standing alone, writes to a name that exists only inside the block."""

    steps: "tuple[Step, ...]"
    exit: str = ""  # "return" or "raise" if control never comes out at the end


class Fork(Node, frozen=True):
    guard: int | None  # None for `try`, whose second arm is the handlers
    then: Block
    otherwise: Block


class Loop(Node, frozen=True):
    over: Expr | None
    steps: "tuple[Step, ...]"


Step = Set | Change | Block | Fork | Loop


def _lasting(steps: Sequence[Step]) -> Iterator[Set | Change]:
    """The writes that last beyond their block, whichever arm they are in."""
    for step in steps:
        match step:
            case Set() | Change():
                yield step
            case Fork():
                yield from _lasting(step.then.steps + step.otherwise.steps)
            case Loop():
                yield from _lasting(step.steps)


def assignments(steps: Sequence[Step]) -> list[Set]:
    return [step for step in _lasting(steps) if isinstance(step, Set)]


def changes(steps: Sequence[Step]) -> list[Change]:
    return [step for step in _lasting(steps) if isinstance(step, Change) and step.method != PASSED]


class Guard(Record, frozen=True):
    """A condition that holds wherever this guard is in force."""

    test: Expr
    holds: bool
    outer: int | None


class CallSite(Record, frozen=True):
    name: str  # the callee's last name
    at: int  # where that name stands
    callee: Expr
    args: tuple[Expr, ...]
    kwargs: tuple[tuple[str | None, Expr], ...]  # no name: the value is spread
    scope: int
    guard: int | None
    target: str  # the variable or key that the result goes to


class Param(Record, frozen=True):
    name: str
    kind: str = ""  # "*" and "**" collect the rest; "keyword" cannot be passed by position
    default: Expr | None = None


class Scope(Struct, array_like=True, gc=False):
    kind: str  # "module", "class" or "function"
    name: str
    start: int
    end: int
    parent: int | None
    flow: dict[str, tuple[Step, ...]] = {}
    params: list[Param] = []
    types: dict[str, Expr] = {}  # the annotations of parameters, variables and fields, and of RETURN
    shared: list[str] = []  # names assigned here that belong to an outer scope
    receiver: str = ""  # what a method calls its object
    role: str = ""  # "property", "class" (its receiver is the class), or "interface"
    bases: tuple[Expr, ...] = ()
    decorators: tuple[Expr, ...] = ()
    doc: Expr | None = None

    def encloses(self, other: "Scope") -> bool:
        return other is not self and self.start <= other.start < self.end


class Module(Record, frozen=True):
    scopes: list[Scope]  # the first is the module's own
    calls: list[CallSite]
    guards: list[Guard]
    stars: list[str]  # modules whose every name is imported or re-exported
    aliases: dict[str, str]  # local name to imported name, where they differ
