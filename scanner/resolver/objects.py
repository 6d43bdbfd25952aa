"""Reads attributes and items of every kind of value."""

from functools import partial

from msgspec.structs import replace

from scanner.resolver import classes, evaluate, files, flow, methods, modules, text
from scanner.resolver.values import (
    Args,
    Class,
    Const,
    FilePath,
    Foreign,
    Function,
    Instance,
    Items,
    Lazy,
    Many,
    Namespace,
    Native,
    Opaque,
    Record,
    Text,
    Value,
    is_none,
    ready,
    whole_number,
)
from scanner.resolver.world import Frame
from scanner.syntax import ir

ENVIRONMENTS = frozenset({"os.environ", "process.env", "globalThis.process.env", "globalThis.Bun.env"})
_DICT_METHODS = frozenset({"get", "pop", "copy", "keys", "values", "items", "entries"})


def read_attribute(expr: ir.Attr, frame: Frame, *, calling: bool = False) -> Value:
    def stored() -> Value:
        subject = evaluate.evaluate(expr.of, frame)
        found = attribute(subject, expr.name, evaluate.opaque(expr, frame), frame, calling)
        if calling and isinstance(found, Opaque):
            return frame.world.context.recognise(replace(found, name=evaluate.name_of(expr, frame)), frame) or found
        return found

    # `self.x` may have been written earlier in this very method.
    name = f"{expr.of.id}.{expr.name}" if isinstance(expr.of, ir.Name) else ""
    if steps := frame.scope.flow.get(name):
        before = Lazy(stored, expr.name, frame.where(expr))
        return (flow.read(steps, expr.start, expr.start, frame, name, before) or before).get()
    return stored()


def attribute(value: Value, name: str, unknown: Opaque, frame: Frame, calling: bool = False) -> Value:
    """`unknown` is the answer where the source gives none."""
    where = unknown.where
    match value:
        case Foreign():
            return _foreign_attribute(value, name, unknown, calling=calling)
        case Instance() | Class():
            return classes.attribute(value, name, unknown, frame)
        case Namespace():
            return modules.member(value, name, unknown, frame)
        case Opaque(is_result=True) if not calling:
            return unknown  # a field of what some call returned is data, even if we could not read the callee
        case Opaque():
            return replace(
                unknown, reason=value.reason, inputs=value.inputs, arguments=value.arguments, variable=value.variable
            )
        case Record() if calling and name in _DICT_METHODS and (frame.source.python or name not in value.entries):
            return Native(partial(methods.dict_method, value, name), ready(value, where))
        case Record() if name in value.entries:
            found = value.entries[name].get()
            is_method = isinstance(found, Function) and found.scope.receiver and found.receiver is None
            return replace(found, receiver=value) if isinstance(found, Function) and is_method else found
        case Record():
            return attribute(value.rest, name, unknown, frame) if value.rest else Const(None, where)
        case Text() if calling:
            return Native(partial(methods.text_method, value, name), ready(value, where))
        case Items() if calling:
            return Native(partial(methods.list_method, value, name), ready(value, where))
        case Text(static=str(whole)) if name == "length":
            return Const(len(whole), where)
        case Items(complete=True) if name == "length":
            return Const(len(value.items), where)
        case Text() | Const() if name == "value" or (is_none(value) and not frame.source.python):
            return value  # an enum member's value, or optional chaining
        case FilePath():
            return files.path_attribute(value, name, calling=calling) or unknown
        case Function() if name == "bind":
            return Native(lambda args, _: replace(value, receiver=args.value(0)))
        case Function() if name == "__doc__" and value.scope.doc:
            return evaluate.evaluate(value.scope.doc, value.outer)
    return unknown


def _foreign_attribute(value: Foreign, name: str, unknown: Opaque, *, calling: bool) -> Value:
    if value.path in ENVIRONMENTS and not calling:
        return environment_variable(name, unknown)
    if name in value.assigned:
        return value.assigned[name].get()
    args = value.args
    if args and not calling and value.name[:1].isupper() and (given := args.options().entries.get(name)):
        return given.get()
    if name == "default" and not value.calls:
        return value
    return Foreign(value.package, f"{value.path}.{name}", value.calls, value.assigned if not value.calls else {})


