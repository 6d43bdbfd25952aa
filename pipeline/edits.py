"""What differs between two variants, placed at the head's source lines."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from pipeline.changes import offered
from pipeline.report import Edit
from scanner.inventory import Place, Variant
from scanner.prompts import Fragment, Hole

_SENTENCE_START = re.compile(r"(?<=\n)|(?<=[.!?] )")
_MOST_COMPARISONS = 4_000_000  # of sentences with sentences; past this, all that differs is one edit


class _Piece(NamedTuple):
    """Prompt text on one source line. A variable, or a message's heading, has no line of its own."""

    text: str
    place: Place | None


def edits_between(base: Variant, head: Variant, call: Place) -> tuple[Edit, ...]:
    """`call` is where an edit is shown if the head has no line for it, as for a parameter that was removed."""
    edits = list(_prompt_edits(base, head, head.places.get("prompt", call)))
    before, after = _settings(base), _settings(head)
    for aspect in before | after:
        if before.get(aspect) != after.get(aspect):
            place = (
                head.places.get(aspect) or (head.places.get("tools") if aspect.startswith("tool ") else None) or call
            )
            edits.append(
                Edit(aspect, place.file, place.line, place.line, before.get(aspect, ""), after.get(aspect, ""))
            )
    return tuple(edits)


def _settings(variant: Variant) -> dict[str, str]:
    model = variant.model or variant.default_model or ""
    values: dict[str, object] = {
        "model": model if variant.provider in ("openai", None) else f"{variant.provider}:{model}",
        "output_schema": variant.output_schema,
        "tools": ", ".join(tool.name for tool in variant.tools or ()),
        **{f"tool {tool.name}": offered(tool) for tool in variant.tools or ()},
        **variant.parameters,
    }
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
        if value is not None and value != ""
    }


def _pieces(variant: Variant) -> Iterator[_Piece]:
    for index, message in enumerate(variant.messages):
        yield _Piece(f"{chr(10) if index else ''}[{message.role}]\n", None)
        for part in message.parts:
            if not isinstance(part, Fragment):
                # Not braces: a literal "{name}" that lost its f prefix has to differ from the variable.
                yield _Piece(f"«{part.name if isinstance(part, Hole) else '?'}»", None)
            elif part.verbatim:
                for offset, line in enumerate(re.split(r"(?<=\n)", part.text)):
                    yield _Piece(line, Place(part.file, part.line + offset))
            else:
                yield _Piece(part.text, Place(part.file, part.line))


def _prompt_edits(base: Variant, head: Variant, fallback: Place) -> Iterator[Edit]:
    pieces = list(_pieces(head))
    places = _places(pieces, fallback)
    old = _SENTENCE_START.split("".join(piece.text for piece in _pieces(base)))
    new = _SENTENCE_START.split("".join(piece.text for piece in pieces))
    start = done = 0
    for removed, first, last in _differences(old, new):
        start, done = start + sum(map(len, new[done:first])), first
        added = "".join(new[first:last])
        # The whole sentences are quoted, but only the lines that differ are marked.
        same_start = _shared_start(removed, added)
        same_end = _shared_start(removed[same_start:][::-1], added[same_start:][::-1])
        begin, end = start + same_start, start + len(added) - same_end
        marked = places[begin:end] or [places[min(begin, len(places) - 1)] if places else fallback]
        before, after = (removed, added) if removed.strip() == added.strip() else (removed.strip(), added.strip())
        for file, line, end_line in _runs(set(marked)):
            yield Edit("prompt", file, line, end_line, before, after)


def _shared_start(a: str, b: str) -> int:
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _places(pieces: list[_Piece], fallback: Place) -> list[Place]:
    """A place for each character. One that has none takes that of the text before it, or else after it."""
    places: list[Place] = []
    place = next((piece.place for piece in pieces if piece.place), fallback)
    for piece in pieces:
        place = piece.place or place
        places += [place] * len(piece.text)
    return places


def _differences(old: list[str], new: list[str]) -> Iterator[tuple[str, int, int]]:
    """The text removed, and the range of the new sentences that stand in its place."""
    # The space after a sentence is compared apart from it, so that appending one does not mark the one before.
    old_keys, new_keys = ([sentence.rstrip() for sentence in side] for side in (old, new))
    if old_keys == new_keys:
        old_keys, new_keys = old, new
    if len(old) * len(new) > _MOST_COMPARISONS:
        if old != new:
            yield "".join(old), 0, len(new)
        return
    matcher = SequenceMatcher(None, old_keys, new_keys)
    for tag, old_first, old_last, first, last in matcher.get_opcodes():
        if tag != "equal":
            yield "".join(old[old_first:old_last]), first, last


def _runs(places: set[Place]) -> list[tuple[str, int, int]]:
    runs: list[tuple[str, int, int]] = []
    for place in sorted(places):
        if runs and runs[-1][0] == place.file and runs[-1][2] + 1 == place.line:
            runs[-1] = (place.file, runs[-1][1], place.line)
        else:
            runs.append((place.file, place.line, place.line))
    return runs
