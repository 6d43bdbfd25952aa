"""Evaluates operators."""

import operator
from functools import reduce

from scanner.resolver import calls, conditions, evaluate, files, flow, formatting, text
from scanner.resolver.values import (
    Args,
    Const,
    FilePath,
    Foreign,
    Items,
    Lazy,
    Many,
    Opaque,
    Record,
    Text,
    Value,
    Where,
    is_none,
    ready,
    truth,
    whole_number,
)
from scanner.resolver.world import Frame
from scanner.syntax import ir

PIPE = "|"  # the package and name of `a | b`, whose meaning is up to whoever reads it
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv}


def operate(expr: ir.Op, frame: Frame) -> Value:
    if expr.op in conditions.COMPARISONS:
        return conditions.compare(expr, frame)
    if expr.op == "each":
        return flow.each(expr, frame)
    operands = [evaluate.lazy(operand, frame) for operand in expr.operands]
    unknown = evaluate.opaque(expr, frame, inputs=operands)
    match expr.op, operands:
        case "or" | "??", _:
            return _first_set(operands, frame, null_only=expr.op == "??")
        case "and", [*_, last]:
            holds = all(conditions.decide(operand, frame) for operand in expr.operands[:-1])
            return last.get() if holds else Const(False, unknown.where)
        case "not", [operand]:
            known = truth(operand.get(), python=frame.source.python)
            return evaluate.opaque(expr, frame) if known is None else Const(not known, unknown.where)
        case "slice", [subject, *bounds] if len(bounds) <= 2:
            return sliced(subject, bounds) or unknown
        case "map", [over, function]:
            return mapped(over, function.get(), frame)
        case "dict", [pairs]:
            return from_pairs(pairs)
        case "|", _:
            return _piped(operands, unknown.where)
    return _arithmetic(expr.op, operands, unknown.where) or unknown


def _first_set(operands: list[Lazy], frame: Frame, *, null_only: bool) -> Value:
    def either(fallback: Lazy, first: Lazy) -> Lazy:
        return Lazy(lambda: conditions.or_else(first, fallback, frame, null_only=null_only), first.name, first.where)

    return reduce(either, reversed(operands[:50])).get() if operands else Const(False, frame.where(frame.scope))


def _arithmetic(op: str, operands: list[Lazy], where: Where) -> Value | None:
    if op not in (*_ARITHMETIC, "%"):
        return None
    values = [operand.get() for operand in operands]
    numbers = [value.value for value in values if isinstance(value, Const) and value.value is not None]
    match op, values:
        case "-", [Const(value=int() | float() as number)]:
            return Const(-number, where)
        case "+" | "-" | "*" | "/" | "//", _ if len(numbers) == len(values) < 20 and (
            "/" not in op or all(numbers[1:])
        ):
            result = reduce(_ARITHMETIC[op], numbers)
            return Const(result, where) if abs(result) < 1e18 else None
        case "+", _ if any(isinstance(value, Text) for value in values):
            return text.concatenate(operands, where)
        case "+", _ if any(isinstance(value, Items) for value in values):
            return Items(evaluate.capped([item for operand in operands for item in evaluate.items_of(operand)]))
        case "*", [Text() as repeated, Const(value=int(times))] if times <= 1_000:
            return text.concatenate([ready(repeated, where)] * times, where)
        case "%", [Text() as template, _]:
            return formatting.percent(template, operands[1], where)
        case "/", [FilePath(), *_] if None not in (segments := [files.path_text(value) for value in values]):
            return FilePath("/".join(map(str, segments)), where)
    return None


def _piped(operands: list[Lazy], where: Where) -> Value:
    if all(isinstance(operand.get(), Record) for operand in operands):
        return evaluate.record((None, operand) for operand in operands)
    return Foreign(PIPE, f"{PIPE}()", ((PIPE, Args(where, tuple(operands))),))


def sliced(subject: Lazy, bounds: list[Lazy]) -> Value | None:
    value = subject.get()
    given = [bound.get() for bound in bounds]
    start, end = [*map(whole_number, given), None, None][:2]
    if isinstance(value, Items) and not value.complete:
        # Trimming a history keeps what the code put at the front, unless it is the front that is cut.
        return value if not start and (not given or is_none(given[0]) or start == 0) else None
    if any(whole_number(bound) is None and not is_none(bound) for bound in given):
        return None
    if isinstance(value, Items):
        return Items(value.items[start:end])
    if isinstance(value, Text) and value.static is not None:
        return text.cut(value, [slice(start, end).indices(len(value.static))[:2]])[0]
    return None


def mapped(over: Lazy, function: Value, frame: Frame) -> Value:
    """Apply a function to each item, dropping those for which it returns nothing."""
    results: list[Lazy] = []
    for index, item in enumerate(evaluate.items_of(over)):
        if isinstance(item, Many):
            results.append(_each_of_many(item, function, frame))
            continue
        args = Args(over.where, (item, ready(Const(index, over.where), over.where)))
        if (result := calls.apply(function, args, frame)) is not None:
            results.append(ready(result, item.where, item.name))
    return Items(tuple(results))


def _each_of_many(many: Many, function: Value, frame: Frame) -> Many:
    some = Opaque(many.name, many.where)
    args = Args(many.where, (many.each or ready(some, many.where), ready(some, many.where)))
    pattern = Lazy(lambda: calls.apply(function, args, frame) or some, many.name, many.where)
    result = Many(lambda: Opaque(many.name, many.where, inputs=(many, pattern)), many.name, many.where)
    result.each = pattern
    return result


def from_pairs(pairs: Lazy) -> Record:
    def pair(item: Lazy) -> tuple[Lazy | None, Lazy]:
        value = item.get()
        return (value.items[0], value.items[1]) if isinstance(value, Items) and len(value.items) == 2 else (None, item)

    return evaluate.record(map(pair, evaluate.items_of(pairs)))
