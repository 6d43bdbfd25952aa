"""Finds the bytes that spell each character and each hole of a message."""

import re
from dataclasses import dataclass, replace

from fixer.edits import atoms
from fixer.syntax import Source
from scanner.prompts import Fragment, Message
from scanner.trees import Tree

_PLACEHOLDERS = {
    "format": rb"\{[^{}]*\}",
    "percent": rb"%(?:\(\w+\))?[-#0+.\d]*[a-z]",
    "jinja": rb"\{\{[^{}]*\}\}",
    "dollar": rb"\$(?:\w+|\{\w+\})",
}


@dataclass(frozen=True)
class Span:
    source: Source
    inner: range | None  # the atom's own bytes; None for a hole that stands outside the quotes
    outer: range  # its whole literal, or that hole
    expression: range
    quote: str
    template: str


class Spelling:
    """A message together with the source that spells it."""

    def __init__(self, message: Message, tree: Tree) -> None:
        self.atoms = atoms(message)
        self._parts = message.parts
        paths = {part.file for part in message.parts if isinstance(part, Fragment) and part.quote}
        self._sources = {path: Source(path, content) for path, content in tree.read(paths).items()}

    def span(self, index: int) -> Span | None:
        """None for an atom that has no bytes of its own to edit."""
        if not 0 <= index < len(self.atoms):
            return None
        if isinstance(self.atoms[index].part, Fragment):
            return self._character(index)
        return self._hole(index, after=True) or self._hole(index, after=False) or self._operand(index)

    def emptied(self) -> Span | None:
        """The literal of a message that has no atom left to point at it."""
        part = self._parts[0] if self._parts and not self.atoms else None
        return self._within(part, range(part.start, part.end)) if isinstance(part, Fragment) and part.quote else None

    def is_blank(self, index: int) -> bool:
        return self.atoms[index].symbol.isspace()

    def _character(self, index: int) -> Span | None:
        if not 0 <= index < len(self.atoms):
            return None
        symbol, part, offset = self.atoms[index]
        if not isinstance(part, Fragment) or not part.quote or part.file not in self._sources:
            return None
        if part.verbatim:
            start = part.start + len(part.text[:offset].encode(errors="replace"))
            inner = range(start, start + len(symbol.encode(errors="replace")))
        elif len(part.text) == 1:
            inner = range(part.start, part.end)
        else:
            return None
        return self._within(part, inner)

    def _within(self, part: Fragment, inner: range) -> Span:
        source = self._sources[part.file]
        return Span(source, inner, source.literal(part.start), source.expression(part.start), part.quote, part.template)

    def _hole(self, index: int, *, after: bool) -> Span | None:
        """The scanner gives a hole no span, so count placeholders from the nearest text in the same literal."""
        step = -1 if after else 1
        nearest = index + step
        while 0 <= nearest < len(self.atoms) and not isinstance(self.atoms[nearest].part, Fragment):
            nearest += step
        text = self._character(nearest)
        if not text or text.inner is None:
            return None
        found = text.source.interpolations(text.inner.start)
        if text.template in _PLACEHOLDERS:
            side = (text.inner.stop, text.outer.stop) if after else (text.outer.start, text.inner.start)
            found += [
                range(*match.span())
                for match in re.compile(_PLACEHOLDERS[text.template]).finditer(text.source.data, *side)
            ]
        inner = text.inner
        for _ in range(abs(nearest - index)):
            # Indentation that dedenting drops may lie between.
            gaps = ((range(inner.stop, s.start) if after else range(s.stop, inner.start), s) for s in found)
            touching = [
                s for gap, s in gaps if gap.start <= gap.stop and not text.source.data[gap.start : gap.stop].strip()
            ]
            if not touching:
                return None
            inner = touching[0]
        return replace(text, inner=inner)

    def _operand(self, index: int) -> Span | None:
        for after, text in ((True, self._character(index - 1)), (False, self._character(index + 1))):
            if text and (operand := text.source.operand(text.outer.start, after=after)):
                return replace(text, inner=None, outer=operand)
        return None
