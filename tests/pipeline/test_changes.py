import pytest

from pipeline.changes import fingerprint, pair_variants, unread_changes
from pipeline.edits import edits_between
from pipeline.report import Edit
from scanner.inventory import Place, Tool
from scanner.prompts import Hole, Unknown
from tests.variants import agent, text

CALL = Place("app.py", 20)


def test_where_and_how_a_prompt_is_written_is_no_change():
    one = agent("Be brief.", parameters={"seed": 1, "top_p": 1}, tools=(Tool("a", "find"),), label="first")
    other = agent(
        text("Be ", 7, "b.py"), text("brief.", 9), parameters={"top_p": 1, "seed": 1}, tools=(Tool("b", "find"),)
    )
    assert fingerprint(one) == fingerprint(other)


def test_everything_that_decides_a_request_is_a_change():
    variants = [
        agent("Hi {name}"),
        agent("Hi {name} "),
        agent("Hi ", Hole("name")),
        agent("Hi ", Hole("other")),
        agent("Hi ", Hole("name", "digest")),
        agent("Hi ", Unknown("why", "a.py", 1, "one")),
        agent("Hi ", Unknown("why", "a.py", 1, "two")),
        *(
            agent("Hi {name}", **fields)
            for fields in (
                {"model": "gpt-4o"},
                {"provider": "azure"},
                {"endpoint": "elsewhere"},
                {"parameters": {"temperature": 0}},
                {"tools": None},
                {"tools": (Tool("f", "f"),)},
                {"tools": (Tool("f", "f", "Finds."),)},
                {"output_schema": {"properties": {"reason": {}, "answer": {}}}},
                {"output_schema": {"properties": {"answer": {}, "reason": {}}}},
                {"unknowns": {"top_p": Unknown("why", "a.py", 1, "one")}},
                {"unknowns": {"top_p": Unknown("why", "a.py", 1, "two")}},
            )
        ),
    ]
    assert len(set(map(fingerprint, variants))) == len(variants)


def unknown(source):
    return agent("x", unknowns={"tools": Unknown("why", "a.py", 1, source)})


@pytest.mark.parametrize(
    ("base", "head", "names"),
    [
        (agent("a", Hole("x", "one")), agent("b", Hole("x", "one"), Hole("y")), []),
        (agent(Hole("x", "one")), agent(Hole("renamed", "one")), []),
        (agent(Hole("x", "one")), agent("gone"), []),
        (agent(Hole("x", "one")), agent(Hole("x", "two")), ["the text behind x"]),
        (agent(Hole("x", "one")), agent(Hole("x")), ["the text behind x"]),
        (agent("a"), agent(Hole("x", "one")), ["the text behind x"]),
        (unknown("one"), unknown("one"), []),
        (unknown("one"), unknown("two"), ["tools"]),
        (unknown("one"), agent("x"), ["tools"]),
    ],
)
def test_changes_that_a_case_cannot_exercise_are_named(base, head, names):
    assert unread_changes(base, head) == names


def test_variants_pair_by_label_and_then_by_likeness():
    kept, french, gone = agent("One", label="a"), agent("Translate to French", label="b"), agent("Count", label="c")
    edited, renamed = agent("Count", label="a"), agent("Translate to formal French", label="d")
    assert pair_variants([kept, gone, french], [renamed, edited]) == [(french, renamed), (kept, edited), (gone, None)]
    assert pair_variants([kept], [renamed, edited]) == [(None, renamed), (kept, edited)]


PROMPT = "You help.\nBe brief. Be kind.\nNever guess\nabout prices.\nSign off."


@pytest.mark.parametrize(
    ("old", "new", "edit"),
    [
        ("Be kind.", "Be rude.", (11, 11, "Be kind.", "Be rude.")),
        ("about prices", "about stock", (13, 13, "about prices.", "about stock.")),
        ("Be brief. Be kind.\n", "", (11, 11, "Be brief. Be kind.", "")),
        ("Sign off.", "Sign off.\nSmile.\nWave.", (15, 16, "", "Smile.\nWave.")),
        ("\nSign off.", "", (13, 13, "Sign off.", "")),
        ("You help.\n", "You help. ", (10, 10, "You help.\n", "You help. ")),
    ],
)
def test_a_prompt_edit_is_placed_on_the_heads_lines(old, new, edit):
    base, head = agent(text(PROMPT, 3)), agent(text(PROMPT.replace(old, new), 10))
    assert edits_between(base, head, CALL) == (Edit("prompt", "prompts.py", *edit),)


def test_a_variable_that_became_literal_text_is_an_edit():
    edits = edits_between(agent("Hi ", Hole("name")), agent("Hi {name}"), CALL)
    assert edits == (Edit("prompt", "prompts.py", 1, 1, "Hi «name»", "Hi {name}"),)


def test_settings_are_placed_where_they_are_written_or_else_at_the_call():
    base = agent("x", parameters={"temperature": 0})
    head = agent("x", model="gpt-4o", places={"model": Place("config.py", 2)})
    assert edits_between(base, head, CALL) == (
        Edit("model", "config.py", 2, 2, "gpt-4o-mini", "gpt-4o"),
        Edit("temperature", "app.py", 20, 20, "0", ""),
    )
