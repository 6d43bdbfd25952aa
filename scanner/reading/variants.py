"""Freezes a draft into a `Variant`: names its holes, words its limitations and judges whether it can be benched."""

from collections.abc import Iterator
from itertools import groupby

from scanner.inventory import Notice, Place, Variant
from scanner.prompts import Fragment, Hole, Message, Part, Role, Unknown
from scanner.reading import digests
from scanner.reading.draft import Draft
from scanner.resolver import text
from scanner.resolver.values import Foreign, Lazy, Opaque, Slot, ready
from scanner.resolver.world import Sample

_INSTRUCTIONS = ("system", "developer")


def freeze(draft: Draft) -> Variant:
    world = draft.frame.world
    for _, given in draft.messages:
        text.pieces(given)  # meet every branch in the text before exploring is switched off
    with world.first_way_only():
        names: dict[str, dict[str, str]] = {}
        messages = tuple(Message(role, tuple(_parts(role, given, draft, names))) for role, given in draft.messages)
        unknowns = {what: _unknown(given, draft) for what, given in draft.unknown.items()}
    places = ({"prompt": start} if (start := prompt_start(messages)) else {}) | draft.places
    blocking, other = _limitations(draft, messages, unknowns)
    return Variant(
        messages=messages,
        provider=draft.provider,
        model=draft.model,
        default_model=None if draft.model or "model" in unknowns else draft.default_model,
        endpoint=draft.endpoint,
        parameters=draft.parameters,
        tools=None if "tools" in unknowns else tuple(draft.tools),
        output_schema=draft.output_schema,
        unknowns=unknowns,
        places=places,
        limitations=tuple(dict.fromkeys(blocking + other)),
        eligible=not blocking,
    )


def ways_taken(draft: Draft) -> list[str]:
    """Which caller it is for, and each branch that does not go the usual way."""
    ways = [(way.labels[way.picked], way.picked) for way in draft.frame.world.choices.values() if len(way.labels) > 1]
    return list(dict.fromkeys(label for label, picked in ways if label and (picked or label.startswith("from "))))


def main_prompt(messages: tuple[Message, ...]) -> Message | None:
    """The system prompt or, where there is none, the user's template."""
    written = [m for m in messages if any(isinstance(part, Fragment) and part.text.strip() for part in m.parts)]
    unreadable = any(m.role in _INSTRUCTIONS and m not in written and _unknown_parts(m) for m in messages)
    instructions = [message for message in written if message.role in _INSTRUCTIONS]
    return next(iter(instructions or [m for m in written if m.role == "user" and not unreadable]), None)


def prompt_start(messages: tuple[Message, ...]) -> Place | None:
    prompt = main_prompt(messages)
    if prompt is None:
        return None
    fragments = [part for part in prompt.parts if isinstance(part, Fragment)]
    first = min((part for part in fragments if part.text.strip()), key=lambda part: not part.quote)
    # A template that opens with its variables starts where it opens, not at its first word.
    opening = next((p for p in fragments if p.file == first.file and p.quote and 0 <= first.line - p.line < 20), first)
    return Place(opening.file, opening.line)


def _unknown_parts(message: Message) -> list[Unknown]:
    return [part for part in message.parts if isinstance(part, Unknown)]


def _parts(role: Role, given: Lazy, draft: Draft, names: dict[str, dict[str, str]]) -> Iterator[Part]:
    if role == "conversation":
        yield Hole(given.name or "messages", digests.of_hole(given.get(), draft))
        return
    pieces = text.pieces(given)
    has_wording = any(isinstance(piece, Fragment) and piece.text.strip() for piece in pieces)
    samples = [_sample(piece, role, draft) for piece in pieces]
    if role in _INSTRUCTIONS and all(
        sample or piece.text.strip() == ""
        for piece, sample in zip(pieces, samples, strict=True)
        if isinstance(piece, Fragment)
    ):
        samples = [None] * len(pieces)  # a fallback that is all the instructions there are is the prompt
    for sample, run in groupby(zip(pieces, samples, strict=True), key=lambda pair: pair[1]):
        grouped = [piece for piece, _ in run]
        if sample:
            fallback = [piece.text for piece in grouped if isinstance(piece, Fragment) and sample.is_fallback]
            yield Hole(sample.name or "value", digests.digest(fallback))
            continue
        for piece in grouped:
            if isinstance(piece, Fragment):
                yield piece
            elif piece.value.reason or (role in _INSTRUCTIONS and not has_wording):
                yield _unknown(ready(piece.value, piece.value.where, piece.name), draft)
            else:
                yield Hole(_unique_name(piece, names), digests.of_hole(piece.value, draft))


