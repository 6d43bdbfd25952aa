"""Applies a change in place, such as `append` or `options["model"] = x`, by making a changed copy."""

from collections.abc import Sequence

from msgspec.structs import replace

from scanner.resolver import evaluate, objects
from scanner.resolver.values import Foreign, Instance, Items, Lazy, Opaque, Record, Value, ready, whole_number
from scanner.resolver.world import Frame
from scanner.syntax import ir


def changed(before: Lazy, change: ir.Change, frame: Frame) -> Value:
    path = [evaluate.lazy(key, frame) for key in change.path]
    return _at(before, path, change, frame)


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
