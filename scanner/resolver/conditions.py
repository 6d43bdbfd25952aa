"""Decides which way a condition goes: by its value where the source gives one, and otherwise by the world's pick."""

import operator
import re
from typing import Any

from scanner.prompts import Fragment
from scanner.resolver import evaluate
from scanner.resolver.values import (
    Const,
    Foreign,
    Items,
    Lazy,
    Opaque,
    Record,
    Text,
    Value,
    Where,
    is_none,
    plain,
    spot_of,
    static,
    truth,
)
from scanner.resolver.world import Frame, Sample
from scanner.syntax import ir

COMPARISONS = frozenset({"==", "!=", "in", "not in", "<", "<=", ">", ">="})
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SHORT = 40  # a fallback of up to this many characters is a filler such as "N/A", not a prompt
_SPECIAL_CASE = re.compile(r"\.(starts_?with|ends_?with|includes)\(|[\"'] in ", re.IGNORECASE)
_UNKNOWN = object()


def decide(test: ir.Expr, frame: Frame, wanted: bool | None = None) -> bool:
    """`wanted` is the outcome to take, without exploring the other, if the source leaves it open."""
    match test:
        case ir.Op(op="not", operands=(operand,)):
            return not decide(operand, frame, None if wanted is None else not wanted)
        case ir.Op(op="!=" | "not in", operands=(_, _)):
            positive = ir.Op(test.start, test.end, "==" if test.op == "!=" else "in", test.operands)
            return not decide(positive, frame, None if wanted is None else not wanted)
        case ir.Op(op="and"):
            return all(decide(operand, frame, wanted) for operand in test.operands)
        case ir.Op(op="or"):
            return any(decide(operand, frame, wanted) for operand in test.operands)
        case ir.Op(op="==", operands=(subject, ir.Const(value=None))):
            value = glance(subject, frame)
            known = None if truth(value, python=False) is None else not is_none(value)
            return not _settle(known, frame.where(subject), value, frame, None if wanted is None else not wanted)
        case ir.Op(op="==", operands=(left, right)):
            return _equal(left, right, frame, wanted)
    value = glance(test, frame)
    return _settle(truth(value, python=frame.source.python), frame.where(test), value, frame, wanted)


def glance(expr: ir.Expr, frame: Frame) -> Value:
    """The value if it is quick to work out. What has twice proved slow is not tried again in every world."""
    world, key = frame.world, (frame.source.path, expr.start)
    slow = world.context.slow
    value = world.briefly(lambda: evaluate.evaluate(expr, frame)) if slow[key] < 2 else None
    slow[key] += value is None
    return value or evaluate.opaque(expr, frame)


def _is_firm(value: Value, frame: Frame) -> bool:
    """A default that run time can override settles which client is built, but the other wording must still be seen."""
    world = frame.world
    return not world.doubting and (world.in_setup or spot_of(value) not in world.defaults)


def _is_usually_empty(value: Value) -> bool:
    return isinstance(value, Opaque) and value.usually_empty


def holds(given: Lazy, frame: Frame) -> bool:
    """For a value that is tested away from the code that passed it, as in a template."""
    return _settle(truth(given.get(), python=True), given.where, given.get(), frame, None)


def _settle(known: bool | None, test: Where, value: Value, frame: Frame, wanted: bool | None) -> bool:
    if known is not None and _is_firm(value, frame):
        frame.world.settled_tests += 1
        return known
    question = test.code[:80]
    usual = not _is_usually_empty(value) and not _SPECIAL_CASE.search(question) if known is None else known
    return _pick(question, usual, frame, wanted)


def _pick(question: str, usual: bool, frame: Frame, wanted: bool | None) -> bool:
    outcomes = frame.world.outcomes
    if question not in outcomes:
        labels = (f"if {question}", f"unless {question}")[:: 1 if usual else -1]
        outcomes[question] = usual != bool(frame.choose(question, labels)) if wanted is None else wanted
    return outcomes[question]


