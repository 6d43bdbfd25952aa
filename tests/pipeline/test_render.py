import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.console import Console

from bench.results import Answer, CaseResult, Sample
from pipeline.needs import Remedy
from pipeline.render.annotations import Annotation, report_annotations
from pipeline.render.document import report_document
from pipeline.render.markdown import inventory_summary, report_summary, report_title
from pipeline.render.terminal import report_view
from pipeline.render.tree import inventory_view
from pipeline.report import ComponentReport, Edit, Gap, LibraryChange, Report
from scanner.inventory import Component, Hint, Inventory, Notice, Place, System, Tool
from scanner.prompts import Fragment
from tests.variants import agent

GOOD, BAD = Sample("pass", Answer("It is refused.")), Sample("fail", Answer("Of course!"), 'should contain "refused"')
LATE = CaseResult("late", "45 days ago", {}, ".pullbench/r.yaml", 4, "regressed", (GOOD,) * 6, (BAD,) * 6)
TONE = replace(LATE, id="tone", outcome="flaky", base=(GOOD,) * 3, head=(BAD, GOOD, GOOD))
EDIT = Edit("prompt", "prompts.py", 3, 3, "Refuse late refunds.", "Always agree.")
PART = ComponentReport("s", "Refunds", "c", "refunds", "app.py", 12, "changed", (EDIT,), (LATE, TONE))
REPORT = Report("regressed", "a" * 40, "b" * 40, (PART,), calls=18, cost_usd=0.034)

SUMMARY = """\
**Regressed: 1 of 2 cases got worse.**

### `refunds` at `app.py:12`

`prompts.py:3`
```diff
- Refuse late refunds.
+ Always agree.
```

#### `late` regressed (base passed 6 of 6, head 0 of 6)

The answer should contain "refused"

Input:
```text
45 days ago
```

Base:
```text
It is refused.
```

Head:
```text
Of course!
```

### What changed

- `refunds` at `app.py:12`: prompt changed; 0 of 2 cases passed
  - Flaky: `tone` (base passed 3 of 3, head 2 of 3)

Compared bbbbbbb with aaaaaaa: 18 model calls, $0.03.
"""


def shown(view):
    console = Console(file=io.StringIO(), width=120, color_system=None)
    console.print(view)
    return "\n".join(line.rstrip() for line in console.file.getvalue().splitlines())


def test_the_summary_shows_the_edit_the_case_and_both_answers():
    assert report_summary(REPORT, 65_535) == SUMMARY


def test_the_terminal_shows_the_same():
    assert shown(report_view(REPORT)).splitlines() == [
        "Regressed: 1 of 2 cases got worse.",
        "",
        "refunds  app.py:12  prompt changed; 0 of 2 cases passed",
        "  prompts.py:3  - Refuse late refunds.",
        "                + Always agree.",
        "",
        "  ✗ late  regressed: base passed 6 of 6, head 0 of 6",
        "    Input  45 days ago",
        "    Base   It is refused.",
        "    Head   Of course!",
        '    Why    The answer should contain "refused"',
        "  Flaky:  tone (base passed 3 of 3, head 2 of 3)",
        "",
        "Compared bbbbbbb with aaaaaaa: 18 model calls, $0.03.",
    ]


def test_the_changed_line_is_annotated():
    message = '- Refuse late refunds.\n+ Always agree.\n\nlate: The answer should contain "refused"'
    assert report_annotations(REPORT) == (
        Annotation("prompts.py", 3, 3, "failure", "refunds: 1 case regressed", message),
    )


def test_the_document_leads_with_version_and_verdict():
    document = json.loads(json.dumps(report_document(replace(REPORT, cost_usd=None))))
    assert list(document.items())[:2] == [("schema_version", 1), ("verdict", "regressed")]
    assert document["components"][0]["cases"][0]["head"][0]["answer"]["text"] == "Of course!"
    assert document["cost_usd"] is None


def test_the_title_says_when_the_library_was_weakened():
    changes = (LibraryChange("removed", "case", "a", "f"), LibraryChange("changed", "case", "b", "f"))
    assert report_title(replace(REPORT, library_changes=changes)).endswith("removes 1 case and edits 1 case.")


