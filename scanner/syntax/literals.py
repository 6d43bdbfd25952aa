"""Decodes the inside of a string literal into runs of text, each with the bytes that spell it."""

import re
import unicodedata
from collections.abc import Iterator

_SIMPLE = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r\n": "", "\r": ""}
_PYTHON_SIMPLE = {**_SIMPLE, "a": "\a"}

_NEWLINE = rb"\r\n?"
_BRACES = rb"|\{\{|\}\}"
_PYTHON_ESCAPE = (
    rb"|\\(?:\r\n|[\r\n\\'\"abfnrtv]|[0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|N\{[^}]{1,99}\})"
)
_JAVASCRIPT_ESCAPE = (
    rb"|\\u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}"
    rb"|\\(?:\r\n|x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,6}\}|[\x00-\x7f])"
)


def decode(source: bytes, start: int, end: int, quote: str, *, python: bool) -> Iterator[tuple[str, int, int]]:
    """Yield (text, start, end). `quote` is the literal's opening with its prefix, or "file" for plain text."""
    prefix = "r" if quote == "file" else quote.rstrip("'\"`").lower()
    pattern = _NEWLINE
    if "r" not in prefix:
        pattern += _PYTHON_ESCAPE if python else _JAVASCRIPT_ESCAPE
    if "f" in prefix:
        pattern += _BRACES
    position = start
    for match in re.compile(pattern).finditer(source, start, end):
        if position < match.start():
            yield source[position : match.start()].decode(errors="replace"), position, match.start()
        if text := _meaning(match[0].decode(errors="replace"), python=python):
            yield text, match.start(), match.end()
        position = match.end()
    if position < end or start == end:
        yield source[position:end].decode(errors="replace"), position, end


def _meaning(written: str, *, python: bool) -> str:
    if written[0] != "\\":
        return "\n" if written[0] == "\r" else written[0]
    escape = written[1:]
    simple = _PYTHON_SIMPLE if python else _SIMPLE
    try:
        if escape in simple:
            return simple[escape]
        if escape[0] in "01234567":
            return chr(int(escape, 8))
        if escape[0] == "N" and python:
            return unicodedata.lookup(escape[2:-1])
        if "\\u" in escape:
            return bytes.fromhex(escape[1:].replace("\\u", "")).decode("utf-16-be")
        # A lone surrogate cannot be encoded, so it is replaced, as it would be on the wire.
        return chr(int(escape[1:].strip("{}"), 16)).encode(errors="replace").decode() if len(escape) > 1 else escape
    except (KeyError, ValueError, OverflowError):
        return written
