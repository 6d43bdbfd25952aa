"""Evaluates expressions."""

from collections.abc import Callable, Iterable

from scanner.resolver import calls, conditions, flow, modules, objects, operators, text
from scanner.resolver.values import (
    MAX_ITEMS,
    Class,
    Const,
    Function,
    Items,
    Lazy,
    Many,
    Opaque,
    Record,
    Text,
    Value,
    made_up,
    ready,
    static,
)
from scanner.resolver.world import MAX_DEPTH, Frame
from scanner.syntax import ir

TOO_COMPLEX = "it takes too many steps to work out"


def evaluate(expr: ir.Expr, frame: Frame) -> Value:
    world = frame.world
    if world.context.depth > MAX_DEPTH or not world.spend():
        return opaque(expr, frame, TOO_COMPLEX)
    world.context.depth += 1
    value = _evaluate(expr, frame)
    world.context.depth -= 1
    if type(value) is Text and type(expr) is not ir.Name:
        world.spend(text.weight(value))
    return value


def _evaluate(expr: ir.Expr, frame: Frame) -> Value:
    match expr:
        case ir.Name():
            return flow.lookup(expr, frame)
        case ir.Chars():
            return text.literal(frame.where(expr), expr.quote)
        case ir.Attr():
            return objects.read_attribute(expr, frame)
        case ir.Call():
            return calls.evaluate_call(expr, frame)
        case ir.Const(value=str(key)):
            return made_up(key, frame.where(expr))
        case ir.Const(value=bool() | int() | float() | None as constant):
            return Const(constant, frame.where(expr))
        case ir.Concat():
            return text.concatenate([lazy(part, frame) for part in expr.parts], frame.where(expr))
        case ir.Index():
            return objects.item(evaluate(expr.of, frame), lazy(expr.key, frame), opaque(expr, frame), frame)
        case ir.Import():
            return modules.imported(expr, frame)
        case ir.ListOf():
            return Items(spread(expr.items, frame))
        case ir.DictOf():
            return record([(lazy(key, frame) if key else None, lazy(value, frame)) for key, value in expr.entries])
        case ir.Op():
            return operators.operate(expr, frame)
        case ir.Cond():
            return conditions.conditional(expr, frame)
        case ir.Define():
            scope = frame.scope_at(expr.scope)
            return Class(scope, frame) if scope.kind == "class" else Function(scope, frame)
    return opaque(expr, frame)


def lazy(expr: ir.Expr, frame: Frame) -> Lazy:
    return Lazy(lambda: evaluate(expr, frame), name_of(expr, frame), frame.where(expr))


def guarded(compute: Callable[[], Value], name: str, node: ir.Node, frame: Frame) -> Lazy:
    """For work that can nest without passing through `evaluate`, and so needs the same limits."""
    world, where = frame.world, frame.where(node)

    def within_limits() -> Value:
        if world.context.depth > MAX_DEPTH or not world.spend():
            return Opaque(name, where, TOO_COMPLEX)
        world.context.depth += 1
        value = compute()
        world.context.depth -= 1
        return value

    return Lazy(within_limits, name, where)


def opaque(expr: ir.Expr, frame: Frame, reason: str = "", inputs: Iterable[Lazy] = ()) -> Opaque:
    return Opaque(name_of(expr, frame), frame.where(expr), reason, tuple(inputs))


def spread(exprs: Iterable[ir.Expr], frame: Frame) -> tuple[Lazy, ...]:
    items: list[Lazy] = []
    for expr in exprs:
        items += items_of(lazy(expr.value, frame)) if isinstance(expr, ir.Spread) else [lazy(expr, frame)]
    return capped(items)


def items_of(iterable: Lazy) -> tuple[Lazy, ...]:
    value = iterable.get()
    if isinstance(value, Record) and not value.rest:
        return tuple(ready(made_up(key, iterable.where), iterable.where, key) for key in value.entries)
    return value.items if isinstance(value, Items) else (Many(iterable.get, iterable.name, iterable.where),)


def capped(items: list[Lazy]) -> tuple[Lazy, ...]:
    if len(items) <= MAX_ITEMS:
        return tuple(items)
    name, where = items[MAX_ITEMS].name, items[MAX_ITEMS].where
    return (*items[:MAX_ITEMS], Many(lambda: Opaque(name, where, "the list is too long"), name, where))


def record(pairs: Iterable[tuple[Lazy | None, Lazy]]) -> Record:
    """A pair with no key is spread. Run-time keys are taken to add to what is written, not to replace it."""
    entries: dict[str, Lazy] = {}
    rest = None
    for key, entry in pairs:
        if key is None:
            more = objects.as_record(entry)
            entries |= more.entries
            rest = more.rest or rest
        elif (name := key_of(key.get())) is not None:
            entries[name] = entry
        else:
            rest = Opaque(key.name, key.where, inputs=(entry,))
    return Record(entries, rest)


def key_of(value: Value) -> str | None:
    if isinstance(value, Items) and len(value.items) < 5:
        keys = [static(item.get()) for item in value.items]
        return None if None in keys else repr(keys)
    return str(value.value) if isinstance(value, Const) else static(value)


def name_of(expr: ir.Expr, frame: Frame) -> str:
    """What a person would call the value: `order.id` for `self.order["id"].strip()`."""
    match expr:
        case ir.Name():
            return "" if expr.id in ("self", "this") or expr.id[:1] == "<" else expr.id
        case ir.Chars() | ir.Const():
            return ""
        case ir.Attr():
            return f"{name_of(expr.of, frame)}.{expr.name}".lstrip(".")
        case ir.Index(key=ir.Const(value=str(key))):
            return f"{name_of(expr.of, frame)}.{key}".lstrip(".")
        case ir.Index(key=ir.Chars() as chars):
            return f"{name_of(expr.of, frame)}.{frame.source.text(chars.start, chars.end)}".lstrip(".")
        case ir.Index():
            return name_of(expr.of, frame)
        case ir.Call():
            return _name_of_call(frame.source.module.calls[expr.site], frame)
        case ir.Op(operands=(first, *_)) | ir.Spread(value=first) | ir.Cond(then=first):
            return name_of(first, frame)
    return ""


_ABOUT_THEIR_ARGUMENT = frozenset({"str", "String", "dumps", "stringify", "repr", "cast", "list"})
_ABOUT_THEIR_SUBJECT = frozenset(
    {"strip", "trim", "lower", "upper", "toLowerCase", "toUpperCase", "toString", "slice", "substring", "map"}
    | {"filter", "replace", "join", "toFixed", "isoformat", "toISOString", "strftime", "copy", "concat", "json"}
)


def _name_of_call(site: ir.CallSite, frame: Frame) -> str:
    callee, args = site.callee, site.args
    if args and (site.name in _ABOUT_THEIR_ARGUMENT or (site.name == "join" and frame.source.python)):
        return name_of(args[-1 if site.name == "cast" else 0], frame)
    if isinstance(callee, ir.Attr) and site.name == "get" and args:
        return name_of(ir.Index(callee.start, callee.end, callee.of, args[0]), frame)
    return name_of(callee.of if isinstance(callee, ir.Attr) and site.name in _ABOUT_THEIR_SUBJECT else callee, frame)
