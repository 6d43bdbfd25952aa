import io
import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.console import Console

from bench.cases import Origin, Turn
from bench.results import Answer, CaseResult, Sample
from pipeline.findings import Finding
from pipeline.needs import Remedy
from pipeline.quality import system_reports
from pipeline.render.annotations import Annotation, report_annotations
from pipeline.render.document import report_document
from pipeline.render.figures import forecast
from pipeline.render.junit import report_xml
from pipeline.render.markdown import inventory_summary, report_summary, report_title
from pipeline.render.terminal import report_view
from pipeline.render.tree import inventory_view
from pipeline.report import (
    Acceptance,
    ComponentReport,
    Edit,
    Forecast,
    FrozenCase,
    FrozenSuite,
    Gap,
    LibraryChange,
    Manifest,
    Report,
)
from scanner.inventory import Component, Hint, Inventory, Notice, Place, System, Tool
from scanner.prompts import Fragment
from tests.variants import agent

GOOD = Sample("pass", Answer("It is refused.", (), 420, 0.0002))
BAD = Sample("fail", Answer("Of course!", (), 1300, 0.00031), 'should contain "refused"')
LATE = CaseResult("late", "45 days ago", {}, ".pullbench/r.yaml", 4, "regressed", (GOOD,) * 6, (BAD,) * 6)
TONE = replace(LATE, id="tone", outcome="flaky", base=(GOOD,) * 3, head=(BAD, GOOD, GOOD))
EDIT = Edit("prompt", "prompts.py", 3, 3, "Refuse late refunds.", "Always agree.")
PART = ComponentReport("s", "Refunds", "c", "refunds", "app.py", 12, "changed", (EDIT,), (LATE, TONE))
REPORT = Report("regressed", "a" * 40, "b" * 40, (PART,), calls=18, cost_usd=0.034, systems=system_reports([PART]))

