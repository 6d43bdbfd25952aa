"""Reads YAML and JSON files as values whose strings keep their place in the file."""

import re
from collections.abc import Iterator
from itertools import accumulate

import yaml

from scanner.project import Source
from scanner.prompts import Fragment
from scanner.resolver import evaluate, text
from scanner.resolver.values import Const, Items, Lazy, Opaque, Record, Text, Value, Where
from scanner.resolver.world import Context

_MAX_BYTES = 500_000
_MAX_DEPTH = 60
_CONSTANTS = {"true": True, "false": False, "yes": True, "no": False, "on": True, "off": False}


def load(source: Source, context: Context) -> Value:
    key = "document", source.path
    if key not in context.memo:
        context.memo[key] = _load(source)
    loaded: Value = context.memo[key]
    return loaded


def _load(source: Source) -> Value:
    whole = Where(source, 0, len(source.content))
    if len(source.content) > _MAX_BYTES:
        return Opaque("", whole, f"{source.path} is too large to read as data")
    content = source.content.decode()
    if source.path.endswith(".json"):
        content = content.replace("\t", " ")  # JSON is YAML, except that it may indent with tabs
    try:
        root = _compose(content.replace("\ufeff", "\n", 1) if content.startswith("\ufeff") else content)
    except yaml.YAMLError:
        return Opaque("", whole, f"{source.path} is not valid YAML or JSON")
    offsets = None if content.isascii() else [0, *accumulate(len(character.encode()) for character in content)]
    return _Document(source, offsets).lazy(root, "").get() if root else Const(None, whole)


def _compose(content: str) -> yaml.Node | None:
    """Composing builds no objects and expands no aliases, but it recurses, so the depth is checked first."""
    depth = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise yaml.YAMLError("nested too deeply")
    root: yaml.Node | None = yaml.compose(content, yaml.CSafeLoader)
    return root


class _Document:
    def __init__(self, source: Source, offsets: list[int] | None) -> None:
        self.source = source
        self.offsets = offsets  # the parser counts characters, and spans count bytes
        self.seen: dict[int, Lazy] = {}

    def lazy(self, node: yaml.Node, name: str) -> Lazy:
        marks = node.start_mark.index, node.end_mark.index
        where = Where(self.source, *(self.offsets[mark] if self.offsets else mark for mark in marks))
        return self.seen.setdefault(id(node), Lazy(lambda: self.value(node, where), name, where))

    def value(self, node: yaml.Node, where: Where) -> Value:
        if isinstance(node, yaml.MappingNode):
            pairs = [(str(key.value), value) for key, value in node.value if isinstance(key, yaml.ScalarNode)]
            merged = evaluate.record((None, self.lazy(value, key)) for key, value in pairs if key == "<<")
            return Record({**merged.entries, **{key: self.lazy(value, key) for key, value in pairs if key != "<<"}})
        if isinstance(node, yaml.SequenceNode):
            return Items(evaluate.capped([self.lazy(item, "") for item in node.value]))
        assert isinstance(node, yaml.ScalarNode)
        kind, written = node.tag.rpartition(":")[2], node.value
        if kind in ("null", "bool"):
            return Const(_CONSTANTS.get(written.lower()), where)
        if kind in ("int", "float") and re.fullmatch(r"-?\d{1,15}(\.\d+)?", written):
            return Const(int(written) if kind == "int" else float(written), where)
        if node.style == '"' and self.source.path.endswith(".json"):
            return text.literal(Where(self.source, where.start + 1, where.end - 1), '"')
        return Text(tuple(_aligned(written, node.style or "", where)))


def _aligned(value: str, style: str, where: Where) -> Iterator[Fragment]:
    """Find each word of a scalar in its source. What lies between two words is one fragment, however it is spelled."""
    source = where.source
    content = source.content
    position, end = where.start, where.end
    if style in ("|", ">"):
        position = content.find(b"\n", position, end) + 1 or end
        position = end - len(content[position:end].lstrip(b" "))
    elif style:
        position, end = content.index(style.encode(), position) + 1, end - 1

    def fragment(run: str, start: int, stop: int, quote: str) -> Fragment:
        return Fragment(run, source.path, source.line(start), start, stop, quote)

    gap = ""
    pending: Fragment | None = None
    for match in re.finditer(r"([^\s\"'\\]+)|.", value.encode(errors="replace").decode(), re.DOTALL):
        word = match[1]
        found = content.find(word.encode(), position, min(end, position + len(word) * 4 + 500)) if word else -1
        if gap.endswith(("\n", "\t")) and found > 0 and content[found - 1 : found] == b"\\" and word:
            found = content.find(word.encode(), found + 1, end)  # that was the letter of an escape
        if found < 0:
            gap += match[0]
            continue
        stop = found + len(match[0].encode())
        if pending and content[position:found] == gap.encode():
            pending = fragment(pending.text + gap + match[0], pending.start, stop, pending.quote)
        else:
            yield from [pending] if pending else []
            yield from [fragment(gap, position, found, f"yaml{style}")] if gap else []
            pending = fragment(match[0], found, stop, f"yaml{style}")
        gap, position = "", stop
    yield from [pending] if pending else []
    if gap or not pending:
        is_block_end = style in ("|", ">") and gap == "\n"
        yield fragment(
            gap, position, content.find(b"\n", position, end) + 1 or end if is_block_end else end, f"yaml{style}"
        )