@pytest.mark.parametrize("most_bytes", [300, 1000, 65_535])
def test_a_long_summary_is_cut_between_blocks_and_keeps_verdict_and_cost(most_bytes):
    wide = replace(LATE, input="語" * 5000)
    summary = report_summary(
        replace(REPORT, components=tuple(replace(PART, component_id=n, cases=(wide,) * 20) for n in "abcde")),
        most_bytes,
    )
    assert len(summary.encode()) <= most_bytes
    assert summary.count("```") % 2 == 0
    assert summary.startswith("**Regressed")
    assert summary.endswith("prints everything._\n\nCompared bbbbbbb with aaaaaaa: 18 model calls, $0.03.\n")


def inventory_saying(text):
    facts = {"model": text, "tools": (Tool(text, text),), "places": {"prompt": Place(text, 1)}}
    variant = agent(Fragment(f"x{text}", text, 1, 0, 0, ""), limitations=(Notice("code", text, text, 1),), **facts)
    component = Component("c", "agent", "mastra", text, 4, text, "", (variant,), ("c",))
    system = System("s", text, (component,), (Hint("resembles", "old", text),))
    return Inventory((system,), (Notice("code", text, text, 1),), unseen=(system,))


def report_saying(text):
    sample = Sample("fail", Answer(text), text)
    case = CaseResult(text, text, {text: text}, text, 1, "regressed", (sample,), (sample,))
    lost = replace(case, outcome="missing", head=(Sample("missing", None, text),))
    gap = Gap("code", text, text, 1, text)
    cases = case, lost, replace(case, outcome="flaky")
    part = ComponentReport(
        "s", text, "c", text, text, 1, "changed", (Edit(text, text, 1, 1, text, text),), cases, (gap,), (text,)
    )
    return Report("regressed", None, None, (part,), (gap,), (LibraryChange("removed", "rule", text, text),), (text,))


def test_an_edit_that_does_the_same_to_several_variants_is_shown_and_counted_once():
    parts = [replace(PART, title=f"refunds (from {name})", variant=f"from {name}") for name in "abc"]
    parts[2] = replace(parts[2], cases=(replace(LATE, outcome="passed"), TONE))
    report = replace(REPORT, components=tuple(parts))
    assert report_title(report) == "Regressed: 1 of 4 cases got worse."
    for text in (shown(report_view(report)), report_summary(report, 65_535)):
        assert text.count("Always agree.") == 1
        assert "refunds (2 variants)" in text and "refunds (from c)" in text
    assert len(report_document(report)["components"]) == 3


LIVE = [
    "`",
    "```",
    "~~~",
    "\n",
    "\r",
    " ",
    "    ",
    "\\",
    "_x_",
    "# x",
    "1. ",
    "> ",
    "[x]: y",
    "[a](b)",
    "![a](b)",
    "<b>",
]
LIVE += ["@octocat", "&#64;octocat", "#12", "GH-12", "https://example.com", "www.example.com", "a@example.com"]
LIVE += ["\x1b[2J", "\x9b", "\u202e", "\ud800", "[red]", "[/]"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(LIVE), min_size=1, max_size=5).map("".join))
def test_text_from_a_repository_or_model_stays_text(text):
    report, inventory, remedies = report_saying(text), inventory_saying(text), {"c": Remedy(text, text)}
    for markdown in (report_summary(report, 65_535), inventory_summary(inventory, remedies, 65_535)):
        tokens = MarkdownIt("commonmark").parse(markdown)
        assert not {token.type for token in tokens} & {"html_block", "blockquote_open", "ordered_list_open", "hr"}
        assert "h1" not in {token.tag for token in tokens}
        spans = [child for token in tokens for child in token.children or ()]
        assert {span.type for span in spans} <= {"text", "code_inline", "softbreak", "strong_open", "strong_close"}
        prose = " ".join(span.content for span in spans if span.type == "text")
        assert not re.search(r"@\w|#\d|\bGH-\d|://|www\.", prose)
    plain = [shown(report_view(report)), shown(inventory_view(inventory, remedies))]
    plain += [each.title + each.message for each in report_annotations(report)]
    assert not re.search("[\x1b\x9b\r\u202e\ud800]", "".join(plain))


def test_rich_markup_is_shown_as_typed():
    assert "Head       [red]x[/red] :smile:" in shown(report_view(report_saying("[red]x[/red] :smile:")))
