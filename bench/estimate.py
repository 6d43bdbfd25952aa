"""What a bench is likely to cost, worked out before anything is sent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from bench.access import Model, ModelAccess
from bench.cases import JUDGE, Case
from bench.completions import Tokens
from bench.grading import JUDGE_PROMPT
from bench.prices import price, tokens_in
from bench.requests import check_sendable, output_limit
from bench.results import NoEvidence
from scanner.inventory import Variant
from scanner.prompts import Fragment

# Typical lengths, in tokens.
_ANSWER = 300
_RULING = 60
_DRAFT = 400
_INSTRUCTIONS = 700  # for writing or checking cases
_LIKELY_ROUNDS = 1.5  # the first, and fresh samples for the cases that flip on a noisy suite
_MOST_ROUNDS = 13  # the first, and as many as confirming can take


class Estimate(Struct, frozen=True):
    """Before the cache and the budget, which can only lower it. A cost is None if any price is unknown."""

    calls: int
    cost_usd: float | None
    most_calls: int  # if every case has to be confirmed to the end
    most_cost_usd: float | None


class _Calls(NamedTuple):
    model: Model
    number: int
    read: int  # tokens, for each call
    written: int


def estimate(
    work: Sequence[tuple[Variant | None, Variant, Sequence[Case]]],
    access: ModelAccess,
    *,
    to_generate: Sequence[tuple[Variant | None, Variant, int]] = (),
) -> Estimate:
    """`work` holds a base, a head and their cases; `to_generate`, the same with the number yet to be written."""
    once: list[_Calls] = []
    each_round: list[_Calls] = []
    for base, head, cases in work:
        if sides := _sides(base, head, access):
            each_round += (calls for case in cases for calls in _sampling(sides, case, access))
    for base, head, count in to_generate:
        if count and (sides := _sides(base, head, access)):
            typical = Case("", "word " * 40, {}, (), rules=("word " * 20,))
            each_round += (calls._replace(number=calls.number * count) for calls in _sampling(sides, typical, access))
            writer, read = access.judge_for(*(model for _, model in sides)), _INSTRUCTIONS + _size(base or head)
            # One call for the criteria and one for each criterion's cases; then each case is checked.
            once += [_Calls(writer, 1 + (count + 1) // 2, read, _DRAFT), _Calls(writer, count, read, _RULING)]

    def total(rounds: float) -> tuple[int, float | None]:
        numbers = [calls.number for calls in once] + [calls.number * rounds for calls in each_round]
        prices = [price(calls.model, Tokens(calls.read, 0, calls.written)) for calls in (*once, *each_round)]
        cost = sum(number * (each or 0) for number, each in zip(numbers, prices, strict=True))
        return round(sum(numbers)), None if None in prices else round(cost, 6)

    return Estimate(*total(_LIKELY_ROUNDS), *total(_MOST_ROUNDS))


def _sides(base: Variant | None, head: Variant, access: ModelAccess) -> list[tuple[Variant, Model]]:
    """None at all if either cannot be sent, since nothing is then spent."""
    try:
        sides = [(variant, check_sendable(variant)) for variant in (base, head) if variant]
    except NoEvidence:
        return []
    return [(variant, access.serving(model)) for variant, model in sides]


def _sampling(sides: Sequence[tuple[Variant, Model]], case: Case, access: ModelAccess) -> Iterator[_Calls]:
    given = tokens_in([case.input, case.vars, [turn.content for turn in case.turns], case.tool_results])
    rules = {*(each.value for each in case.expect if each.kind == JUDGE), *case.rules}
    roles = [turn.role for turn in case.turns]
    answers = 1 + sum(role == after == "user" for role, after in zip(roles, [*roles[1:], "user"], strict=False))
    judge = access.judge_for(*(model for _, model in sides))
    for variant, model in sides:
        written = min(_ANSWER, output_limit(variant.parameters) or _ANSWER)
        yield _Calls(model, answers + bool(variant.tools and case.tool_results), _size(variant) + given, written)
        if rules:
            yield _Calls(judge, len(rules), tokens_in([JUDGE_PROMPT, case.purpose]) + given + written, _RULING)


def _size(variant: Variant) -> int:
    text = [part.text for message in variant.messages for part in message.parts if isinstance(part, Fragment)]
    tools = [(tool.name, tool.description, tool.parameters) for tool in variant.tools or ()]
    return tokens_in([text, tools, variant.output_schema])
