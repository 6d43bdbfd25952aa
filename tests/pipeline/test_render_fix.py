from dataclasses import replace

from markdown_it import MarkdownIt
from rich.console import Console

from fixer.fix import CaseOutcome, Fix, Reverted, Unfixed
from pipeline.render.fix import diff_view, fix_body, fix_title, fix_view, unfixed_view

FIX = Fix(
    "id",
    "Refunds",
    (),
    (Reverted("prompts.py", 2, 2, "Grant all.", "Refuse late ones."),),
    2,
    "",
    (CaseOutcome("answer", "early", True, True, True), CaseOutcome("answer", "late", True, False, True)),
)


def saying(text, times=1):
    edits, cases = (Reverted(text, 1, 1, text, text),), (CaseOutcome(text, text, True, False, True),)
    return replace(FIX, system_name=text, reverted=edits * times, cases=cases * times, diff=f"+{text}\n")


def test_the_pull_request_shows_the_edit_and_the_cured_cases_first():
    body = fix_body(FIX)
    assert fix_title(FIX) == "Take back the prompt edit that broke Refunds"
    assert "takes back 1 prompt edit and keeps 2. Cases that pass: 1 of 2 without it, 2 of 2 with it." in body
    assert "- Grant all.\n+ Refuse late ones." in body
    assert "| `answer` | `late` | passes | fails | passes |\n| `answer` | `early` | passes | passes | passes |" in body


def test_a_repositorys_text_stays_text():
    text = "@ada closes #1 GH-2 | ` <img src=x>\n```\n![a](b) [red]\x1b[2J"
    fix = saying(text)
    html = MarkdownIt("commonmark").enable("table").render(fix_body(fix))
    assert "<img" not in html and html.count("<td>") == 5
    assert not any(mark in fix_title(fix) for mark in ("@", "#", "GH-2", "\n"))
    console = Console(width=200, color_system=None)
    with console.capture() as shown:
        console.print(fix_view(fix), diff_view(fix), unfixed_view(Unfixed("id", text, text)))
    assert "\x1b" not in shown.get() and shown.get().count("[red]") == 5


def test_the_longest_body_fits_github():
    for character in "😀\u202e":
        assert len(fix_body(saying(character * 5000, times=500)).encode()) < 65_536
