"""Derives JSON Schema from Python annotations and classes, from zod, or from a schema written out."""

import re
from dataclasses import dataclass
from typing import Any

from scanner.reading import zod
from scanner.reading.draft import Draft
from scanner.reading.json_schema import SIMPLE, SIZES, Schema, enum_of, object_of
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

_ARRAYS = frozenset({"list", "List", "Sequence", "Iterable", "set", "Set", "tuple", "Tuple"})
_BOUNDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "pattern": "pattern",
    "examples": "examples",
}
_CONTEXT_TYPES = re.compile(r"RunContext|ToolContext|RunnableConfig|ToolRuntime|Injected|\b(Context|Agent|Team)\b")
_WRAPPERS = {
    **dict.fromkeys(["zodResponseFormat", "zodTextFormat", "zodToJsonSchema", "jsonSchema", "zodSchema"], ""),
    **dict.fromkeys(["AgentOutputSchema", "ToolOutput", "NativeOutput", "ToolStrategy", "ProviderStrategy"], ""),
    **dict.fromkeys(["toJSONSchema", "zodOutputFormat"], ""),
    "object": "schema",
}
_MAX_DEPTH = 20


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


def signature_schema(function: Function, frame: Frame, *, whole_docstring: bool = False) -> tuple[str, Schema | None]:
    """A Python function's description and parameters, as agent frameworks derive them."""
    scope, outer = function.scope, function.outer
    written = docstring(scope, outer)
    description, described = (written, {}) if whole_docstring else split_docstring(written)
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
    return description, object_of(properties, required)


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
            case Record() if any(zod.is_zod(e.get()) for e in value.entries.values()):
                return zod.shape_of(value, self.schema)
            case Record():
                return dict(self._data(value))
            case Foreign() if zod.is_zod(value) and value.name != "toJSONSchema":
                return zod.chained(value, self.schema)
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
                return enum_of([plain(member) for member in members])
            case "Annotated" | "Required" | "NotRequired" if members:
                schema = self.schema(members[0])
                for note in members[1:]:
                    schema |= {"description": note.static} if isinstance(note, Text) else _constraints(note, schema)
                return schema
            case name if name in _ARRAYS:
                return {"type": "array", "items": self.schema(members[0]) if members else {}}
            case name if name in SIMPLE:
                return {"type": SIMPLE[name]}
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
            return enum_of([plain(each.get()) for each in members if each and not isinstance(each.get(), Function)])
        properties, required = {}, {}
        for ancestor in reversed(classes.own_lineage(cls)):
            for name, annotation in ancestor.scope.types.items():
                if not name.startswith("_") and "ClassVar" not in ancestor.outer.where(annotation).code:
                    default = classes.member(ancestor, name, None)
                    name = _alias(default.get()) or name if default else name
                    properties[name], required[name] = self.field(
                        annotation, default.get() if default else None, ancestor.outer
                    )
        description = docstring(cls.scope, cls.outer)
        schema = object_of(properties, [name for name in required if required[name]])
        return schema | ({"description": description} if description else {})


def _alias(declaration: Value) -> str | None:
    given = declaration.args.named.get("alias") if isinstance(declaration, Foreign) and declaration.args else None
    return static(given.get()) if given else None


def _constraints(declaration: Value, schema: Schema) -> Schema:
    """What a pydantic Field(...) adds."""
    if not isinstance(declaration, Foreign) or declaration.name != "Field" or not declaration.args:
        return {}
    size = SIZES.get(schema.get("type", ""), "Length")
    keywords = {**_BOUNDS, "description": "description", "min_length": f"min{size}", "max_length": f"max{size}"}
    named = declaration.args.named
    return {
        keywords[key]: plain(named[key].get()) for key in named if key in keywords and not is_none(named[key].get())
    }
