import json

import pytest

from bench.access import model_access
from bench.grading import JUDGE_PROMPT
from pipeline.render.wording import headline
from pipeline.review import review
from pipeline.revisions import commit_revision
from scanner.errors import InputError
from tests import shop
from tests.repos import commit

LIBRARY, TABLE, CONFIG = ".pullbench/refunds.yaml", ".pullbench/cases.csv", ".pullbench/config.yaml"
ROWS = "Question;Contains\nBought 45 days ago.;refused\nBought 5 days ago.;granted\n"
STATED = """\
system: refunds.py
purpose: Refunds.
rules:
  - Be kind.
criteria:
  - Gives a decision.
cases:
  - file: cases.csv
  - id: hello
    input: Hello
    criteria:
      - Greets.
"""
FILES = shop.FILES | {LIBRARY: "system: refunds.py\ncases:\n- file: cases.csv\n", TABLE: ROWS}
FILES |= {CONFIG: "generated_cases: 0\n"}
PROMPTFOO = {
    LIBRARY: "system: refunds.py\ncases:\n- file: promptfooconfig.yaml\n",
    ".pullbench/promptfooconfig.yaml": """\
tests:
  - vars: {query: Bought 45 days ago.}
    assert:
      - {type: icontains, value: REFUSED}
      - {type: javascript, value: output.length < 99}
""",
}
AGENTS = """\
from agents import Agent

refunds = Agent(name="Refunds", instructions="Refuse refunds after 30 days.", model="gpt-4o-mini")
greeter = Agent(name="Greeter", instructions="Say hello.", model="gpt-4o-mini")
"""


@pytest.fixture
def check(tmp_path, model_server):
    ruling = '{"reason": "It does.", "pass": true}'
    model_server.answer = lambda request: ruling if request.system == JUDGE_PROMPT else shop.answer(request)

    async def run(change, base=None):
        before = commit_revision(tmp_path, commit(tmp_path, FILES | (base or {})))
        after = commit_revision(tmp_path, commit(tmp_path, change))
        return (await review(before, after, target=before, access=model_access(model_server.environ))).report

    return run


def changes(report):
    return sorted((change.action, change.kind, change.name.partition("~")[0]) for change in report.library_changes)


def outcomes(report):
    return {(case.file, case.line, case.outcome) for part in report.components for case in part.cases}


async def test_a_row_catches_a_regression(check):
    report = await check(shop.prompts(shop.DAMAGED))
    assert outcomes(report) == {(TABLE, 2, "regressed"), (TABLE, 3, "passed")}


async def test_saving_the_table_another_way_changes_nothing(check):
    other = "\ufeffOur cases\r\ncontains,question\r\ngranted,Bought 5 days ago.\r\n\r\nrefused,Bought 45 days ago.\r\n"
    assert (await check({TABLE: other})).verdict == "unchanged"


async def test_an_inserted_row_is_the_only_one_run_and_has_to_pass(check):
    report = await check({TABLE: ROWS.replace("Contains\n", "Contains\nHi;refused\n")})
    assert (outcomes(report), changes(report)) == ({(TABLE, 2, "failed")}, [("added", "case", "hi")])


async def test_rows_that_send_the_same_are_one_case_with_all_their_expectations(check):
    report = await check({TABLE: ROWS + "Bought 5 days ago.;never said\n"})
    assert (outcomes(report), changes(report)) == ({(TABLE, 3, "failed")}, [("changed", "case", "bought-5-days-ago")])


@pytest.mark.parametrize(
    ("rows", "action", "words"),
    [
        (ROWS.replace("Bought 45 days ago.;refused\n", ""), "removed", "removes 1 case"),
        (ROWS.replace("refused", ""), "removed", "removes 1 case"),
        (ROWS.replace("refused", "refund"), "changed", "edits 1 case"),
        (ROWS.replace("Contains", "Contains;Enabled").replace("refused", "refused;no"), "disabled", "disables 1 case"),
    ],
)
async def test_the_first_line_says_when_a_row_is_weakened(check, rows, action, words):
    report = await check({TABLE: rows} | shop.prompts(shop.DAMAGED))
    assert changes(report) == [(action, "case", "bought-45-days-ago")]
    assert words in headline(report)


