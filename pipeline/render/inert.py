"""Text from a repository or a model, made harmless for wherever it is shown."""

import re

# Control characters (a terminal escape starts with one), marks that reorder text, and what XML cannot hold.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?!\d)")
# GitHub finds mentions, references, addresses and emoji after it has removed backslashes. A word joiner hides them.
_LINKED = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=[/a-z+-])|(?<=www)(?=\.)|(?<=\bgh)(?=-\d)", re.IGNORECASE)
_LONG_RUN = re.compile("`{11,}")  # parsers count a fence's length only so far


def plain(text: str, limit: int | None = None) -> str:
    """Line breaks and tabs stay. Any other control character is spelled out."""
    if limit is not None and len(text) > limit:
        text = f"{text[:limit]}…"
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    return " ".join(plain(text, limit).split())


def escape(text: str, limit: int = 2000) -> str:
    """As a run of Markdown prose."""
    escaped = _MARKUP.sub(r"\\\g<0>", _LINKED.sub("\u2060", one_line(text, limit)))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def code(text: str, limit: int = 200) -> str:
    """As a Markdown code span. Not for a table's cell, where a bar would end it."""
    text = _LONG_RUN.sub("`" * 10 + "…", one_line(text, limit)) or " "
    ticks = _fence(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str, language: str = "text", limit: int = 1500) -> str:
    """As a fenced Markdown block, which must start at the left margin."""
    text = _LONG_RUN.sub("`" * 10 + "…", plain(text, limit)).rstrip("\n")
    ticks = _fence(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
