"""The ways to write the reversal of one edit into the source, best-looking first.

These are proposals. `fixer.source` takes the first that proves to change the intended text and nothing else.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product, takewhile

from fixer.edits import Edit, symbols
from fixer.quoting import closing, interpolates, spell
from fixer.spans import Span, Spelling
from fixer.syntax import Source
from scanner.prompts import Fragment


@dataclass(frozen=True)
class Copied:
    source: Source
    span: range


@dataclass(frozen=True)
class Splice:
    source: Source
    span: range
    new: bytes = b""
    copied: tuple[Copied, ...] = ()  # the base's bytes within `new`, which alone may hold code


@dataclass(frozen=True)
class _Stretch:
    source: Source
    span: range
    quotes: tuple[str, ...]  # at each end
    templates: tuple[str, ...]

    @property
    def has_comment(self) -> bool:
        return any(token.kind == "comment" for token in self.source.tokens_in(self.span))

    def can_replace(self, other: "_Stretch") -> bool:
        mine, theirs = ((s.source.is_code, s.source.is_python, s.templates) for s in (self, other))
        return mine == theirs and not other.has_comment


def proposals(base: Spelling, head: Spelling, edit: Edit) -> Iterator[list[Splice]]:
    copies = [copy for quotes in (False, True) for copy in _copied_from_base(base, head, edit, with_quotes=quotes)]
    # A copy that passes a comment could come between it and the line that it is about.
    for origin, target in sorted(copies, key=lambda copy: copy[0].has_comment):
        yield [_copy(origin, target)]
    if not edit.restored:
        yield from _element_removed(head, edit.head)
    yield from _spelled_anew(base, head, edit)
    yield from _literal_replaced(base, head, edit)


def _copied_from_base(
    base: Spelling, head: Spelling, edit: Edit, *, with_quotes: bool
) -> Iterator[tuple[_Stretch, _Stretch]]:
    """Put back the base's own bytes, with their indentation, escapes and holes, and the `", "` between elements.

    Space often has no bytes of its own (think of `.join("\\n")`), so each end of the edit moves to a word: forward
    to the start of the next, or back to the end of the last.
    """
    old, new = symbols(base.atoms), symbols(head.atoms)
    wanted = new[: edit.head.start] + old[edit.base.start : edit.base.stop] + new[edit.head.stop :]
    for forward in ((True, False), (True, True), (False, False), (False, True)):
        was, now = _moved(base, edit.base, forward), _moved(head, edit.head, forward)
        if was.start > was.stop or now.start > now.stop:
            continue
        if new[: now.start] + old[was.start : was.stop] + new[now.stop :] != wanted:
            continue
        origin, target = _stretch(base, was, forward, with_quotes), _stretch(head, now, forward, with_quotes)
        if origin and target and origin.can_replace(target) and (with_quotes or origin.quotes == target.quotes):
            yield origin, target


def _literal_replaced(base: Spelling, head: Spelling, edit: Edit) -> Iterator[list[Splice]]:
    """Put the base's whole expression in place of a plain literal, which is right if it holds no other edit."""
    old = base.span(edit.base.start) or base.span(edit.base.start - 1)
    new = head.span(edit.head.start) or head.span(edit.head.start - 1)
    if old and new and new.source.is_code and not new.source.tokens_in(new.expression):
        origin, target = (_Stretch(end.source, end.expression, (end.quote,), (end.template,)) for end in (old, new))
        if origin.can_replace(target):
            yield [_copy(origin, target)]


def _moved(spelling: Spelling, run: range, forward: tuple[bool, bool]) -> range:
    ends = []
    for index, ahead in zip((run.start, run.stop), forward, strict=True):
        while (
            (index < len(spelling.atoms) and spelling.is_blank(index))
            if ahead
            else (index and spelling.is_blank(index - 1))
        ):
            index += 1 if ahead else -1
        ends.append(index)
    return range(*ends)


def _stretch(spelling: Spelling, run: range, forward: tuple[bool, bool], with_quotes: bool) -> _Stretch | None:
    first, last = (
        spelling.span(i if ahead else i - 1) for i, ahead in zip((run.start, run.stop), forward, strict=True)
    )
    if not first or not last or (first.source, first.expression) != (last.source, last.expression):
        return None
    left, right = (first.outer, last.outer) if with_quotes else (first.inner, last.inner)
    if left is None or right is None:
        return None
    span = range(left.start if forward[0] else left.stop, right.start if forward[1] else right.stop)
    stretch = _Stretch(first.source, span, (first.quote, last.quote), (first.template, last.template))
    return stretch if span.start <= span.stop else None


def _copy(origin: _Stretch, target: _Stretch) -> Splice:
    source, data, start = target.source, origin.source.data, origin.span.start
    pieces = []
    for token in origin.source.tokens_in(origin.span):
        # A comment that the author kept must not appear twice.
        if token.kind == "comment" and token.text in source.data:
            before = data[start : token.start].rstrip(b" \t").removesuffix(b"\n").removesuffix(b"\r")
            pieces.append(range(start, start + len(before)))
            start = token.start + len(token.text)
    pieces.append(range(start, origin.span.stop))
    new = b"".join(data[piece.start : piece.stop] for piece in pieces)
    if origin.source.newline != source.newline:
        new = new.replace(origin.source.newline, source.newline)
    return Splice(source, target.span, new, tuple(Copied(origin.source, piece) for piece in pieces))


