"""Variants and cases written by hand, for tests of the code that comes after the scanner."""

from bench.cases import Case, Expectation
from scanner.inventory import Variant
from scanner.prompts import Fragment, Hole, Message

CONVERSATION = Message("conversation", (Hole("messages"),))


def text(words, line=1, file="prompts.py"):
    return Fragment(words, file, line, 0, len(words.encode()), '"""')


def message(role, *parts):
    return Message(role, tuple(text(part) if isinstance(part, str) else part for part in parts))


def variant(*messages, **fields):
    return Variant(messages, **{"provider": "openai", "model": "gpt-4o-mini", "eligible": True} | fields)


def agent(*parts, **fields):
    return variant(message("system", *parts), CONVERSATION, **fields)


def case(id="one", input="Hello", vars=None, rules=(), **expect):
    expectations = tuple(Expectation(kind, value) for kind, value in expect.items())
    return Case(id, input, vars or {}, expectations, ".pullbench/app.yaml", 3, rules)
