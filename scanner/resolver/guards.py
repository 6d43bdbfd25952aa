"""What the conditions around a call say about the world in which it happens."""

from collections.abc import Iterator

from scanner.resolver import conditions, evaluate
from scanner.resolver.values import spot_of
from scanner.resolver.world import Frame
from scanner.syntax import ir

_TEXT_TESTS = ("startswith", "startsWith", "endswith", "endsWith", "includes", "lower", "toLowerCase")


def assume(site: ir.CallSite, frame: Frame) -> None:
    """Take the simple conditions as given, and note on the world any that its values make false."""
    world, index = frame.world, site.guard
    with world.setup():
        while index is not None:
            guard = frame.source.module.guards[index]
            subjects = list(_subjects(guard.test, frame))
            if None not in subjects and _is_violated(guard, frame):
                values = (conditions.glance(subject, frame) for subject in subjects if subject)
                world.excluded.update(filter(None, map(spot_of, values)))
                # A doubting world takes the condition as given all the same.
                world.ruled_out |= conditions.decide(guard.test, frame, guard.holds) != guard.holds
            index = guard.outer


def _is_violated(guard: ir.Guard, frame: Frame) -> bool:
    world = frame.world
    doubting, world.doubting = world.doubting, False
    try:
        return conditions.decide(guard.test, frame, guard.holds) != guard.holds
    finally:
        world.doubting = doubting


def _subjects(test: ir.Expr, frame: Frame) -> Iterator[ir.Expr | None]:
    """The variables that a test is about, and None for any part of it that is more than a comparison."""
    match test:
        case ir.Op(op="not" | "==" | "!=" | "or" | "and" | "in"):
            for operand in test.operands:
                yield from _subjects(operand, frame)
        case ir.Call() if (site := frame.source.module.calls[test.site]).name in _TEXT_TESTS:
            yield from _subjects(site.callee.of, frame) if isinstance(site.callee, ir.Attr) else [None]
        case ir.Name() | ir.Attr():
            yield test if evaluate.name_of(test, frame) and "(" not in frame.where(test).code else None
        case ir.Chars() | ir.Const() | ir.ListOf():
            pass
        case _:
            yield None
