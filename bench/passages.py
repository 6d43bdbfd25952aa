"""A prompt as the generator reads it: its sentences, and the places that a case has to fill."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from scanner.inventory import Variant
from scanner.prompts import Hole, display, variables

MESSAGE = "user_message"  # stands for the conversation among a prompt's places

_SENTENCE_GAP = re.compile(r"\n|(?<=[^\d\s][.!?])\s+(?![a-z])|(?<=[\u3002\uff01\uff1f])")
_WRAP = re.compile(r"(?<=[\w,])[ \t]*\r?\n[ \t]*(?=[a-z]|\d++[^.)])")  # a line break inside a sentence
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
    return list(dict.fromkeys(_every_sentence(variant)))


def sentences_only_in(variant: Variant, other: Variant) -> list[str]:
    """Those that it has more often than the other does, since two sections can hold the same words."""
    own = [(sentence, plain(sentence)) for sentence in _every_sentence(variant)]
    surplus = Counter(words for _, words in own) - Counter(map(plain, _every_sentence(other)))
    return list(dict.fromkeys(sentence for sentence, words in own if words in surplus))


def _every_sentence(variant: Variant) -> list[str]:
    found = (sentence.strip() for each in texts(variant) for sentence in _SENTENCE_GAP.split(_WRAP.sub(" ", each)))
    return [each for each in found if re.search(r"\w", re.sub(r"^\{[\w.]*\}$", "", each))]


def plain(text: str) -> str:
    """The words and the signs that carry meaning, since a model that quotes is free with case and punctuation."""
    tokens = re.findall(r"\w+|\S", text.casefold())
    return " ".join(t for t in tokens if re.match(r"[\w%<>=+\u2264\u2265]", t) or unicodedata.category(t) == "Sc")


def quoted(quote: str, sources: Iterable[str]) -> bool:
    return times_quoted(quote, sources) > 0


def times_quoted(quote: str, sources: Iterable[str]) -> int:
    """How often the words are really in the sources. A stray word is in every prompt, and so is no quotation."""
    words = plain(quote)
    if not words:
        return 0
    # Chinese and Japanese put no space between words.
    sought = re.compile(f"(?<= ){re.escape(words)}(?= )" if words.isascii() else re.escape(words))
    return sum(len(sought.findall(f" {each} ")) if len(words) >= 7 else words == each for each in map(plain, sources))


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