def _element_removed(head: Spelling, run: range) -> Iterator[list[Splice]]:
    """Take a sentence's own literal out of its array or concatenation, leaving the comments around it."""
    stretch = _stretch(head, _moved(head, run, (True, False)), (True, False), with_quotes=True)
    if not stretch or not stretch.source.is_code:
        return
    data, start, stop = stretch.source.data, stretch.span.start, stretch.span.stop
    line_start = data.rfind(b"\n", 0, start) + 1
    joiner_after = re.match(rb"[ \t]*[,+]?[ \t]*", data[stop:])
    stop += joiner_after.end() if joiner_after else 0
    splices = []
    joiner = len(data[:start].rstrip()) - 1
    if data[joiner : joiner + 1] == b"+" and b"+" not in data[stretch.span.stop : stop]:
        splices.append(Splice(stretch.source, range(joiner, joiner + 1)))
    if not data[line_start:start].strip() and (line_end := re.match(rb"\r?\n", data[stop:])):
        start, stop = line_start, stop + line_end.end()
    yield [*splices, Splice(stretch.source, range(start, stop))]


def _spelled_anew(base: Spelling, head: Spelling, edit: Edit) -> Iterator[list[Splice]]:
    """Write the base's text into the head's literal, for when the author also moved or requoted the prompt."""
    for was, now in dict.fromkeys([_trimmed(base, head, edit), (edit.base, edit.head)]):
        cuts = _cuts(head, now)
        if cuts is None:
            continue
        sites = (
            [(head.span(now.start), True)]
            if now
            else [(head.span(now.start - 1), False), (head.span(now.start) or head.emptied(), True)]
        )
        for (site, at_start), break_lines in product(sites, (True, False)):
            if site and site.inner is not None:
                offset = site.inner.start if at_start else site.inner.stop
                line_break = (site.source.newline + _dropped_indent(head, site)).decode() if break_lines else ""
                if written := _written(base, was, site, offset, line_break):
                    yield [*written, *cuts]


def _trimmed(base: Spelling, head: Spelling, edit: Edit) -> tuple[range, range]:
    """The edit without the start and end that both sides share."""
    old, new = symbols(base.atoms[i] for i in edit.base), symbols(head.atoms[i] for i in edit.head)
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    return range(edit.base.start + start, edit.base.stop - end), range(edit.head.start + start, edit.head.stop - end)


def _shared(old: tuple[str, ...], new: tuple[str, ...]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _cuts(head: Spelling, run: range) -> list[Splice] | None:
    cuts: list[Splice] = []
    for index in run:
        span = head.span(index)
        if not span or span.inner is None:
            return None
        start, stop = span.inner.start, span.inner.stop + len(_indent_after(head, index))
        if cuts and cuts[-1].source is span.source and cuts[-1].span.stop == start:
            start = cuts.pop().span.start
        cuts.append(Splice(span.source, range(start, stop)))
    return cuts


def _indent_after(head: Spelling, index: int) -> bytes:
    """The source's indentation after a line break, as far as it is no part of the text."""
    if head.atoms[index].symbol != "\n":
        return b""
    end, start = head.span(index), head.span(index + 1)
    if (
        not end
        or not start
        or end.inner is None
        or start.inner is None
        or (end.source, end.outer) != (start.source, start.outer)
    ):
        return b""
    between = end.source.data[end.inner.stop : start.inner.start]
    return b"" if between.strip(b" \t") else between


def _dropped_indent(head: Spelling, site: Span) -> bytes:
    for index, atom in enumerate(head.atoms):
        here = isinstance(atom.part, Fragment) and atom.part.file == site.source.path and atom.part.start in site.outer
        if here and (indent := _indent_after(head, index)):
            return indent
    return b""


def _written(base: Spelling, run: range, site: Span, offset: int, line_break: str) -> list[Splice] | None:
    """The splices that put the base's atoms `run` at `offset`, or None if the literal there cannot hold them."""
    holes = {index: base.span(index) for index in run if not isinstance(base.atoms[index].part, Fragment)}
    copied, quote = [], site.quote
    requoting: list[Splice] = []
    for hole in holes.values():
        if not hole or hole.inner is None or hole.source.is_python != site.source.is_python:
            return None
        copied.append(Copied(hole.source, hole.inner))
        is_code = bool(hole.source.tokens_in(hole.inner))
        if is_code and not interpolates(quote):
            quote, requoting = _interpolating(site)
        # Before Python 3.12, an f-string ends at its quote even between braces.
        ends_literal = (
            is_code and quote != "`" and closing(quote).encode() in hole.source.data[hole.inner.start : hole.inner.stop]
        )
        if ends_literal or (not is_code and hole.template != site.template):
            return None
    new, start = b"", run.start
    for stop, after in zip([*holes, run.stop], [*copied, None], strict=True):
        text = spell(
            "".join(symbols(base.atoms[start:stop])),
            quote,
            site.template,
            encoding=site.source.encoding,
            line_break=line_break,
        )
        if text is None:
            return None
        new += text.encode() + (after.source.data[after.span.start : after.span.stop] if after else b"")
        start = stop + 1
    return [*requoting, Splice(site.source, range(offset, offset), new, tuple(copied))]


def _interpolating(site: Span) -> tuple[str, list[Splice]]:
    """A linter drops the `f` or the backticks along with a literal's last hole. Bring them back."""
    start, stop = site.outer.start, site.outer.stop
    if site.source.is_python:
        return f"f{site.quote}", [Splice(site.source, range(start, start), b"f")]
    return "`", [Splice(site.source, range(at, at + 1), b"`") for at in (start, stop - 1)]