def disabling(text):
    return STATED.replace(text, f"{{text: {text}, enabled: false}}")


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        (disabling("Refunds."), [("disabled", "purpose", "Refunds.")]),
        (disabling("Be kind."), [("disabled", "rule", "Be kind.")]),
        (disabling("Gives a decision."), [("disabled", "criterion", "Gives a decision.")]),
        (disabling("Greets."), [("changed", "case", "hello"), ("disabled", "criterion", "Greets.")]),
        (STATED.replace("  - Gives a decision.\n", ""), [("removed", "criterion", "Gives a decision.")]),
        (STATED + "    enabled: false\n", [("disabled", "case", "hello")]),
        (STATED + "    tool_results: {find: none}\n", [("changed", "case", "hello")]),
    ],
)
async def test_each_thing_that_is_withdrawn_is_reported(check, library, expected):
    assert changes(await check({LIBRARY: library}, {LIBRARY: STATED})) == expected


@pytest.mark.parametrize(("library", "action"), [(None, "removed"), (STATED + "enabled: false\n", "disabled")])
async def test_a_withdrawn_system_is_reported_with_all_that_it_held(check, library, action):
    report = await check({LIBRARY: library}, {LIBRARY: STATED})
    kinds = ["case", "case", "case", "criterion", "purpose", "rule", "system"]
    assert [change[:2] for change in changes(report)] == [(action, kind) for kind in kinds]
    assert f"{action[:-1]}s 1 system" in headline(report)


async def test_narrowing_a_file_to_one_component_changes_its_system(check):
    library = "system: agents_.py\ncases: [{id: a, input: A, expect: {contains: granted}}]\n"
    base = {"agents_.py": AGENTS, ".pullbench/agents.yaml": library}
    report = await check({".pullbench/agents.yaml": library + "component: Greeter\n"}, base)
    assert changes(report) == [("changed", "system", "agents_.py"), ("removed", "case", "a")]


async def test_what_was_already_disabled_is_no_news(check):
    report = await check({LIBRARY: STATED.replace("  - Be kind.\n", "")}, {LIBRARY: disabling("Be kind.")})
    assert report.verdict == "unchanged"


async def test_a_criterion_is_judged_only_in_its_scope(check, model_server):
    library = """\
system: agents_.py
criteria: [For all., {text: For refunds., component: Refunds}]
cases:
  - {id: a, input: A, criteria: [For a.]}
  - {id: b, input: B}
"""
    model_server.answer = lambda r: '{"reason": "It does.", "pass": true}' if r.system == JUDGE_PROMPT else r.system[:3]
    await check({".pullbench/agents.yaml": library}, {"agents_.py": AGENTS})
    asked = [json.loads(request.user) for request in model_server.requests if request.system == JUDGE_PROMPT]
    assert {(each["rule"], each["answer"], each["input"]) for each in asked} == {
        *(("For all.", answer, text) for answer in ("Ref", "Say") for text in "AB"),
        *(("For refunds.", "Ref", text) for text in "AB"),
        *(("For a.", answer, "A") for answer in ("Ref", "Say")),
    }


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({LIBRARY: "system: refunds.py\ncriteria: [{text: x, component: y}]"}, "refunds.yaml:2: .* no component 'y'"),
        ({TABLE: ROWS.replace("Contains", "Contians")}, "cases.csv:2: .* could never fail"),
        ({TABLE: "id,input,equals\na,b,c\na,d,e\n"}, "cases.csv:3: the id 'a' is already used at .*cases.csv:2"),
        ({TABLE: None}, "refunds.yaml:3: there is no file"),
        ({".pullbench/stray.yaml": "tests: []"}, "stray.yaml:1: `system` is missing"),
    ],
)
async def test_a_mistake_stops_the_review(check, change, error):
    with pytest.raises(InputError, match=error):
        await check(change)


async def test_a_column_that_goes_nowhere_is_named(check):
    report = await check({TABLE: "input,contains,not contians\nHi,granted,x\n"})
    assert any("'not contians' in .pullbench/cases.csv" in note for note in report.notes)


@pytest.mark.parametrize(
    ("prompt", "skip", "verdict"),
    [
        (shop.REWORDED, "", "incomplete"),
        (shop.DAMAGED, "", "regressed"),
        (shop.REWORDED, "  skip: javascript", "passed"),
    ],
)
async def test_an_assertion_that_was_not_imported_is_named_and_is_no_pass(check, prompt, skip, verdict):
    report = await check(shop.prompts(prompt), PROMPTFOO | {LIBRARY: PROMPTFOO[LIBRARY] + skip})
    assert report.verdict == verdict
    assert any("`javascript` at .pullbench/promptfooconfig.yaml:5" in note for note in report.notes)