def environment_variable(name: str, unknown: Opaque) -> Opaque:
    return Opaque(name, unknown.where, usually_empty=True, variable=name)


def item(value: Value, key: Lazy, unknown: Opaque, frame: Frame) -> Value:
    is_key = isinstance(value, Foreign) and isinstance(key.get(), Text)  # as against a type's argument
    match value:
        case Record():
            absent = unknown if frame.source.python else Const(None, unknown.where)
            return methods.entry(value, key, ready(absent, unknown.where), frame)
        case Items():
            return _list_item(value, key, unknown, frame)
        case Text(static=str(whole)) if (index := whole_number(key.get())) is not None and 0 <= index < len(whole):
            return text.cut(value, [(index, index + 1)])[0]
        case Class():
            return value  # a generic class
        case Foreign() if not value.calls and value.path not in ENVIRONMENTS and (frame.source.python or not is_key):
            return replace(value, subscript=key)
        case Opaque():
            return replace(unknown, reason=value.reason, inputs=value.inputs)
    name = evaluate.key_of(key.get())
    return unknown if name is None or isinstance(value, Text) else attribute(value, name, unknown, frame)


def _list_item(value: Items, key: Lazy, unknown: Opaque, frame: Frame) -> Value:
    index = whole_number(key.get())
    if index is None and value.complete and 0 < len(value.items) <= flow.MAX_ROUNDS:
        labels = tuple(f"{unknown.name} {number + 1}" for number in range(len(value.items)))
        index = frame.choose((frame.source.path, unknown.where.start), labels)
    if index is not None and -len(value.items) <= index < len(value.items):
        passed = value.items[: index + 1] if index >= 0 else value.items[index:]
        if not any(isinstance(each, Many) for each in passed):
            return value.items[index].get()
    return unknown


def as_record(given: Lazy) -> Record:
    """What spreading the value gives."""
    value = given.get()
    match value:
        case Record():
            return value
        case Const():
            return Record({})
        case Opaque():
            return Record({}, value)
        case Foreign(args=Args(positional=()) as args) if value.name[:1].isupper():
            return Record(args.named, args.rest)
    return Record({}, Opaque(given.name, given.where))


def typed(annotation: ir.Expr, frame: Frame, unknown: Opaque) -> Value:
    """Stand an object of the annotated type in for a run-time value, so that its defaults and methods are known."""
    if unknown.reason:
        return unknown
    if isinstance(annotation, ir.Chars):  # a forward reference
        annotation = ir.Name(flow.END, flow.END, frame.source.text(annotation.start, annotation.end))
    return _of_type(evaluate.evaluate(annotation, frame), frame, unknown)


def _of_type(kind: Value, frame: Frame, unknown: Opaque) -> Value:
    match kind:
        case Class() if not classes.is_enum(kind):
            return Instance(kind, None, unknown.name)
        case Foreign(args=Args() as args) if kind.name == "|":
            options = (_of_type(option.get(), frame, unknown) for option in args.positional)
            return next((option for option in options if option is not unknown), unknown)
        case Items(items=(first, *_)):
            return _of_type(first.get(), frame, unknown)
        case Foreign(subscript=Lazy() as inner) if kind.name in _TRANSPARENT_TYPES:
            return _of_type(inner.get(), frame, unknown)
        case Foreign(subscript=Lazy() as inner) if kind.name in _CONTEXT_HOLDERS:
            held = Lazy(lambda: _of_type(inner.get(), frame, unknown), unknown.name, unknown.where)
            return Record({"context": held, "deps": held}, unknown)
        case Foreign() if frame.world.context.imports.libraries.fullmatch(kind.package) and not kind.calls:
            if not any(word in kind.name for word in _DATA_TYPES):
                return Foreign(kind.package, f"{kind.path}()", ((kind.name, Args(unknown.where, rest=unknown)),))
    return unknown


_TRANSPARENT_TYPES = frozenset({"Optional", "Annotated", "Union", "Final", "Promise", "Partial", "Readonly"})
_CONTEXT_HOLDERS = frozenset({"Runtime", "RunContext", "RunContextWrapper"})
# A library's types for plain data say nothing that a run-time value does not.
_DATA_TYPES = ("Message", "Config", "Param", "State", "Content", "Part", "Item", "Option", "Setting", "Context")
