"""Reads prompts and lists of messages, in the forms that the providers and frameworks take."""

import re

from scanner.prompts import Role
from scanner.reading.draft import Draft
from scanner.reading.select import select
from scanner.reading.shapes import Computed
from scanner.resolver import calls, text
from scanner.resolver.values import (
    Args,
    Const,
    Foreign,
    Function,
    Items,
    Lazy,
    Many,
    Opaque,
    Record,
    Slot,
    Text,
    Value,
    made_up,
    ready,
    static,
    truth,
)
from scanner.resolver.world import Frame

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
_BODIES = ("content", "parts", "text")
_ATTACHMENTS = ("image", "file", "audio", "video", "document", "inlinedata", "blob")
_LIST_NAME = re.compile(r"(messages|history|conversation|items|contents)$", re.IGNORECASE)
_MAX_NESTING = 6


def message(role: str, content: Lazy) -> Record:
    """The form that every library's message object is reduced to."""
    return Record({"role": ready(made_up(role, content.where), content.where), "content": content})


def message_classes(**roles: str) -> dict[str, Computed]:
    """A framework's `computed` entries for classes such as SystemMessage."""

    def build(call: Foreign, frame: Frame) -> Value | None:
        content = select(call, "content 0", frame)
        # "literal" tells a template to leave the braces in a message object alone.
        return Record({**message(roles[call.name], content).entries, "literal": content}) if content else None

    return dict.fromkeys(roles, build)


def merge_system(draft: Draft, separator: str) -> None:
    """For a framework that sends the several parts of its instructions as one message."""
    if len(draft.messages) > 1:
        parts = ready(Items(tuple(content for _, content in draft.messages)), draft.where)
        draft.messages = [("system", content_of(parts, draft, separator))]


def _as_data(value: Value) -> Value:
    """Libraries spell messages and their parts as objects too: Content(role=...), Part.from_text(text=...)."""
    if not isinstance(value, Foreign) or not value.args:
        return value
    if value.name in ("from_text", "createPartFromText", "createUserContent") and (given := value.args.get(0, "text")):
        return Record({"text": given})
    named = value.args.options()
    return named if value.name[:1].isupper() and any(key in named.entries for key in _BODIES) else value


def read_system(draft: Draft, given: Lazy, separator: str = "\n") -> None:
    """Instructions may be text, a list of texts or messages, or a function of the run's context."""
    given = called_if_function(given, draft.frame)
    value = given.get()
    if isinstance(value, Items) and any(_role(item.get()) for item in value.items):
        read_messages(draft, given, default="system")
    elif not isinstance(value, Const) and static(value) != "":
        draft.messages.append(("system", content_of(given, draft, separator)))


def called_if_function(given: Lazy, frame: Frame) -> Lazy:
    function = given.get()
    if not isinstance(function, Function):
        return given
    context = Args(given.where, rest=Opaque("context", given.where))
    failed = Opaque(given.name, given.where, "the function that gives it could not be followed")
    return ready(calls.apply(function, context, frame) or failed, given.where, given.name)


def read_messages(draft: Draft, given: Lazy, default: Role = "user", *, is_text: bool = False, depth: int = 0) -> None:
    """`is_text` says that a run-time value here is one message's text and not a list of messages."""
    value = _as_data(given.get())
    is_text = is_text and not (isinstance(value, Opaque | Foreign) and _LIST_NAME.search(given.name))
    if depth > _MAX_NESTING or not draft.frame.world.spend():
        draft.messages.append((default, ready(Opaque(given.name, given.where, "it is nested too deeply"), given.where)))
    elif role := _role(value):
        assert isinstance(value, Record | Items)
        body = value.items[1] if isinstance(value, Items) else _body(value)
        if role in ROLES and body and not isinstance(body.get(), Const):
            images = value.entries.get("images") if isinstance(value, Record) else None
            if images and truth(images.get(), python=True):
                body = ready(Items((body, _attachment(images))), body.where)
            draft.messages.append((ROLES[role], content_of(body, draft)))
        elif role not in ROLES:
            _conversation(draft, given)
    elif isinstance(value, Record) and "messages" in value.entries:
        read_messages(draft, value.entries["messages"], default, depth=depth + 1)
    elif isinstance(value, Items) and (not is_text or any(map(_is_message, value.items))):
        for item in value.items:
            read_messages(draft, item, default, depth=depth + 1)
    elif (
        isinstance(value, Text)
        or (isinstance(value, Record) and _body(value))
        or (is_text and not isinstance(given, Many))
    ):
        draft.messages.append((default, content_of(given, draft)))
    elif not isinstance(value, Const):
        _conversation(draft, given)


def _is_message(item: Lazy) -> bool:
    return isinstance(item, Many) or bool(_role(item.get()))


def _conversation(draft: Draft, given: Lazy) -> None:
    value = given.get()
    if isinstance(value, Opaque) and value.reason:
        draft.messages.append(("user", given))  # not run-time messages, but ones that we failed to read
    elif not draft.messages or draft.messages[-1][0] != "conversation":
        draft.messages.append(("conversation", given))


def _role(value: Value) -> str | None:
    """None if it is no message, and "?" if only run time knows its role."""
    value = _as_data(value)
    if isinstance(value, Items) and len(value.items) == 2:
        role = static(value.items[0].get())
        return role if role in ROLES or role == "placeholder" else None
    if not isinstance(value, Record):
        return None
    if "role" not in value.entries:
        role = static(value.entries["type"].get()) if "type" in value.entries else None
        return role if role in ROLES else None
    written = value.entries["role"].get()
    return (written.name.lower() if isinstance(written, Foreign) else static(written)) or "?"


def _body(record: Record) -> Lazy | None:
    return next((record.entries[key] for key in _BODIES if key in record.entries), None)


def content_of(given: Lazy, draft: Draft, separator: str = "\n", depth: int = 0) -> Lazy:
    """The text of a message that may be made of parts. An image or a file is a part that we cannot know."""
    value = _as_data(given.get())
    if depth > _MAX_NESTING or not draft.frame.world.spend():
        return given
    if isinstance(value, Record) and (body := _body(value)) and not _is_attachment(value):
        return content_of(body, draft, separator, depth + 1)
    if not isinstance(value, Items):
        return given
    texts = []
    for item in value.items:
        if _is_attachment((item.each if isinstance(item, Many) and item.each else item).get()):
            texts.append(_attachment(item))
        elif not isinstance(item.get(), Const):
            texts.append(content_of(item, draft, separator, depth + 1))
    between = ready(made_up(separator, given.where), given.where)
    joined = text.concatenate([each for item in texts for each in (between, item)][1:], given.where)
    is_one_slot = isinstance(joined, Text) and len(joined.parts) == 1 and isinstance(joined.parts[0], Slot)
    return texts[0] if is_one_slot else ready(joined, given.where, given.name)


def _attachment(given: Lazy) -> Lazy:
    return ready(Opaque("attachment", given.where, "it includes an image or a file"), given.where, "attachment")


def _is_attachment(value: Value) -> bool:
    if isinstance(value, Record):
        kind = value.entries.get("type")
        words = [*value.entries, static(kind.get()) or "" if kind else ""]
    elif isinstance(value, Foreign) and value.calls:
        words = [value.path.replace("from_bytes", "blob").replace("from_uri", "blob")]
    else:
        return False
    return any(attachment in word.lower().replace("_", "") for word in words for attachment in _ATTACHMENTS)
