"""Selectors: small strings that pick an argument out of a call.

    model             a keyword argument or, in JavaScript, a key of an options object; maxTokens matches max_tokens
    0                 a positional argument
    config.system     a key inside it, be it a dictionary or a library's settings object
    ^base_url         the same on any earlier call along the path, such as the client's constructor
    start_chat:tools  the same on the earlier call of that name
    .                 the call's own options, as a whole

Alternatives are separated by spaces, and the first that is given wins.
"""

from collections.abc import Iterator, Mapping

from scanner.resolver import objects
from scanner.resolver.values import Args, Foreign, Instance, Items, Lazy, Opaque, Record, is_none, ready
from scanner.resolver.world import Frame


def plain_key(key: str) -> str:
    return key.replace("_", "").lower()


def select(call: Foreign, selector: str, frame: Frame) -> Lazy | None:
    return next(select_all(call, selector, frame), None)


def select_all(call: Foreign, selector: str, frame: Frame) -> Iterator[Lazy]:
    for alternative in selector.split():
        callee, _, path = alternative.lstrip("^").rpartition(":")
        for args in _holders(call, callee, earlier=alternative.startswith("^")):
            found = _follow(args, path, frame)
            if found and not is_none(found.get()) and not _is_omitted(found):
                yield found


def _holders(call: Foreign, callee: str, *, earlier: bool) -> Iterator[Args]:
    """The arguments to look in, nearest first."""
    if call.assigned:  # `agent.instructions = ...` and `openai.base_url = ...` outrank what a call was given
        yield Args(call.calls[-1][1].where, named=call.assigned)
    if callee:
        yield from (args for name, args in reversed(call.calls) if name == callee)
    else:
        yield from (args for _, args in reversed(call.calls[:-1] if earlier else call.calls[-1:]))


def _is_omitted(found: Lazy) -> bool:
    value = found.get()
    return isinstance(value, Foreign) and value.name.lower().replace("_", "") in ("notgiven", "omit")


def _follow(args: Args, path: str, frame: Frame) -> Lazy | None:
    if path == ".":
        return ready(args.options(), args.where)
    first, *keys = path.split(".")
    found = args.get(int(first)) if first.isdecimal() else _entry(args.options().entries, first)
    for key in keys:
        found = found and field(found, key, frame)
    return found


def field(holder: Lazy, key: str, frame: Frame) -> Lazy | None:
    """A key of a dictionary, of a library's settings object or of one of the repository's own objects."""
    value = holder.get()
    match value:
        case Record():
            return _entry(value.entries, key)
        case Items() if key.isdecimal():
            return value.items[int(key)] if int(key) < len(value.items) else None
        case Foreign(args=Args() as args) if key.isdecimal():
            return args.get(int(key))
        case Foreign(args=Args() as args):
            return _entry(value.assigned, key) or _entry(args.options().entries, key)
        case Instance():
            missing = Opaque(key, holder.where)
            found = objects.attribute(value, key, missing, frame)
            return (
                None
                if found is missing or (isinstance(found, Foreign) and not found.args)
                else ready(found, holder.where, key)
            )
    return None


def _entry(entries: Mapping[str, Lazy], key: str) -> Lazy | None:
    wanted = plain_key(key)
    return entries.get(key) or next((entry for name, entry in entries.items() if plain_key(name) == wanted), None)
