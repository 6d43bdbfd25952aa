"""Turns zod types into JSON Schema. Raises ValueError at anything that it cannot express."""

from collections.abc import Callable

from scanner.reading.json_schema import SIMPLE, SIZES, Schema, enum_of, object_of
from scanner.resolver.values import Args, Const, Foreign, Items, Record, Text, Value, plain

Inner = Callable[[Value], Schema]  # reads a nested type

_OPTIONAL = ("optional", "nullish", "default", "catch")


def chained(chain: Foreign, inner: Inner) -> Schema:
    """A type and the methods chained after it."""
    if not chain.calls:
        raise ValueError("not a zod type")
    (kind, first), *modifiers = chain.calls
    schema = _base(kind, first, inner)
    for name, args in modifiers:
        given = args.value(0)
        if name == "describe":
            schema["description"] = _prose(given)
        elif name == "default" and isinstance(given, Const | Text):
            schema["default"] = plain(given)
        elif name in ("nullable", "nullish"):
            schema = {"anyOf": [schema, {"type": "null"}]}
        elif name == "regex" and args.positional:
            schema["pattern"] = args.positional[0].where.code.rpartition("/")[0][1:]
        elif name == "array":
            schema = {"type": "array", "items": schema}
        elif name == "int":
            schema["type"] = "integer"
        elif name in ("min", "max", "length") and isinstance(given, Const):
            size = SIZES.get(schema.get("type", ""), "imum")
            schema |= {bound + size: given.value for bound in ("min", "max") if name in (bound, "length")}
        elif name in ("extend", "merge"):
            more = inner(given)
            properties = schema.get("properties", {}) | more.get("properties", {})
            schema = object_of(properties, [*schema.get("required", ()), *more.get("required", ())])
        elif name == "partial":
            schema.pop("required", None)
        elif name in ("pick", "omit") and isinstance(given, Record):
            kept = {k: v for k, v in schema.get("properties", {}).items() if (k in given.entries) == (name == "pick")}
            schema = object_of(kept, [key for key in schema.get("required", ()) if key in kept])
    return schema


def _base(kind: str, args: Args, inner: Inner) -> Schema:
    given = args.value(0)
    match kind:
        case "object" | "strictObject" | "looseObject":
            return shape_of(given, inner) if isinstance(given, Record) else inner(given)
        case "array":
            return {"type": "array", "items": inner(given)}
        case "optional":
            return inner(given)
        case "enum" | "nativeEnum":
            values = plain(given)
            return enum_of(list(values.values()) if isinstance(values, dict) else values)
        case "literal":
            return enum_of([plain(given)])
        case "union" | "discriminatedUnion" if isinstance(options := args.value(kind != "union"), Items):
            return {"anyOf": [inner(option.get()) for option in options.items]}
        case "any" | "unknown":
            return {}
        case _ if kind in SIMPLE:
            return {"type": SIMPLE[kind]}
    raise ValueError(f"unknown zod type {kind}")


def shape_of(shape: Record, inner: Inner) -> Schema:
    """An object, from its table of zod types."""
    types = {name: entry.get() for name, entry in shape.entries.items()}
    if shape.rest or not all(map(is_zod, types.values())):
        raise ValueError("not a table of zod types")
    return object_of({name: inner(each) for name, each in types.items()}, [n for n in types if _is_required(types[n])])


def _is_required(value: Value) -> bool:
    return isinstance(value, Foreign) and not any(name in _OPTIONAL for name, _ in value.calls)


def is_zod(value: Value) -> bool:
    return isinstance(value, Foreign) and value.package.partition("/")[0] == "zod"


def _prose(value: Value) -> str:
    if isinstance(value, Text) and value.static is not None:
        return value.static
    raise ValueError("a description that is filled in at run time")
