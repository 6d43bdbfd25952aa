"""Fingerprints what lies behind a value that we could not resolve, so that a change there is never missed."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from scanner.prompts import Fragment
from scanner.reading.draft import Draft
from scanner.resolver.evaluate import TOO_COMPLEX
from scanner.resolver.values import Class, Const, Foreign, Function, Instance, Items, Lazy, Opaque, Record, Text, Value

_PROSE = 80  # a shorter argument is a key or a query, not wording that ends up in the prompt
_QUOTED_WORDS = re.compile(r""""[^"]*+"|'[^']*+'|`[^`]*+`""")
_MAX_DEPTH = 12
_MOST_VALUES = 300


def digest(texts: Iterable[str]) -> str:
    joined = "\0".join(texts)
    return hashlib.sha256(joined.encode(errors="replace")).hexdigest()[:16] if joined.strip("\0") else ""


def of_hole(value: Value, draft: Draft) -> str:
    """Only the repository's wording counts: how the application obtains its data is no change to the prompt."""
    return digest(_wording(value, draft, 0, {}, everything=False))


def of_unknown(given: Lazy, draft: Draft) -> str:
    value = given.get()
    texts = [
        "" if given.where.code.isidentifier() else given.where.code,
        *_wording(value, draft, 0, {}, everything=True),
    ]
    if isinstance(value, Opaque) and value.reason == TOO_COMPLEX:
        texts.append(of_files((path for path, _ in draft.frame.world.frames), draft))
    return digest(texts) or "0"


def of_files(paths: Iterable[str], draft: Draft) -> str:
    """The last resort, for when we gave up: any change to these files counts."""
    project = draft.frame.world.context.project
    return digest(project.blob(path) for path in sorted(set(paths)))


def _wording(value: Value, draft: Draft, depth: int, seen: dict[int, Value], *, everything: bool) -> Iterator[str]:
    if depth > _MAX_DEPTH or len(seen) > _MOST_VALUES or id(value) in seen or not draft.frame.world.spend():
        return
    seen[id(value)] = value
    inner: list[Lazy] = []
    arguments: list[Lazy] = []
    match value:
        case Text():
            for part in value.parts:
                if isinstance(part, Fragment):
                    yield part.text
                else:
                    yield from _wording(part.value, draft, depth + 1, seen, everything=everything)
        case Opaque():
            inner, arguments = list(value.inputs), list(value.arguments)
            yield value.where.code if everything and len(value.where.code) < 1_000 else ""
        case Items():
            inner = list(value.items)
        case Record():
            yield from value.entries
            inner = list(value.entries.values())
        case Foreign() if everything or not any(name in draft.catalog.site_names for name, _ in value.calls):
            yield value.path if everything else ""
            arguments = [arg for _, args in value.calls for arg in (*args.positional, *args.named.values())]
        case Const() if everything:
            yield repr(value.value)
        case Function() | Class() if everything:
            yield value.outer.where(value.scope).code
        case Function():
            yield from (each for each in _QUOTED_WORDS.findall(value.outer.where(value.scope).code) if " " in each)
        case Instance() if everything:
            yield value.of.outer.where(value.of.scope).code
            arguments = [*value.args.positional, *value.args.named.values()] if value.args else []
    for each in inner + arguments:
        found = draft.frame.world.briefly(each.get)
        yield each.where.code if everything and found is None else ""
        if found and (everything or each in inner or _is_prose(found)):
            yield from _wording(found, draft, depth + 1, seen, everything=everything)


def _is_prose(value: Value) -> bool:
    if not isinstance(value, Text):
        return isinstance(value, Function)  # a callback, as of `reduce`, may format the data
    written = "".join(part.text for part in value.parts if isinstance(part, Fragment))
    return len(written) >= _PROSE and " " in written and not written.lstrip().upper().startswith(("SELECT ", "WITH "))
