"""Fills Python's three kinds of format string. What the arguments leave open stays a named slot."""

import re
from collections.abc import Callable
from itertools import count

from scanner.resolver import text
from scanner.resolver.values import Items, Lazy, Opaque, Record, Text, Value, Where, made_up, plain, ready

_BRACES = re.compile(
    r"\{\{|\}\}|\{(?P<field>\w*+(?:\.\w+|\[\w+\])*+)(?P<conversion>![rsa])?(?::(?P<spec>[^{}\s\"']*+))?\}"
)
_PERCENT = re.compile(r"%%|%(?:\((?P<field>\w+)\))?[-#0+]*+\d*+(?:\.\d+)?[sdifr]")
_DOLLAR = re.compile(r"\$\$|\$(?P<brace>\{)?(?P<field>[^\W\d]\w*)(?(brace)\})")

Lookup = Callable[[str], Lazy | None]


def field_value(field: str, lookup: Lookup, where: Where) -> Lazy:
    """Follow a field such as `user.name` or `rows[0]` into the arguments, and name the value after it."""
    root, *keys = re.findall(r"\w+", field) or [""]
    found = lookup(root)
    name = ".".join([found.name if found and root.isdigit() else root, *keys])
    for key in keys:
        holder = found.get() if found else None
        found = holder.entries.get(key) if isinstance(holder, Record) else None
    return Lazy(found.get, name, found.where) if found else ready(Opaque(name, where), where, name)


def braces(template: Text, lookup: Lookup, where: Where) -> Value:
    """str.format. `lookup` is asked for a field's name, or for its position as digits."""
    positions = count()

    def fill(match: re.Match[str], covered: Text) -> Lazy | Text:
        if match["field"] is None:
            return text.halved(covered)
        found = field_value(match["field"] or str(next(positions)), lookup, where)
        if not match["spec"] and match["conversion"] in (None, "!s"):
            return found
        return ready(Opaque(found.name, where, inputs=(found,)), where, found.name)

    return _fill(template, "format", _BRACES, fill, where)


def percent(template: Text, given: Lazy, where: Where) -> Value:
    value = given.get()
    remaining = iter(value.items if isinstance(value, Items) else [given])

    def fill(match: re.Match[str], covered: Text) -> Lazy | Text:
        if match[0] == "%%":
            return text.halved(covered)
        if match["field"]:
            found = field_value(match["field"], (value.entries if isinstance(value, Record) else {}).get, where)
        else:
            found = next(remaining, None) or ready(Opaque(given.name, where), where, given.name)
        if match[0][-1] == "s" or len(match[0]) > 20:
            return found
        try:
            return made_up(re.sub(r"\(\w+\)|\d{3,}", "", match[0]) % plain(found.get()), where)
        except (ValueError, TypeError):
            return ready(Opaque(found.name, where, inputs=(found,)), where, found.name)

    return _fill(template, "percent", _PERCENT, fill, where)


def dollars(template: Text, lookup: Lookup, where: Where) -> Value:
    """string.Template."""

    def fill(match: re.Match[str], covered: Text) -> Lazy | Text:
        return field_value(match["field"], lookup, where) if match["field"] else text.halved(covered)

    return _fill(template, "dollar", _DOLLAR, fill, where)


def placeholders(given: Lazy, field: re.Pattern[str]) -> Lazy:
    """A framework's own way to mark where run-time values go. Whatever `field` does not match stays as it is."""
    template, where = given.get(), given.where
    if not isinstance(template, Text):
        return given
    filled = _fill(
        template, "placeholder", field, lambda match, _: field_value(match["field"], lambda _: None, where), where
    )
    return ready(filled, where, given.name)


def _fill(
    template: Text,
    syntax: str,
    field: re.Pattern[str],
    fill: Callable[[re.Match[str], Text], Lazy | Text],
    where: Where,
) -> Value:
    return text.substitute(
        text.as_template(template, syntax), list(field.finditer(text.flatten(template))), fill, where
    )
