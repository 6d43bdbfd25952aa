"""Puts a question to the judge's model and reads the reply into a type."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from bench.access import LOCAL, Model
from bench.client import ModelClient
from bench.requests import Request, response_format

Schema = dict[str, Any]
T = TypeVar("T")

FLAG: Schema = {"type": "boolean"}
_MOST_LOCAL_TOKENS = 1200
# For the local engine's grammar. Given free white space, a small model spends its tokens on that.
_ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}


def record(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def text(longest: int, shortest: int = 3) -> Schema:
    return {"type": "string", "minLength": shortest, "maxLength": longest}


def one_of(choices: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(choices))}


def object_in(reply: str) -> str:
    """Models like to put words or a code fence around their JSON. Raises ValueError."""
    return reply[reply.index("{") : reply.rindex("}") + 1]


def posed(model: Model, task: str, given: str, schema: Schema) -> Request:
    """`task` ends with a paragraph that gives the reply's pattern, and `schema` says the same to a local model."""
    held = {}
    if model.provider == LOCAL:
        # Small models need holding to the format. Some hosted ones refuse a request that tries.
        held = {"response_format": response_format(schema | _ONE_LINE), "max_tokens": _MOST_LOCAL_TOKENS}
        task = task.rpartition("\n\n")[0]  # they would copy the pattern's placeholders
    messages = [{"role": "system", "content": task}, {"role": "user", "content": given}]
    return Request(model, {"messages": messages, **held})


@dataclass(frozen=True)
class Asker:
    client: ModelClient
    model: Model

    async def ask(self, task: str, evidence: dict[str, Any], schema: Schema, into: type[T]) -> T | None:
        """None if the reply was unreadable twice. Raises NoEvidence.

        A repository's text goes in `evidence` and so arrives as JSON strings, never as part of the task.
        """
        given = json.dumps({name: value for name, value in evidence.items() if value}, ensure_ascii=False)
        request = posed(self.model, task, given, schema)

        def read(reply: str) -> T | None:
            try:
                return msgspec.json.decode(object_in(reply), type=into)
            except (ValueError, RecursionError, msgspec.DecodeError):
                return None

        return await self.client.ask_twice(request, read)
