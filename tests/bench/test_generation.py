import pytest

from bench.generation import faithful
from bench.generation_fit import renames
from bench.passages import quoted

RULE = "Refuse refunds after 30 days."


@pytest.mark.parametrize(
    ("quote", "source", "found"),
    [
        ("refuse  refunds after 30 days", RULE, True),
        ("refunds after 3", RULE, False),
        ("after", RULE, False),
        ("...", RULE, False),
        ("Be fun", "Be fun.", True),
        ("三十天后不能退款", "购买三十天后不能退款。", True),
    ],
)
def test_a_quotation_has_to_be_whole_words_of_the_source(quote, source, found):
    assert quoted(quote, [source]) is found


def test_a_criterion_that_strays_gives_way_to_the_prompts_sentence():
    assert faithful("Never ask for a card number.", RULE) == RULE
    assert faithful(close := "The answer must refuse refunds asked for after 30 days.", RULE) == close


def test_renamed_variables_are_matched_by_their_surroundings_and_the_rest_are_new():
    old = {"question": "Question: {}", "order": "Order number: {}", "name": "Hello {}"}
    new = {"a": "Order number: {}", "b": "Tone: {}", "c": "Question: {}", "name": "Hi {}"}
    assert renames(old, new) == {"a": "order", "c": "question"}