def _sample(piece: Fragment | Slot, role: Role, draft: Draft) -> Sample | None:
    sample = draft.frame.world.samples.get((piece.file, piece.start)) if isinstance(piece, Fragment) else None
    return sample if sample and (sample.is_fallback or role == "user") else None


def _unique_name(slot: Slot, names: dict[str, dict[str, str]]) -> str:
    """Two different values that the code calls by one name, as a helper used twice does, get a number."""
    wanted = slot.name or slot.value.name or "value"
    taken = names.setdefault(wanted, {})
    return taken.setdefault(slot.value.name, f"{wanted}_{len(taken) + 1}" if taken else wanted)


def _unknown(given: Lazy, draft: Draft) -> Unknown:
    value = given.get()
    where = value.where if isinstance(value, Opaque) and value.reason else given.where
    origin = value.inputs[0].get() if isinstance(value, Opaque) and len(value.inputs) == 1 else value
    if isinstance(value, Opaque) and value.reason:
        reason = value.reason
    elif isinstance(value, Opaque) and value.variable:
        reason = f"it comes from the environment variable {value.variable}, which has no default"
    elif isinstance(origin, Foreign) and len(origin.calls) <= 1 and origin.package not in ("builtins", "globalThis"):
        reason = f"it comes from {origin.name or 'a call'} in the {origin.package} package"
    elif isinstance(value, Opaque | Foreign):
        reason = f"{given.name or value.name or 'it'} is only known at run time"
    else:
        reason = f"{given.name or 'it'} depends on values that are only known at run time"
    return Unknown(reason, where.place.file, where.place.line, digests.of_unknown(given, draft), given.name)


def _limitations(
    draft: Draft, messages: tuple[Message, ...], unknowns: dict[str, Unknown]
) -> tuple[list[Notice], list[Notice]]:
    """Those that rule a bench out, and the others."""
    here = draft.where.place

    def about(code: str, what: str, unknown: Unknown, then: str = "") -> Notice:
        return Notice(code, f"{what}: {unknown.reason}.{then}", unknown.file, unknown.line)

    blocking = [
        about("unresolved_prompt", "The prompt is not fully known", u) for m in messages for u in _unknown_parts(m)
    ]
    other = list(draft.notices)
    for what, unknown in unknowns.items():
        if what == "model":
            blocking.append(about("unresolved_model", "The model is not known", unknown))
        elif what == "output_schema":
            blocking.append(about("unresolved_schema", "The output schema is not known", unknown))
        elif what.startswith("tool"):
            subject = f"The {what} are" if what.startswith("tools") else f"The definition of the {what} is"
            blocking.append(about("unresolved_tools", f"{subject} not known", unknown))
        else:
            subject = "Further arguments are not known" if what == "settings" else f"{what} is not known"
            other.append(
                about("unresolved_parameter", subject, unknown, " A bench leaves that to the provider's default.")
            )

    def at_site(code: str, message: str) -> Notice:
        return Notice(code, message, here.file, here.line)

    if not draft.model and "model" not in unknowns:
        if draft.default_model:
            other.append(
                at_site(
                    "default_model",
                    f"No model is named, so a bench uses the framework's default, {draft.default_model}.",
                )
            )
        else:
            blocking.append(at_site("unresolved_model", "The code names no model."))
    elif draft.model and not draft.provider:
        blocking.append(at_site("unresolved_provider", f"The code does not say which provider serves {draft.model}."))
    if draft.endpoint:
        other.append(at_site("custom_endpoint", f"The code names its own endpoint, {draft.endpoint}."))
    if not messages:
        blocking.append(at_site("unresolved_prompt", "No messages were found in this call."))
    elif main_prompt(messages) is None and not any(map(_unknown_parts, messages)):
        other.append(at_site("no_prompt", "All the text that it sends arrives at run time."))
    return blocking, other
