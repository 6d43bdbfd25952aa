"""Derives JSON Schema from Python annotations and classes, from zod, or from a schema written out."""

import re
from dataclasses import dataclass
from typing import Any

from scanner.reading.draft import Draft
from scanner.reading.select import field
from scanner.resolver import classes, evaluate, flow, text
from scanner.resolver.values import (
    Args,
    Class,
    Const,
    Foreign,
    Function,
    Items,
    Lazy,
    Opaque,
    Record,
    Text,
    Value,
    is_none,
    plain,
    static,
)
from scanner.resolver.world import Frame
from scanner.syntax import ir

Schema = dict[str, Any]

_SIMPLE = {
    **dict.fromkeys(["str", "string", "EmailStr", "HttpUrl", "AnyUrl", "Path", "UUID", "date", "datetime"], "string"),
    **dict.fromkeys(["email", "url", "uuid", "STRING"], "string"),
    **dict.fromkeys(["int", "bigint", "PositiveInt", "NonNegativeInt", "conint"], "integer"),
    **dict.fromkeys(["float", "number", "Decimal", "PositiveFloat", "confloat"], "number"),
    **dict.fromkeys(["bool", "boolean"], "boolean"),
    **dict.fromkeys(["dict", "Dict", "Mapping", "record"], "object"),
    "null": "null",
}
_ARRAYS = frozenset({"list", "List", "Sequence", "Iterable", "set", "Set", "tuple", "Tuple"})
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum", "pattern": "pattern"}
_SIZES = {"string": "Length", "array": "Items"}
_CONTEXT_TYPES = re.compile(r"RunContext|ToolContext|RunnableConfig|ToolRuntime|Injected|\b(Context|Agent|Team)\b")
_WRAPPERS = {
    **dict.fromkeys(["zodResponseFormat", "zodTextFormat", "zodToJsonSchema", "jsonSchema", "zodSchema"], ""),
    **dict.fromkeys(["AgentOutputSchema", "ToolOutput", "NativeOutput", "ToolStrategy", "ProviderStrategy"], ""),
    **dict.fromkeys(["toJSONSchema", "zodOutputFormat"], ""),
    "object": "schema",
}
_MAX_DEPTH = 12


def read_output(draft: Draft, given: Lazy) -> None:
    """The argument that says what form the answer takes."""
    value, frame = given.get(), draft.frame
    declared = field(given, "type", frame) if isinstance(value, Record) else None
    kind = static(declared.get() if declared else value)
    if kind in ("text", "text/plain") or (isinstance(value, Foreign) and value.name in ("str", "text")):
        return
    if isinstance(value, Opaque) and value.usually_empty:
        return
    if kind in ("json_object", "json", "application/json"):
        draft.parameters["response_format"] = {"type": "json_object"}
        return
    if kind == "json_schema":
        given = field(given, "json_schema", frame) or given
        given = field(given, "schema", frame) or given
    draft.output_schema = schema_of(given, frame)
    if draft.output_schema is None:
        draft.unknown["output_schema"] = given


def schema_of(given: Lazy, frame: Frame) -> Schema | None:
    try:
        return _Reader(frame).schema(given.get())
    except ValueError:
        return None


def signature_schema(function: Function, frame: Frame) -> tuple[str, Schema | None]:
    """A Python function's description and parameters, as agent frameworks derive them."""
    scope, outer = function.scope, function.outer
    description, described = split_docstring(docstring(scope, outer))
    reader = _Reader(frame)
    properties, required = {}, []
    try:
        for param in scope.params:
            annotation = scope.types.get(param.name)
            is_context = param.name in ("tool_context", "run_context", "session_state") or (
                annotation and _CONTEXT_TYPES.search(outer.where(annotation).code)
            )
            if is_context or param.kind.startswith("*"):
                continue
            default = evaluate.evaluate(param.default, outer) if param.default else None
            properties[param.name], is_required = reader.field(annotation, default, outer)
            if param.name in described:
                properties[param.name].setdefault("description", described[param.name])
            required += [param.name] * is_required
    except ValueError:
        return description, None
    return description, _object(properties, required)


def docstring(scope: ir.Scope, outer: Frame) -> str:
    written = evaluate.evaluate(scope.doc, outer) if scope.doc else None
    return (static(text.tidy(written, outer.where(scope))) or "") if isinstance(written, Text) else ""


def split_docstring(doc: str) -> tuple[str, dict[str, str]]:
    """The summary, and each parameter's description in the Google or Sphinx style."""
    summary, *sections = re.split(r"(?m)^(?:(?:Args|Arguments|Parameters|Returns|Raises):[ \t]*$|(?=:param ))", doc)
    entries = re.findall(
        r"(?m)^(?:[ \t]++|:param )(\w+)(?: \([^)\n]*+\))?: *+(.*(?:\n {6,}+\S.*)*+)", "\n".join(sections)
    )
    return summary.strip(), {name: " ".join(words.split()) for name, words in entries}