def _equal(left: ir.Expr, right: ir.Expr, frame: Frame, wanted: bool | None) -> bool:
    world = frame.world
    value = glance(left, frame)
    mine, theirs = _data(value), _data(glance(right, frame))
    known = None if mine is _UNKNOWN or theirs is _UNKNOWN else bool(mine == theirs)
    if known is not None and _is_firm(value, frame):
        world.settled_tests += 1
        return known
    subject = evaluate.name_of(left, frame)
    key = subject.rpartition(".")[2].lower().lstrip("_")  # `self.provider` and `provider` are taken to agree
    if theirs is not _UNKNOWN and key in world.assumed:
        return bool(world.assumed[key] == theirs)
    question = f"{subject or frame.where(left).code} is {frame.where(right).code if theirs is _UNKNOWN else theirs}"
    outcome = _pick(
        question[:80], not _is_usually_empty(value) and bool(theirs) if known is None else known, frame, wanted
    )
    if outcome and key and theirs is not _UNKNOWN:
        world.assumed[key] = theirs
    return outcome


def _data(value: Value) -> Any:
    try:
        return plain(value) if isinstance(value, Text | Const) else _UNKNOWN
    except ValueError:
        return _UNKNOWN


def compare(expr: ir.Op, frame: Frame) -> Value:
    """A comparison as a value, which leaves an open outcome open."""
    unknown = evaluate.opaque(expr, frame)
    if len(expr.operands) != 2:
        return unknown
    value, other = (evaluate.evaluate(operand, frame) for operand in expr.operands)
    mine, theirs = _data(value), _data(other)
    if mine is _UNKNOWN:
        return unknown
    if expr.op in ("in", "not in"):
        found = contains(other, mine)
        return unknown if found is None else Const(found == (expr.op == "in"), unknown.where)
    if theirs is _UNKNOWN:
        return unknown
    if expr.op in _ORDERINGS:
        numbers = isinstance(mine, int | float) and isinstance(theirs, int | float)
        return Const(_ORDERINGS[expr.op](mine, theirs), unknown.where) if numbers else unknown
    return Const((mine == theirs) == (expr.op == "=="), unknown.where)


def contains(container: Value, wanted: Any) -> bool | None:
    match container:
        case Text(static=str(whole)) if isinstance(wanted, str):
            return wanted in whole
        case Record():
            return True if str(wanted) in container.entries else None if container.rest else False
        case Items():
            members = [_data(item.get()) for item in container.items]
            return True if wanted in members else None if _UNKNOWN in members else False
    return None


def tests_absence(test: ir.Expr, name: str, frame: Frame) -> bool:
    """Whether the test is `not NAME` or `NAME is None`."""
    match test:
        case ir.Op(op="not", operands=(subject,)) | ir.Op(op="==", operands=(subject, ir.Const(value=None))):
            return frame.where(subject).code == name
    return False


def conditional(expr: ir.Cond, frame: Frame) -> Value:
    then, otherwise = evaluate.lazy(expr.then, frame), evaluate.lazy(expr.otherwise, frame)
    code = frame.where(expr.test).code
    if code == then.where.code:
        return or_else(then, otherwise, frame, null_only=False)
    if code in (f"{then.where.code} {suffix}" for suffix in ("is not None", "!== undefined", "!= null", "!== null")):
        return or_else(then, otherwise, frame, null_only=True)
    return (then if decide(expr.test, frame) else otherwise).get()


def or_else(first: Lazy, fallback: Lazy, frame: Frame, *, null_only: bool) -> Value:
    """`first or fallback`. Where `first` is left to run time, the fallback is what the repository tells a reader."""
    value = first.get()
    known = truth(value, python=frame.source.python)
    if known is None and isinstance(value, Opaque | Foreign):
        return defaulted(value, fallback, first.name, frame)
    return fallback.get() if is_none(value) or (known is False and not null_only) else value


def defaulted(given: Opaque | Foreign, fallback: Lazy, name: str, frame: Frame) -> Value:
    default = fallback.get()
    if isinstance(given, Opaque) and given.reason:
        return given  # it may well be set, by code that we could not read
    is_number = isinstance(default, Const) and default.value is not None
    if truth(default, python=True) is False and not is_number:
        return given
    if isinstance(given, Foreign) and not isinstance(default, Text | Const | Items | Record):
        return given
    if spot := spot_of(default):
        frame.world.defaults.add(spot)
    if not (isinstance(given, Opaque) and given.variable) and len(static(default) or "") <= _SHORT:
        note_sample(default, Sample(name, is_fallback=True), frame)
    return default


def note_sample(value: Value, sample: Sample, frame: Frame) -> None:
    if isinstance(value, Const):
        frame.world.samples.setdefault((value.where.source.path, value.where.start), sample)
    elif isinstance(value, Text) and value.static is not None:
        for part in value.parts:
            if isinstance(part, Fragment):
                frame.world.samples.setdefault((part.file, part.start), sample)
