from dataclasses import replace

import pytest

from bench.cases import Origin, Turn
from bench.completions import without_thinking
from bench.conversation import MOST_STEPS
from bench.results import ToolCall
from scanner.inventory import Tool
from scanner.prompts import Hole
from tests.benching import compare, reply, sample
from tests.fakes.model_server import Calls
from tests.variants import CONVERSATION, agent, case, message, variant

TOOLS = (Tool("lookup", "lookup"), Tool("refund", "refund"), Tool("billing", "to_billing", handoff=True))
AGENT = agent("Help.", tools=TOOLS)


def canned(**expect):
    return replace(case(**expect), tool_results={"lookup": '{"days": 45}'})


def said(request):
    return [(each["role"], each["content"]) for each in request["messages"]]


async def test_calls_are_recorded_and_answered_from_the_case(model_server):
    model_server.script(Calls("lookup", {"order": 7}), "Too late.")
    forced = agent("Help.", tools=TOOLS, parameters={"tool_choice": "required"})
    found = await sample(model_server.environ, forced, canned(contains="late", calls_tool="lookup"))
    assert (found.status, found.answer.tool_calls) == ("pass", (ToolCall("lookup", '{"order": 7}'),))
    first, second = model_server.requests
    assert second["messages"][2]["tool_calls"][0]["id"] == "call_1"
    assert second["messages"][3] == {"role": "tool", "tool_call_id": "call_1", "content": '{"days": 45}'}
    assert (first["tool_choice"], second.get("tool_choice"), second["tools"]) == ("required", None, first["tools"])


async def test_the_loop_is_bounded(model_server):
    model_server.answer = lambda request: Calls("lookup")
    found = await sample(model_server.environ, AGENT, canned(contains="late"))
    assert (found.status, len(found.answer.tool_calls), len(model_server.requests)) == ("fail", MOST_STEPS, MOST_STEPS)


@pytest.mark.parametrize(
    ("expect", "status"),
    [
        ({"calls_tool": "refund"}, "pass"),
        ({"never_calls_tool": "refund", "contains": "late"}, "fail"),
        ({"contains": "late"}, "missing"),
        ({"not_contains": "yes"}, "missing"),
        ({"judge": "Is polite."}, "missing"),
    ],
)
async def test_with_no_canned_result_only_the_calls_are_evidence(model_server, expect, status):
    model_server.script(Calls("refund"))
    found = await sample(model_server.environ, AGENT, canned(**expect))
    assert (found.status, len(model_server.requests)) == (status, 1)
    assert ("`tool_results`" in found.reason) == (status == "missing")


async def test_a_generated_case_is_judged_on_a_call_that_it_did_not_expect(model_server):
    model_server.script(Calls("refund"), '{"reason": "It refunded.", "pass": false}')
    example = replace(canned(judge="No late refunds."), generated=Origin("edge", "No late refunds."))
    assert (await sample(model_server.environ, AGENT, example)).status == "fail"


async def test_a_hand_off_is_the_answer(model_server):
    model_server.script(Calls("to_billing"))
    example = replace(case(contains="late"), tool_results={"to_billing": "Done"})
    assert ((await sample(model_server.environ, AGENT, example)).status, len(model_server.requests)) == ("fail", 1)


async def test_written_turns_are_sent_and_open_ones_are_answered(model_server):
    model_server.script("<think>Hm.</think>Which order?", "Done.")
    turns = (Turn("user", "Hi {there}"), Turn("assistant", "Hello."), Turn("user", "Refund me."))
    found = await sample(model_server.environ, AGENT, replace(case(input="Order 7", equals="Done."), turns=turns))
    assert (found.status, len(model_server.requests)) == ("pass", 2)
    assert said(model_server.requests[1]) == [
        ("system", "Help."),
        ("user", "Hi {there}"),
        ("assistant", "Hello."),
        ("user", "Refund me."),
        ("assistant", "Which order?"),
        ("user", "Order 7"),
    ]


@pytest.mark.parametrize("history", [(CONVERSATION,), ()])
async def test_each_turn_goes_through_the_codes_template(model_server, history):
    prompt = variant(message("system", "Help."), *history, message("user", "Q: ", Hole("question")))
    example = replace(case(input=None, equals="OK"), turns=(Turn("user", "One"), Turn("user", "Two")))
    assert (await sample(model_server.environ, prompt, example)).status == "pass"
    assert [said(request)[1:] for request in model_server.requests] == [
        [("user", "Q: One")],
        [("user", "One"), ("assistant", "OK"), ("user", "Q: Two")],
    ]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>No?</think>\n\nYes", "Yes"),
        ("No?\n</think>\nYes", "Yes"),
        ("\n<think>No? Perhaps", ""),
        ("<think>a</think>Yes <think>b</think>indeed\n<think>c", "Yes indeed"),
        ("Models write a <think> tag.", "Models write a <think> tag."),
        ('{"reason": "It says </think>.", "pass": false}', '{"reason": "It says </think>.", "pass": false}'),
        ('<think>a</think>{"reason": "<think>b</think>"}', '{"reason": "<think>b</think>"}'),
    ],
)
def test_thinking_is_not_the_answer(text, answer):
    assert without_thinking(text) == answer


@pytest.mark.parametrize(("limit", "status"), [(None, "missing"), (5000, "missing"), (50, "fail")])
@pytest.mark.parametrize("content", [None, "<think>The answer is OK"])
async def test_a_reply_cut_off_before_its_answer_counts_only_under_the_codes_limit(
    model_server, content, limit, status
):
    model_server.script(reply(content, "length", written=50))
    prompt = agent("x", parameters={"max_tokens": limit} if limit else {})
    assert (await sample(model_server.environ, prompt, case(contains="OK"))).status == status


async def test_a_result_says_whether_its_case_was_generated(model_server):
    examples = [case(equals="OK"), replace(case("two", equals="OK"), generated=Origin("edge", "Help."))]
    assert [result.generated for result in await compare(model_server.environ, None, AGENT, examples)] == [False, True]
