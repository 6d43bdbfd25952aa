"""A purpose, rule or criterion: plain text, or text with `enabled` and a scope beside it."""

from dataclasses import dataclass

from bench.yaml_nodes import Node


@dataclass(frozen=True)
class Statement:
    text: str
    enabled: bool = True
    component: Node | None = None  # keeps its line, because only an inventory can show that it matches nothing


def read_statement(node: Node, what: str, *, scoped: bool = False) -> Statement:
    if not (isinstance(node.value, dict) and node.value.keys() & {"text", "enabled", "component"}):
        return Statement(node.text(what).strip())
    fields = node.fields(what, ("text", "enabled", "component") if scoped else ("text", "enabled"))
    if "text" not in fields:
        raise node.error(f"{what} has no `text`. Add it.")
    if component := fields.get("component"):
        component.text("`component`")
    return Statement(fields["text"].text(what).strip(), is_enabled(fields), component)


def is_enabled(fields: dict[str, Node]) -> bool:
    return "enabled" not in fields or fields["enabled"].flag("enabled")
