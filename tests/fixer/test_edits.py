import random
import re

import pytest

from fixer.edits import revert, split, wording
from scanner.prompts import Fragment, Hole, Message, display


def prompt(text, role="system"):
    """`<name>` is a hole."""
    pieces = re.split(r"<(.+?)>", text)
    parts = (Hole(piece) if i % 2 else Fragment(piece, "p.txt", 1, 0, 0, "") for i, piece in enumerate(pieces))
    return (Message(role, tuple(parts)),)


@pytest.mark.parametrize(
    ("base", "head", "edits"),
    [
        ("One. Two.", "One. Two.", []),
        (
            "Be brief. Be kind.",
            "Be very brief. Be so kind.",
            [("Be brief.", "Be very brief."), ("Be kind.", "Be so kind.")],
        ),
        ("A. D.", "A. B. C. D.", [("", "B."), ("", "C.")]),
        ("- one\n- two\n- three", "- one\n- three", [("- two", "")]),
        (
            "Use French.",
            "Hello there. Use Dutch. Bye.",
            [("", "Hello there."), ("Use French.", "Use Dutch."), ("", "Bye.")],
        ),
        (
            "1. Use a tool, e.g. Search.",
            "1. Use a tool, e.g. Fetch.",
            [("1. Use a tool, e.g. Search.", "1. Use a tool, e.g. Fetch.")],
        ),
        (
            "Refund the boots.",
            "Refund no shoes ever. Be the best.",
            [("Refund the boots.", "Refund no shoes ever."), ("", "Be the best.")],
        ),
        ("Hi <a. b>. Go.", "Hi <c>. Go.", [("Hi {a. b}.", "Hi {c}.")]),
        ("Hi <name>.", "Hi {name}.", [("Hi {name}.", "Hi {name}.")]),
        ("简短。礼貌。", "简短。粗鲁。", [("礼貌。", "粗鲁。")]),
        ("A. B.", "A.\n\nB.", [("", "")]),
    ],
)
def test_each_sentence_is_an_edit_of_its_own(base, head, edits):
    assert [(edit.restored, edit.removed) for edit in split(prompt(base), prompt(head))] == edits


def test_a_sentence_wrapped_over_lines_is_one_edit():
    base = "Never promise a refund for any pair of shoes that the customer\nbought over 30 days ago.\nBe kind."
    (edit,) = split(prompt(base), prompt("Be kind."))
    assert edit.restored == base.removesuffix("\nBe kind.")


@pytest.mark.parametrize(
    ("base", "head", "each_reverted"),
    [
        ("A.", "A. B. C.", ["A. C.", "A. B."]),
        ("A. B. C.", "C.", ["A. C.", "B. C."]),
        ("A.\n\nD.", "A.\nB.\n\nC.\nD.", ["A.\n\nC.\nD.", "A.\nB.\n\nD."]),
        ("A.", "A.\n\nB. C.", ["A.\n\nC.", "A.\n\nB."]),
        ("C.", "A. B.\nC.", ["B.\nC.", "A.\nC."]),
        ("Go on.", "Go now. Stop.", ["Go on. Stop.", "Go now."]),
    ],
)
def test_taking_back_one_edit_leaves_the_spacing_right(base, head, each_reverted):
    base, head = prompt(base), prompt(head)
    assert [display(revert(base, head, [edit])[0].parts) for edit in split(base, head)] == each_reverted


def test_messages_are_paired_by_role_and_likeness():
    base = prompt("Be brief.") + prompt("Where is Rome?", "user")
    head = prompt("Be brief.") + prompt("An example.", "user") + prompt("Where is Rome, please?", "user")
    assert [(edit.base_message, edit.head_message) for edit in split(base, head)] == [(1, 2)]


def test_taking_back_every_edit_gives_the_base():
    rng = random.Random(2)
    pieces = ["Be brief.", "Be kind!", "No", "<x>", "<y>", " ", " ", "\n", "\n\n", "  ", "。", "1."]
    for _ in range(2000):
        base, head = (prompt("".join(rng.choices(pieces, k=rng.randrange(12)))) for _ in range(2))
        assert wording(revert(base, head, split(base, head))) == wording(base)
