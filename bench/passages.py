"""A prompt as the generator reads it: its sentences, and the places that a case has to fill."""

import re
from collections.abc import Iterable
from typing import Any

from scanner.inventory import Variant
from scanner.prompts import Hole, display, variables

MESSAGE = "user_message"  # stands for the conversation among a prompt's places

_SENTENCE_GAP = re.compile(r"\n|(?<=[^\d\s][.!?])\s+(?![a-z])|(?<=[\u3002\uff01\uff1f])")
_AROUND = 40  # characters on each side of a variable, by which it is known after a rename


def described(variant: Variant) -> dict[str, Any]:
    """What the model is told, and nothing of where it is written, so that moving code keeps the suite."""
    written = (message for message in variant.messages if message.role != "conversation")
    return {
        "prompt": [{"role": message.role, "text": display(message.parts)} for message in written],
        "tools": [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in variant.tools or ()
        ],
        "output_schema": variant.output_schema,
    }


def texts(variant: Variant) -> list[str]:
    """All the wording that could state a rule."""
    written = [display(message.parts) for message in variant.messages if message.role != "conversation"]
    tools = variant.tools or ()
    schemas = [variant.output_schema, *(tool.parameters for tool in tools)]
    return [*written, *(tool.description for tool in tools), *_descriptions(schemas)]


def _descriptions(schema: Any) -> Iterable[str]:
    for key, value in schema.items() if isinstance(schema, dict) else enumerate(schema):
        if isinstance(value, dict | list):
            yield from _descriptions(value)
        elif key == "description" and isinstance(value, str):
            yield value


def sentences(variant: Variant) -> list[str]:
    found = (sentence.strip() for each in texts(variant) for sentence in _SENTENCE_GAP.split(each))
    return list(dict.fromkeys(each for each in found if re.search(r"\w", re.sub(r"^\{[\w.]*\}$", "", each))))


def plain(text: str) -> str:
    """The words alone, since a model that quotes is free with case, spacing and punctuation."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def quoted(quote: str, sources: Iterable[str]) -> bool:
    """Whether the words are really in one of the sources. A stray word is in every prompt, and so is no quotation."""
    words = plain(quote)
    if not words:
        return False
    # Chinese and Japanese put no space between words.
    sought = f" {words} " if words.isascii() else words
    return any(words == source or (len(words) >= 7 and sought in f" {source} ") for source in map(plain, sources))


def places(variant: Variant) -> dict[str, str]:
    """What a case has to fill, each with the text around it."""
    found: dict[str, str] = {}
    for index, message in enumerate(variant.messages):
        if message.role == "conversation":
            # Before a user's message with a variable, the conversation is only the history, which starts empty.
            if not variables(part for m in variant.messages[index:] if m.role == "user" for part in m.parts):
                found[MESSAGE] = "user: {}"
            continue
        for at, part in enumerate(message.parts):
            if isinstance(part, Hole) and part.name not in found:
                before, after = display(message.parts[:at])[-_AROUND:], display(message.parts[at + 1 :])[:_AROUND]
                found[part.name] = f"{message.role}: {before}{{}}{after}"
    return found
