"""Whether two variants send the same thing, and which variant of the base each of the head's came from."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby

from scanner.inventory import Tool, Variant
from scanner.prompts import Fragment, Hole, Message, Unknown, display

Pair = tuple[Variant | None, Variant | None]  # base, head


def fingerprint(variant: Variant) -> str:
    """All that decides a request, and nothing about where or how it is written.

    The order of a schema's keys counts, because a model writes its fields in that order.
    """
    return json.dumps(
        [
            [[message.role, *_content(message)] for message in variant.messages],
            [variant.provider, variant.model or variant.default_model, variant.endpoint],
            sorted(variant.parameters.items()),
            variant.tools and [offered(tool) for tool in variant.tools],
            variant.output_schema,
            sorted((name, unknown.source) for name, unknown in variant.unknowns.items()),
        ]
    )


def offered(tool: Tool) -> dict[str, object]:
    """What the model is told about a tool."""
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": tool.strict}


def _content(message: Message) -> Iterator[object]:
    for is_text, parts in groupby(message.parts, lambda part: isinstance(part, Fragment)):
        if is_text:
            if text := display(parts):
                yield text
            continue
        for part in parts:
            if isinstance(part, Hole):
                yield ["hole", "" if message.role == "conversation" else part.name, part.source]
            elif isinstance(part, Unknown):
                yield ["unknown", part.source]


def unread_changes(base: Variant | None, head: Variant) -> list[str]:
    """The names of what changed behind the parts that a bench cannot reproduce."""
    before, after = _unread(base) if base else {}, _unread(head)
    sources = set(before.values())
    # A variable that was only renamed keeps its source. A variable that is gone is a change that a bench does see.
    names = [name for name, source in after.items() if source != before.get(name, source if source in sources else "")]
    return names + [name for name in (base.unknowns if base else ()) if name not in head.unknowns]


def _unread(variant: Variant) -> dict[str, str]:
    holes: dict[str, set[str]] = {}
    for message in variant.messages:
        for part in message.parts:
            if isinstance(part, Hole):
                holes.setdefault(f"the text behind {part.name}", set()).add(part.source)
    sources = {name: "".join(sorted(each)) for name, each in holes.items()}
    return sources | {name: f"{name} {unknown.source}" for name, unknown in variant.unknowns.items()}


def pair_variants(base: Sequence[Variant], head: Sequence[Variant]) -> list[Pair]:
    """Every head variant in order, with its base or None, and then the base variants that are gone."""
    partner: dict[int, int] = {}  # head index: base index
    keys: tuple[Callable[[Variant], Hashable], ...] = (lambda variant: variant.label, fingerprint)
    for key in keys:
        taken = set(partner.values())
        free = {key(variant): index for index, variant in enumerate(base) if index not in taken}
        for index, variant in enumerate(head):
            if index not in partner and key(variant) in free:
                partner[index] = free.pop(key(variant))
    taken = set(partner.values())
    old = {index: _words(variant) for index, variant in enumerate(base) if index not in taken}
    new = {index: _words(variant) for index, variant in enumerate(head) if index not in partner}
    for _, h, b in sorted((-len(new[h] & old[b]) / (len(new[h] | old[b]) or 1), h, b) for h in new for b in old):
        if h not in partner and b not in taken:
            partner[h] = b
            taken.add(b)
    pairs: list[Pair] = [(base[partner[i]] if i in partner else None, variant) for i, variant in enumerate(head)]
    return pairs + [(variant, None) for index, variant in enumerate(base) if index not in taken]


def _words(variant: Variant) -> set[str]:
    return {word for message in variant.messages for word in display(message.parts).split()}
