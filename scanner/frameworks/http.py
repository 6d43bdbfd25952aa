"""Requests that the code posts to a model's HTTP API by itself, with no SDK."""

import re

from scanner.reading import models
from scanner.reading.draft import Draft
from scanner.reading.filling import fill
from scanner.reading.shapes import Framework, Site
from scanner.resolver import text
from scanner.resolver.standard import before_dumping
from scanner.resolver.values import Args, Foreign, Record, Slot, Text, ready

_PATHS = r"/(?:chat/completions|v1/messages|v1/responses|api/generate|api/chat)\b"
_BODY = Site(
    kind="call",
    calls="",
    provider="openai",
    system="system instructions",
    messages="messages",
    text="input prompt",
    schema="response_format",
    settings=". options",
)


def _read(call: Foreign, draft: Draft) -> bool:
    """A front end may post to its own /api/chat, but only a model's API is told both a model and what to answer."""
    url, given = draft.select(call, "url 0"), draft.select(call, "json body data content 1")
    body = (before_dumping(given, draft.frame) or given).get() if given else None
    address = url.get() if url else None
    if not url or not isinstance(body, Record) or not isinstance(address, Text) or "model" not in body.entries:
        return False
    flat = text.flatten(address)
    if not re.search(_PATHS, flat) or flat.startswith("/") or not {"messages", "prompt", "input"} & body.entries.keys():
        return False
    if "/api/" in flat and not re.search(r"completions|11434", flat) and "stream" not in body.entries:
        return False
    fill(draft, Foreign("", "()", (("", Args(draft.where, named=body.entries, rest=body.rest)),)), _BODY)
    first = address.parts[0] if flat[0] != text.SLOT else next(part for part in address.parts if isinstance(part, Slot))
    models.read_endpoint(draft, ready(first.value, url.where, first.name) if isinstance(first, Slot) else url)
    return True


HTTP = Framework(
    name="http",
    packages="requests httpx aiohttp axios node-fetch globalThis",
    mark=_PATHS,
    sites=(Site(kind="call", calls="post fetch", model="", tools="", settings="", read=_read),),
)