def strict(schema: Any) -> Any:
    """As the OpenAI libraries send it: every property required, and no others allowed."""
    if isinstance(schema, list):
        return [strict(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: strict(value) for key, value in schema.items() if not (key == "default" and value is None)}
    if inner.get("type") == "object" and isinstance(inner.get("properties"), dict):
        inner |= {"required": list(inner["properties"]), "additionalProperties": False}
    return inner


def _object(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


@dataclass
class _Reader:
    """Raises ValueError at anything that it cannot express."""

    frame: Frame
    depth: int = 0

    def schema(self, value: Value) -> Schema:
        if self.depth > _MAX_DEPTH or not self.frame.world.spend(5):
            raise ValueError("recursive or too large")
        self.depth += 1
        found = self._schema(value)
        self.depth -= 1
        return found

    def _schema(self, value: Value) -> Schema:
        match value:
            case Const(value=None):
                return {"type": "null"}
            case Class():
                return self._class(value)
            case Record() if any(isinstance(e.get(), Foreign) and _is_zod(e.get()) for e in value.entries.values()):
                return self._zod_object(value)
            case Record():
                return dict(self._data(value))
            case Foreign() if _is_zod(value) and value.name != "toJSONSchema":
                return self._zod(value)[0]
            case Foreign(args=Args() as args) if value.name in _WRAPPERS and args.positional:
                inner = field(args.positional[0], _WRAPPERS[value.name], self.frame) if _WRAPPERS[value.name] else None
                return self.schema((inner or args.positional[0]).get())
            case Foreign(args=Args() as args) if value.name == "Schema":
                return dict(self._data(Record(args.named)))
            case Foreign():
                return self._annotation(value)
            case Opaque(inputs=(model,)) if isinstance(model.get(), Class):
                return self.schema(model.get())  # Model.model_json_schema()
        raise ValueError("not a schema")

    def _data(self, value: Value, key: str = "", nesting: int = 0) -> Any:
        """A schema written out, in which Google's SDKs spell types as constants."""
        match value:
            case _ if nesting > 3 * _MAX_DEPTH or not self.frame.world.spend(2):
                raise ValueError("too large")
            case Foreign(calls=()) if key == "type":
                return value.name.lower()
            case Text(static=str(kind)) if key == "type":
                return kind.lower()
            case Foreign() | Class():
                return self.schema(value)
            case Record(rest=None):
                return {name: self._data(entry.get(), name, nesting + 1) for name, entry in value.entries.items()}
        return plain(value)

    def _annotation(self, kind: Foreign) -> Schema:
        inner = kind.subscript.get() if kind.subscript else None
        members = [item.get() for item in inner.items] if isinstance(inner, Items) else [inner] if inner else []
        if kind.name == "|" and kind.args:
            members = [item.get() for item in kind.args.positional]
        match kind.name:
            case "|" | "Union":
                return {"anyOf": [self.schema(member) for member in members]}
            case "Optional" if members:
                return {"anyOf": [self.schema(members[0]), {"type": "null"}]}
            case "Literal":
                return _enum([plain(member) for member in members])
            case "Annotated" | "Required" | "NotRequired" if members:
                schema = self.schema(members[0])
                for note in members[1:]:
                    schema |= {"description": note.static} if isinstance(note, Text) else _constraints(note, schema)
                return schema
            case name if name in _ARRAYS:
                return {"type": "array", "items": self.schema(members[0]) if members else {}}
            case name if name in _SIMPLE:
                return {"type": _SIMPLE[name]}
            case "Any" | "object":
                return {}
        raise ValueError(f"unknown type {kind.name}")

    def field(self, annotation: ir.Expr | None, default: Value | None, frame: Frame) -> tuple[Schema, bool]:
        if isinstance(annotation, ir.Chars):
            annotation = ir.Name(flow.END, flow.END, frame.where(annotation).code)
        schema = self.schema(evaluate.evaluate(annotation, frame)) if annotation else {}
        if default is None:
            return schema, not (annotation and "NotRequired" in frame.where(annotation).code)
        schema |= _constraints(default, schema)
        usual = classes.field_default(default, frame)
        if isinstance(usual, Const | Text) and (isinstance(usual, Const) or usual.static is not None):
            schema["default"] = plain(usual)
        return schema, usual is None

    def _class(self, cls: Class) -> Schema:
        if classes.is_enum(cls):
            members = (classes.member(cls, name, None) for name in cls.scope.flow)
            return _enum([plain(each.get()) for each in members if each and not isinstance(each.get(), Function)])
        properties, required = {}, {}
        for ancestor in reversed(classes.own_lineage(cls)):
            for name, annotation in ancestor.scope.types.items():
                if not name.startswith("_") and "ClassVar" not in ancestor.outer.where(annotation).code:
                    default = classes.member(ancestor, name, None)
                    properties[name], required[name] = self.field(
                        annotation, default.get() if default else None, ancestor.outer
                    )
        description = docstring(cls.scope, cls.outer)
        schema = _object(properties, [name for name in required if required[name]])
        return schema | ({"description": description} if description else {})

    def _zod(self, chain: Foreign) -> tuple[Schema, bool]:
        """The schema, and whether a property of this type is required."""
        if not chain.calls:
            raise ValueError("not a zod type")
        (kind, first), *modifiers = chain.calls
        schema, is_required = self._zod_base(kind, first), kind != "optional"
        for name, args in modifiers:
            given = args.value(0)
            is_required &= name not in ("optional", "nullish", "default", "catch")
            if name == "describe":
                schema["description"] = _prose(given)
            elif name == "default" and isinstance(given, Const | Text):
                schema["default"] = plain(given)
            elif name in ("nullable", "nullish"):
                schema = {"anyOf": [schema, {"type": "null"}]}
            elif name == "array":
                schema = {"type": "array", "items": schema}
            elif name == "int":
                schema["type"] = "integer"
            elif name in ("min", "max", "length") and isinstance(given, Const):
                size = _SIZES.get(schema.get("type", ""), "imum")
                schema |= {bound + size: given.value for bound in ("min", "max") if name in (bound, "length")}
            elif name in ("extend", "merge"):
                more = self.schema(given) if isinstance(given, Foreign) else self._zod_object(given)
                properties = schema.get("properties", {}) | more.get("properties", {})
                schema = _object(properties, [*schema.get("required", ()), *more.get("required", ())])
            elif name == "partial":
                schema.pop("required", None)
            elif name in ("pick", "omit") and isinstance(given, Record):
                kept = {
                    k: v for k, v in schema.get("properties", {}).items() if (k in given.entries) == (name == "pick")
                }
                schema = _object(kept, [key for key in schema.get("required", ()) if key in kept])
        return schema, is_required

    def _zod_base(self, kind: str, args: Args) -> Schema:
        given = args.value(0)
        match kind:
            case "object" | "strictObject" | "looseObject":
                return self._zod_object(given)
            case "array":
                return {"type": "array", "items": self.schema(given)}
            case "optional":
                return self.schema(given)
            case "enum" | "nativeEnum":
                values = plain(given)
                return _enum(list(values.values() if isinstance(values, dict) else values or ()))
            case "literal":
                return _enum([plain(given)])
            case "union" | "discriminatedUnion" if isinstance(options := args.value(kind != "union"), Items):
                return {"anyOf": [self.schema(option.get()) for option in options.items]}
            case "any" | "unknown":
                return {}
            case _ if kind in _SIMPLE:
                return {"type": _SIMPLE[kind]}
        raise ValueError(f"unknown zod type {kind}")

    def _zod_object(self, shape: Value) -> Schema:
        if not isinstance(shape, Record) or shape.rest or self.depth > _MAX_DEPTH or not self.frame.world.spend(5):
            raise ValueError("unknown keys")
        self.depth += 1
        fields = {}
        for name, entry in shape.entries.items():
            if not isinstance(value := entry.get(), Foreign):
                raise ValueError("not a zod type")
            fields[name] = self._zod(value)
        self.depth -= 1
        return _object({name: each[0] for name, each in fields.items()}, [name for name in fields if fields[name][1]])


def _is_zod(value: Value) -> bool:
    return isinstance(value, Foreign) and value.package.partition("/")[0] == "zod"


def _prose(value: Value) -> str:
    if isinstance(value, Text) and value.static is not None:
        return value.static
    raise ValueError("a description that is filled in at run time")


def _enum(values: list[Any]) -> Schema:
    return ({"type": "string"} if all(isinstance(value, str) for value in values) else {}) | {"enum": values}


def _constraints(declaration: Value, schema: Schema) -> Schema:
    """What a pydantic Field(...) adds."""
    if not isinstance(declaration, Foreign) or declaration.name != "Field" or not declaration.args:
        return {}
    size = _SIZES.get(schema.get("type", ""), "Length")
    keywords = {**_BOUNDS, "description": "description", "min_length": f"min{size}", "max_length": f"max{size}"}
    named = declaration.args.named
    return {
        keywords[key]: plain(named[key].get()) for key in named if key in keywords and not is_none(named[key].get())
    }
