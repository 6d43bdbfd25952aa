"""Applies a change in place, such as `append` or `options["model"] = x`, by making a changed copy."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from scanner.resolver import calls, conditions, evaluate, flow, objects
from scanner.resolver.values import (
    Foreign,
    Function,
    Instance,
    Items,
    Lazy,
    Opaque,
    Record,
    Value,
    ready,
    whole_number,
    with_more,
)
from scanner.resolver.world import Frame
from scanner.syntax import ir


def changed(before: Lazy, change: ir.Change, frame: Frame) -> Value:
    if change.method == ir.PASSED:
        return _after_call(before, change, frame)
    path = [evaluate.lazy(key, frame) for key in change.path]
    return _at(before, path, change, frame)


def _after_call(before: Lazy, change: ir.Change, frame: Frame) -> Value:
    """What a function that was handed a list or a dictionary has made of it."""
    call, position = change.args
    assert isinstance(call, ir.Call) and isinstance(position, ir.Const) and isinstance(position.value, int)
    site = frame.source.module.calls[call.site]
    callee = conditions.glance(site.callee, frame) if isinstance(before.get(), Items | Record) else None
    if isinstance(callee, Foreign) and callee.path == "globalThis.Object.assign" and position.value == 0:
        return evaluate.record((None, arg) for arg in calls.arguments(site, frame).positional)
    if not isinstance(callee, Function) or position.value >= len(callee.scope.params):
        return before.get()
    name = callee.scope.params[position.value].name
    steps = callee.scope.flow.get(name, ())
    if not ir.changes(steps) or ir.assignments(steps):
        return before.get()
    inner = calls.enter(callee, calls.arguments(site, frame), frame)
    return (flow.read(steps, flow.END, flow.END, inner, name, before) or before).get()


def grown(known: Items, unknown: Opaque, writers: Iterable[tuple[Frame, Sequence[ir.Step]]]) -> Items:
    """A list that other code adds to at run time. What that code writes is kept, so that a change in it is noticed."""
    added = [evaluate.lazy(arg, frame) for frame, steps in writers for each in ir.changes(steps) for arg in each.args]
    return with_more(known, replace(unknown, inputs=tuple(added)))


def _at(holder: Lazy, path: Sequence[Lazy], change: ir.Change, frame: Frame) -> Value:
    if not path:
        args = evaluate.spread(change.args, frame)
        return args[0].get() if change.method == "=" else _method(holder, change.method, args)
    value, key = holder.get(), path[0]
    missing = Opaque(key.name, key.where)
    old = Lazy(lambda: objects.item(value, key, missing, frame), holder.name, holder.where)
    if isinstance(value, Foreign) and value.args and isinstance(old.get(), Foreign) and len(path) == 1:
        old = ready(Items(()), holder.where)  # `agent.tools.append(x)` where the constructor was given no tools
    new = evaluate.guarded(lambda: _at(old, path[1:], change, frame), holder.name, change, frame)
    return _with(holder, key, new)


def _with(holder: Lazy, key: Lazy, new: Lazy) -> Value:
    value, name = holder.get(), evaluate.key_of(key.get())
    match value:
        case Record():
            return evaluate.record([(None, holder), (key, new)])
        case Items() if (index := whole_number(key.get())) is not None and -len(value.items) <= index < len(
            value.items
        ):
            items = list(value.items)
            items[index] = new
            return Items(tuple(items))
        case Instance() | Foreign() if name is not None:
            return replace(value, assigned={**value.assigned, name: new})
        case Opaque() if name is not None and not value.reason:
            return Record({name: new}, value)
    return value


def _method(holder: Lazy, method: str, args: tuple[Lazy, ...]) -> Value:
    value = holder.get()
    if isinstance(value, Record) and args:
        if method == "update":
            return evaluate.record([(None, holder), (None, args[0])])
        if len(args) == 2 and (method == "set" or evaluate.key_of(args[0].get()) not in value.entries):
            return _with(holder, args[0], args[1])
    if not args or not isinstance(value, Items | Opaque | Foreign) or method in ("update", "setdefault", "set"):
        return value
    if isinstance(value, Foreign) and (value.path.endswith("()") or method == "add"):
        return value  # a library's object with a method of this name, not a list
    items = list(evaluate.items_of(ready(value, holder.where, holder.name)))
    if method == "insert" and len(args) == 2:
        items.insert(whole_number(args[0].get()) or 0, args[1])
    elif method == "unshift":
        items[:0] = args
    else:
        items += evaluate.items_of(args[0]) if method == "extend" else args
    return Items(evaluate.capped(items))
