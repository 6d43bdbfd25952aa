"""Spells text inside a literal, so that it reads back as that text and never as code or a placeholder."""

import re

_NAMED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_TEMPLATE_ESCAPES = {
    "": {},
    "format": {"{": "{{", "}": "}}"},
    "percent": {"%": "%%"},
    "dollar": {"$": "$$"},
}
_JINJA_TAG = re.compile(r"\{[{%#]|\{$")


def closing(quote: str) -> str:
    """The end of a literal that opens with `quote`."""
    return re.sub(r"[^'\"`]", "", quote)


def interpolates(quote: str) -> bool:
    return quote == "`" or "f" in _prefix(quote)


def spell(text: str, quote: str, template: str, *, encoding: str = "utf-8", line_break: str = "") -> str | None:
    """None if this kind of literal cannot hold the text. A literal that may span lines uses `line_break`, if given."""
    if template in _TEMPLATE_ESCAPES:
        text = text.translate(str.maketrans(_TEMPLATE_ESCAPES[template]))
    elif template != "jinja" or _JINJA_TAG.search(text):
        return None
    if quote == "file":
        return text.replace("\n", line_break or "\n")
    if not closing(quote):
        return None
    if "f" in _prefix(quote):
        text = text.translate(str.maketrans(_TEMPLATE_ESCAPES["format"]))
    if quote != "`" and len(closing(quote)) == 1:
        line_break = ""
    if "r" in _prefix(quote):
        return _raw(text, closing(quote), line_break)
    return "".join(
        line_break if character == "\n" and line_break else _escaped(text, index, closing(quote), encoding)
        for index, character in enumerate(text)
    )


def _prefix(quote: str) -> str:
    return quote.removesuffix(closing(quote)).lower() if closing(quote) else ""


def _raw(text: str, end: str, line_break: str) -> str | None:
    breaks_out = end in text or text.endswith(("\\", end[0])) or text.startswith(end[0])
    if breaks_out or not text.replace("\t", "").replace("\n", "" if line_break else "\n").isprintable():
        return None
    return text.replace("\n", line_break)


def _escaped(text: str, index: int, end: str, encoding: str) -> str:
    character, following = text[index], text[index + 1 : index + 2]
    if character == end[0]:
        # Among triple quotes a lone one is safe, except at an edge, where the source may have more.
        safe = len(end) == 3 and index > 0 and following not in ("", character)
        return character if safe else f"\\{character}"
    opens_hole = (character == "$" and following in ("{", "")) or (character == "{" and index == 0)
    if character == "\\" or (end == "`" and opens_hole):
        return f"\\{character}"
    if character.isprintable() and character.encode(encoding, errors="ignore"):
        return character
    if ord(character) <= 0xFFFF:
        return _NAMED.get(character, f"\\u{ord(character):04x}")
    # Python and JavaScript disagree on how to escape these, and only Python has other encodings.
    return character if encoding == "utf-8" else f"\\U{ord(character):08x}"