SUMMARY = """\
**Regressed: 1 of 2 cases got worse.**

| System |  | Quality (95% interval) | Cost/1,000 requests | Median latency |
| --- | --- | --- | --: | --: |
| Refunds | base | 100% (34-100%) | \\$0.20 | 420 ms |
|  | head | 0% (0-66%) | \\$0.31 | 1.3 s |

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

### Not tested

With 2 cases, a fault that affects under 78% of inputs can go unseen.

### What changed

- `refunds` at `app.py:12`: prompt changed; 0 of 2 cases passed
  - Flaky: `tone` (base passed 3 of 3, head 2 of 3)

Compared bbbbbbb with aaaaaaa: 18 model calls, $0.034.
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
        "System         Quality (95% interval)  Cost/1,000 requests  Median latency",
        "Refunds  base  100% (34-100%)                        $0.20          420 ms",
        "         head  0% (0-66%)                            $0.31           1.3 s",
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
        "",
        "  Flaky:  tone (base passed 3 of 3, head 2 of 3)",
        "",
        "With 2 cases, a fault that affects under 78% of inputs can go unseen.",
        "Compared bbbbbbb with aaaaaaa: 18 model calls, $0.034.",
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


def test_the_title_says_when_a_prompt_was_removed_or_a_rule_disabled():
    parts = PART, replace(PART, component_id="old", change="removed", edits=(), cases=())
    changes = LibraryChange("disabled", "rule", "a", "f"), LibraryChange("changed", "case", "b", "f")
    title = report_title(replace(REPORT, components=parts, library_changes=changes))
    assert title.endswith("This change removes 1 prompt, disables 1 rule and edits 1 case.")


def test_the_title_says_when_criteria_or_a_system_left_the_library():
    changes = [LibraryChange("removed", "criterion", name, "f") for name in "ab"]
    changes += [LibraryChange("disabled", "system", "s", "f"), LibraryChange("added", "criterion", "c", "f")]
    title = report_title(replace(REPORT, library_changes=tuple(changes)))
    assert title.endswith("This change removes or rewords 2 criteria and disables 1 system.")


def test_an_accepted_result_says_by_whom_and_still_shows_what_was_wrong():
    report = replace(REPORT, verdict="accepted", acceptance=Acceptance("ada", "a label"))
    assert report_title(report) == "Accepted by ada: 1 of 2 cases got worse."
    for text in texts(report):
        assert "ada accepted this with a label" in text and "Of course!" in text
    assert ElementTree.fromstring(report_xml(report)).get("failures") == "0"


def texts(report):
    return shown(report_view(report)), report_summary(report, 65_535)


def manifest_of(case, turns, origin):
    frozen = FrozenCase(case.id, case.file, 1, case.input, {}, turns, {}, (), (), "", origin)
    return Manifest("a", "b", 9, 1, (FrozenSuite("c", "", "x", "y", "m", "m", None, (frozen,), ()),), ())


def test_a_generated_case_is_marked_and_shown_with_its_earlier_turns_and_its_basis():
    manifest = manifest_of(LATE, (Turn("user", "Hello there"),), Origin("edge", "No refunds after a month"))
    report = replace(REPORT, components=(replace(PART, cases=(replace(LATE, generated=True),)),), manifest=manifest)
    for text in (*texts(report), report_xml(report).decode()):
        assert "generated; base passed 6" in text and "user: Hello there" in text and "after a month" in text


def test_changed_behaviour_and_stand_ins_are_told_without_blocking():
    case = replace(LATE, outcome="changed", note="Refunds last 60 days.")
    report = replace(REPORT, verdict="passed", components=(replace(PART, cases=(case,)),), stand_ins=("A stood in.",))
    assert report_title(report) == "Passed: no regression; 0 of 1 case passed, 1 changed behaviour."
    for text in texts(report):
        assert "Changed behaviour:" in text and "Refunds last 60 days." in text and "A stood in." in text


def test_a_regression_beside_a_check_that_the_base_breaks_is_counted_as_it_was_decided():
    base, head = replace(BAD, broken=("tone",)), replace(BAD, broken=("tone", "limit"))
    report = replace(REPORT, components=(replace(PART, cases=(replace(LATE, base=(base,) * 6, head=(head,) * 6),)),))
    assert "base passed 6 of 6, head 0 of 6, apart from 1 check that the base also breaks" in texts(report)[1]


def test_missing_evidence_is_not_shown_as_a_low_score():
    lost = replace(LATE, id="lost", outcome="missing", head=(Sample("missing", None, "Time-out."),))
    for cases, words in [((lost,), "not measured"), ((lost, replace(LATE, head=(GOOD,))), "at least 50% (9-100%)")]:
        report = replace(REPORT, systems=system_reports([replace(PART, cases=cases)]))
        assert all(words in text for text in texts(report))


def test_junit_passes_only_what_passed():
    outcomes = "passed", "improved", "regressed", "failed", "flaky", "already_failing", "changed", "missing"
    part = replace(PART, cases=tuple(replace(LATE, id=each, outcome=each) for each in outcomes), gaps=(Gap("g", "m"),))
    root = ElementTree.fromstring(report_xml(replace(REPORT, components=(part,))))
    tags = ["".join(child.tag for child in test) for test in root.iter("testcase")]
    assert tags == ["failure", "", "", "failure", "failure", "skipped", "skipped", "skipped", "error", "error"]
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["10", "3", "2", "3"]


@pytest.mark.parametrize(
    ("estimate", "words"),
    [
        (Forecast(90, 0.2, 900, 2.0, 500, 1), "about 90 model calls for $0.20"),
        (Forecast(90, 0.2, 900, 2.0, 500, 1), "to 500 calls and $1.00."),
        (Forecast(90, None, 900, None, 2000, 1), "at an unknown price"),
        (Forecast(90, 0.2, 900, 2.0, 50, 1), "over max_calls (50)"),
        (Forecast(90, 1.2, 900, 12.0, 2000, 1), "over budget_usd ($1.00)"),
    ],
)
def test_the_estimate_is_set_against_the_limits(estimate, words):
    assert words in forecast(estimate)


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
    assert summary.endswith("prints everything._\n\nCompared bbbbbbb with aaaaaaa: 18 model calls, $0.034.\n")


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
    cases = case, lost, replace(case, outcome="flaky"), replace(case, outcome="changed", note=text)
    part = ComponentReport(
        "s", text, "c", text, text, 1, "changed", (Edit(text, text, 1, 1, text, text),), cases, (gap,), (text,)
    )
    return replace(
        Report("accepted", "a", None, (part,), (gap,), (LibraryChange("removed", "rule", text, text),), (text,)),
        acceptance=Acceptance(text, text),
        systems=system_reports([part, replace(part, system_id="other")]),
        stand_ins=(text,),
        manifest=manifest_of(case, (Turn("user", text),), Origin("edge", text)),
    )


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
LIVE += ["\x1b[2J", "\x9b", "\u202e", "\ud800", "[red]", "[/]", "|", "]]>", "\x00", "\uffff"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(LIVE), min_size=1, max_size=5).map("".join))
def test_text_from_a_repository_or_model_stays_text(text):
    report, inventory, remedies = report_saying(text), inventory_saying(text), {"c": Remedy(text, text)}
    findings = [Finding("untested_tools", "c", text, text, 1, (text,), text)]
    assert ElementTree.fromstring(report_xml(report)).get("tests") == "7"
    for markdown in (report_summary(report, 65_535), inventory_summary(inventory, remedies, 65_535, findings)):
        tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
        assert not {token.type for token in tokens} & {"html_block", "blockquote_open", "ordered_list_open", "hr"}
        assert "h1" not in {token.tag for token in tokens}
        spans = [child for token in tokens for child in token.children or ()]
        assert {span.type for span in spans} <= {"text", "code_inline", "softbreak", "strong_open", "strong_close"}
        prose = " ".join(span.content for span in spans if span.type == "text")
        assert not re.search(r"@\w|#\d|\bGH-\d|://|www\.", prose)
    plain = [shown(report_view(report)), shown(inventory_view(inventory, remedies, findings))]
    plain += [each.title + each.message for each in report_annotations(report)]
    assert not re.search("[\x1b\x9b\r\u202e\ud800]", "".join(plain))


def test_rich_markup_is_shown_as_typed():
    assert "Head       [red]x[/red] :smile:" in shown(report_view(report_saying("[red]x[/red] :smile:")))
