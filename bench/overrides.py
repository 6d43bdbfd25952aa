"""Reads what a library file says about the scan: values that the code leaves open, and how systems are grouped."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from bench.yaml_nodes import Node
from scanner.reading.models import PROVIDERS, provider_named

KEYS = ("model", "provider", "vars", "tools", "output_schema", "name", "merge", "split", "ignore")
OMIT = "omit"
_ADDRESS_KEYS = ("endpoint", "base_url", "api_base", "url", "api_key")
_NO_ADDRESS = "a repository cannot choose an endpoint or a key. Whoever runs Pullbench sets those in the environment."

Kind = Literal["model", "provider", "variable", "tool", "output_schema"]


class Key(NamedTuple):
    kind: Kind
    name: str = ""  # of a variable or tool; a tool with no name stands for all that could not be read

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" if self.name else "tools" if self.kind == "tool" else self.kind


@dataclass(frozen=True)
class Supply:
    """Equal to another wherever that is written."""

    value: Any  # text, a JSON Schema, a tool's fields, or OMIT for a tool
    node: Node = field(compare=False)


@dataclass(frozen=True)
class Overrides:
    supplies: dict[Key, Supply]
    name: Node | None
    merge: tuple[Node, ...]
    split: Node | None  # these two are None unless they are true
    ignore: Node | None


def refuse_addresses(root: Node) -> None:
    for key, node in root.fields("a library file").items():
        if key.lower() in _ADDRESS_KEYS:
            raise node.error(f"remove `{key}`: {_NO_ADDRESS}")


def read_overrides(fields: dict[str, Node]) -> Overrides:
    merge = tuple(fields["merge"].items()) if "merge" in fields else ()
    for node in merge:
        node.text("a system under `merge`")
    if name := fields.get("name"):
        name.text("`name`")
    split, ignore = (fields[key] if key in fields and fields[key].flag(key) else None for key in ("split", "ignore"))
    return Overrides(dict(_supplies(fields)), name, merge, split, ignore)


def check_schemas(overrides: Overrides) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    for key, supply in overrides.supplies.items():
        if isinstance(supply.value, dict):
            try:
                Draft202012Validator.check_schema(supply.value.get("parameters", {}) if key.name else supply.value)
            except SchemaError as error:
                raise supply.node.error(f"this is not a valid JSON Schema: {error.message[:200]}.") from None


def _supplies(fields: dict[str, Node]) -> Iterator[tuple[Key, Supply]]:
    if node := fields.get("model"):
        yield Key("model"), Supply(_model(node), node)
    if (node := fields.get("provider")) and not node.blank:  # the model's name often says it
        if not (provider := provider_named(node.text("`provider`").strip())):
            raise node.error(f"`provider` must be one of: {', '.join(dict.fromkeys(PROVIDERS.values()))}.")
        yield Key("provider"), Supply(provider, node)
    if node := fields.get("output_schema"):
        yield Key("output_schema"), Supply(_schema(node, "`output_schema`"), node)
    for name, node in fields["vars"].fields("`vars`").items() if "vars" in fields else ():
        yield Key("variable", name), Supply(node.text(f"the variable {name[:80]!r}", may_be_empty=not node.blank), node)
    if (tools := fields.get("tools")) and isinstance(tools.value, dict):
        yield from ((Key("tool", name), Supply(_tool(node), node)) for name, node in tools.fields("`tools`").items())
    elif tools:
        if not _omits(tools):
            raise tools.error(f"`tools` must be `{OMIT}`, or each tool's name with its `description` and `parameters`.")
        yield Key("tool"), Supply(OMIT, tools)


def _model(node: Node) -> str:
    name = node.text("`model`").strip()
    if "://" in name:
        raise node.error(f"`model` must be a model's name: {_NO_ADDRESS}")
    if not re.fullmatch(r"[!-~]{1,200}", name):
        raise node.error("`model` must be one name without spaces, such as gpt-4o-mini.")
    return name


def _schema(node: Node, what: str) -> Any:
    if not node.fields(what):
        raise node.error(f"{what} is empty. Write its JSON Schema, with at least a `type`.")
    return node.json()


def _omits(node: Node) -> bool:
    return isinstance(node.value, str) and node.value.strip().lower() == OMIT


def _tool(node: Node) -> Any:
    if _omits(node):
        return OMIT
    fields = node.fields(f"a tool that is not `{OMIT}`", ("name", "description", "parameters", "strict"))
    if "parameters" not in fields:
        raise node.error(
            f"this tool has no `parameters`. Give their JSON Schema, or write `{OMIT}` as the tool's value."
        )
    tool: dict[str, Any] = {key: fields[key].text(f"`{key}`") for key in ("name", "description") if key in fields}
    if "strict" in fields:
        tool["strict"] = fields["strict"].flag("strict")
    return tool | {"parameters": _schema(fields["parameters"], "`parameters`")}
