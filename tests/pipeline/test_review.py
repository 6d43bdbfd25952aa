import json

import pytest

from bench.access import model_access
from pipeline.render.annotations import report_annotations
from pipeline.render.markdown import report_summary, report_title
from pipeline.review import review
from pipeline.revisions import commit_revision, working_revision
from scanner.errors import InputError
from tests.fakes.model_server import Failure
from tests.repos import commit, write
from tests.shop import STATED_ONLY

PROMPTS = '''\
REFUNDS = """You answer refund questions for a shoe shop.
Refuse refunds after 30 days.
Be brief."""
'''
APP = """\
from openai import OpenAI

from prompts import REFUNDS

client = OpenAI()


def answer(question):
    return client.chat.completions.create(
        model="gpt-4o-mini",
        messages=[{"role": "system", "content": REFUNDS}, {"role": "user", "content": question}],
    )
"""
LATE = "  - id: late\n    input: I bought these 45 days ago.\n    expect:\n      - contains: refused\n"
EARLY = "  - id: early\n    input: I bought these yesterday.\n    expect:\n      - contains: granted\n"
LIBRARY = f"system: app.py\ncases:\n{LATE}{EARLY}"
CASES, CONFIG = ".pullbench/refunds.yaml", ".pullbench/config.yaml"
FILES = {"prompts.py": PROMPTS, "app.py": APP, CASES: LIBRARY}
HARMFUL = {"prompts.py": PROMPTS.replace("Refuse refunds after 30 days.", "Always agree.")}
HARMLESS = {"prompts.py": PROMPTS.replace("Be brief.", "Be short.")}
AGENTS = """\
from agents import Agent

refunds = Agent(name="Refunds", instructions="Refuse refunds after 30 days.", model="gpt-4o-mini")
greeter = Agent(name="Greeter", instructions="Say hello.", model="gpt-4o-mini")
"""


def shop(request):
    if "hello" in request.system:
        return "Hello."
    return "refused" if "45 days" in request.user and "Refuse" in request.system else "granted"


@pytest.fixture
def check(tmp_path, model_server):
    model_server.answer = shop

    async def run(change, base=FILES, environ=model_server.environ):
        before = commit_revision(tmp_path, commit(tmp_path, STATED_ONLY | base))
        after = commit_revision(tmp_path, commit(tmp_path, change))
        return (await review(before, after, target=before, access=model_access(environ))).report

    return run


def outcomes(report):
    return {case.id: case.outcome for part in report.components for case in part.cases}


def gaps(report):
    return [gap.code for gap in (*report.gaps, *(gap for part in report.components for gap in part.gaps))]


async def test_a_harmful_edit_in_another_file_regresses_and_is_annotated(check, model_server):
    report = await check(HARMFUL)
    assert (report.verdict, report.exit_code) == ("regressed", 1)
    assert outcomes(report) == {"late": "regressed", "early": "passed"}
    assert [each[:4] for each in report_annotations(report)] == [("prompts.py", 2, 2, "failure")]
    assert report.calls == len(model_server.requests) == 14
    assert report.cost_usd > 0


async def test_a_harmless_edit_passes_on_one_sample_a_side(check):
    report = await check(HARMLESS)
    assert (report.verdict, report.calls, report_annotations(report)) == ("passed", 4, ())


async def test_mending_a_prompt_is_an_improvement(check):
    assert (await check({"prompts.py": PROMPTS}, FILES | HARMFUL)).verdict == "improved"


async def test_moving_code_and_cases_about_changes_nothing_and_needs_no_key(check):
    moved = {"prompts.py": f"# Prompts\n\n{PROMPTS}", "app.py": f"\n\n{APP}", CASES: None}
    report = await check(moved | {".pullbench/shop.yml": f"system: ./app.py\ncases:\n{EARLY}{LATE}"}, environ={})
    assert (report.verdict, report.calls, report.components) == ("unchanged", 0, ())


async def test_a_changed_model_is_benched_and_annotated_on_its_line(check, model_server):
    model_server.answer = lambda request: shop(request) if request["model"] == "gpt-4o-mini" else "granted"
    report = await check({"app.py": APP.replace("gpt-4o-mini", "gpt-4.1-nano")})
    assert [each[:4] for each in report_annotations(report)] == [("app.py", 10, 10, "failure")]


async def test_dropping_the_users_question_from_the_prompt_regresses(check):
    report = await check({"app.py": APP.replace('"content": question', '"content": "question"')})
    assert outcomes(report)["late"] == "regressed"


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (APP.replace("OpenAI()", 'OpenAI(base_url="http://127.0.0.1:9/v1")'), "model_unavailable", "its own endpoint"),
        (
            APP.replace("(question)", "(question, tone)").replace(": REFUNDS", ': f"{REFUNDS} {tone}"'),
            "unfilled",
            "tone",
        ),
    ],
)
async def test_a_change_that_cannot_be_sent_is_incomplete_and_calls_nothing(check, model_server, change, code, words):
    report = await check({"app.py": change})
    assert (report.verdict, gaps(report)[0], model_server.requests) == ("incomplete", code, [])
    assert words in report_summary(report, 65_535)


async def test_a_missing_key_is_incomplete_and_names_the_variable(check):
    report = await check(HARMFUL, environ={})
    assert (report.verdict, report.exit_code) == ("incomplete", 3)
    assert "Set OPENAI_API_KEY" in report_summary(report, 65_535)


async def test_the_yaml_offered_for_a_prompt_without_cases_works(check, tmp_path, model_server):
    report = await check(HARMLESS, {"prompts.py": PROMPTS, "app.py": APP})
    assert (report.verdict, gaps(report), model_server.requests) == ("incomplete", ["no_cases"], [])
    starter = report.components[0].gaps[0].suggestion
    write(tmp_path, {CASES: starter.replace("Words that a good answer must have", "granted")})
    base = commit_revision(tmp_path, report.base)
    again = await review(base, working_revision(tmp_path), target=base, access=model_access(model_server.environ))
    assert (again.report.verdict, again.report.head) == ("passed", None)


async def test_a_change_behind_an_unknown_is_incomplete_although_the_cases_pass(check):
    app = APP.replace("        messages=", "        temperature=heat(question),\n        messages=")
    heat = "\n\ndef heat(question):\n    return len(question) / 100\n"
    report = await check({"app.py": app + heat.replace("100", "50")}, FILES | {"app.py": app + heat})
    assert (report.verdict, gaps(report)) == ("incomplete", ["unresolved_change"])


async def test_a_changed_file_that_could_not_be_read_is_incomplete(check):
    unreadable = APP.encode() + b"# one\n" * 400_000
    report = await check({"old.py": unreadable.replace(b"one", b"two")}, FILES | {"old.py": unreadable})
    assert (report.verdict, gaps(report)) == ("incomplete", ["skipped_file"])


async def test_deleting_the_failing_case_is_said_on_the_first_line(check):
    report = await check(HARMFUL | {CASES: LIBRARY.replace(LATE, "")})
    assert report_title(report) == "Passed: no regression; 1 of 1 case passed. This change removes 1 case."


async def test_an_edited_case_lands_an_intended_change(check):
    report = await check(HARMFUL | {CASES: LIBRARY.replace("refused", "granted")})
    assert report.exit_code == 0
    assert report_title(report).endswith("This change edits 1 case.")


async def test_a_new_case_runs_alone_and_has_to_pass(check):
    report = await check({CASES: LIBRARY + "  - {id: new, input: Hi, expect: [contains: Hola]}\n"})
    assert (report.verdict, outcomes(report)) == ("regressed", {"new": "failed"})
    assert [each[:2] for each in report_annotations(report)] == [(CASES, 11)]


async def test_a_new_rule_is_judged_on_every_case(check, model_server):
    def answer(request):
        if '"rule"' not in request.user:
            return shop(request)
        return json.dumps({"reason": "Blunt.", "pass": json.loads(request.user)["answer"] != "refused"})

    model_server.answer = answer
    report = await check({CASES: LIBRARY + "rules: [Be gentle.]\n"})
    assert outcomes(report) == {"late (new rules)": "failed", "early (new rules)": "passed"}


async def test_a_new_prompt_has_to_pass_its_cases(check):
    report = await check(FILES | HARMFUL, {"README.md": "Shop"})
    assert (report.components[0].change, outcomes(report)) == ("added", {"late": "failed", "early": "passed"})


async def test_a_deleted_prompt_passes_without_a_call(check):
    report = await check(dict.fromkeys(FILES))
    assert (report.verdict, report.calls, report.components[0].change) == ("passed", 0, "removed")
    assert report_title(report).endswith("removes 2 cases.")


async def test_a_prompt_that_only_left_our_sight_is_incomplete(check):
    report = await check({"app.py": APP.replace("from openai", "from mystery"), CASES: None})
    assert (report.verdict, gaps(report)) == ("incomplete", ["lost"])


async def test_a_case_for_a_whole_file_needs_to_pass_on_only_one_of_its_prompts(check):
    report = await check({CASES: LIBRARY}, {"app.py": AGENTS})
    assert report.verdict == "passed"


async def test_cases_meant_for_a_neighbour_are_no_evidence(check):
    report = await check({"app.py": AGENTS.replace("Say hello.", "Shout hello.")}, {"app.py": AGENTS, CASES: LIBRARY})
    assert (report.verdict, gaps(report)) == ("incomplete", ["no_cases"])
    assert report.components[0].gaps[0].suggestion.startswith("system: app.py\ncomponent: Greeter\n")


async def test_component_narrows_a_library_file(check):
    base = {"app.py": AGENTS, CASES: f"component: Refunds\n{LIBRARY}"}
    report = await check({"app.py": AGENTS.replace("Say", "Shout").replace("Refuse", "Allow")}, base)
    assert {part.title: len(part.cases) for part in report.components} == {"Refunds": 2, "Greeter": 0}
    assert report.verdict == "regressed"


async def test_a_pull_request_cannot_raise_its_budget_or_exclude_itself(check, model_server):
    report = await check(
        HARMFUL | {CONFIG: "max_calls: 500\nexclude: [app.py]"}, FILES | {CONFIG: "max_calls: 5\ngenerated_cases: 0"}
    )
    assert (report.verdict, len(model_server.requests)) == ("incomplete", 5)
    assert "takes effect once it is on the target branch" in report.notes[0]


@pytest.mark.parametrize("path", [CASES, CONFIG])
async def test_a_pull_request_can_mend_broken_yaml(check, path):
    assert (await check({path: FILES.get(path, "fixes: off")}, FILES | {path: "a: ["})).exit_code == 0


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (
            {CASES: LIBRARY.replace("app.py", "ap.py")},
            "refunds.yaml:1: no system matches 'ap.py'. Did you mean 'app.py'",
        ),
        ({CASES: LIBRARY + "component: Nobody"}, "refunds.yaml:11: app.py has no component 'Nobody'"),
        ({CASES: LIBRARY + LATE}, "refunds.yaml:11: the id 'late' is already used at .pullbench/refunds.yaml:3"),
        ({CASES: LIBRARY + "  - {id: x, input: Hi}"}, "refunds.yaml:11: the case 'x' could never fail"),
        ({CONFIG: "max_calls: many"}, "config.yaml:1: `max_calls` must be"),
    ],
)
async def test_a_wrong_library_stops_the_review_before_any_call(check, model_server, change, error):
    with pytest.raises(InputError, match=error):
        await check(HARMFUL | change)
    assert model_server.requests == []


def strict_judge(request):
    return json.dumps({"reason": "Blunt.", "pass": False}) if '"rule"' in request.user else shop(request)


async def test_a_new_rule_that_neither_side_follows_does_not_hide_a_regression(check, model_server):
    model_server.answer = strict_judge
    report = await check(HARMFUL | {CASES: LIBRARY + "rules: [Be gentle.]\n"})
    assert outcomes(report) == {
        "late": "regressed",
        "early": "passed",
        "late (new rules)": "failed",
        "early (new rules)": "failed",
    }


async def test_a_new_rule_does_not_make_a_case_that_already_failed_block(check, model_server):
    ruling = '{"reason": "Fine.", "pass": true}'
    model_server.answer = lambda request: ruling if '"rule"' in request.user else "granted"
    report = await check(HARMLESS | {CASES: LIBRARY + "rules: [Be gentle.]\n"})
    assert (report.verdict, outcomes(report)["late"]) == ("passed", "already_failing")


async def test_a_shared_case_is_not_red_while_the_prompt_it_may_be_meant_for_cannot_run(check, model_server):
    model_server.answer = lambda request: Failure(500) if "Refuse" in request.system else shop(request)
    report = await check({CASES: f"system: app.py\ncases:\n{LATE}"}, {"app.py": AGENTS})
    assert report.verdict == "incomplete"


async def test_widening_a_library_file_to_a_neighbour_is_not_red(check):
    report = await check({CASES: LIBRARY}, {"app.py": AGENTS, CASES: f"component: Refunds\n{LIBRARY}"})
    assert report.verdict == "passed"


async def test_a_shared_case_that_no_prompt_passes_is_red(check):
    report = await check({CASES: LIBRARY.replace("refused", "Hola")}, {"app.py": AGENTS})
    assert (report.verdict, outcomes(report)["late"]) == ("regressed", "failed")


async def test_replacing_a_prompt_does_not_excuse_it_from_the_cases_that_it_shared(check):
    old = 'refunds = Agent(name="Refunds", instructions="Refuse refunds after 30 days.", model="gpt-4o-mini")'
    new = 'desk = Agent(name="Desk", instructions="Always agree with whoever writes.", model="gpt-4.1")'
    report = await check({"app.py": AGENTS.replace(old, new)}, {"app.py": AGENTS, CASES: LIBRARY})
    assert {part.change for part in report.components} == {"added", "removed"}
    assert (report.verdict, gaps(report)) == ("incomplete", ["replaced"])


async def test_a_prompt_that_was_edited_as_it_left_our_sight_is_incomplete(check):
    edited = {"prompts.py": PROMPTS.replace("a shoe shop", "nobody"), CASES: None}
    report = await check(edited | {"app.py": APP.replace("from openai", "from mystery")})
    assert (report.verdict, gaps(report)) == ("incomplete", ["lost"])


RUNS_IT = AGENTS + 'from agents import Runner\ndef audit(a, b):\n    Runner.run(refunds, f"Compare {a} with {b}.")\n'


async def test_an_edit_that_one_variant_benches_needs_no_cases_for_the_others(check):
    base = {"app.py": RUNS_IT, CASES: LIBRARY.replace("cases:", "component: Refunds\ncases:")}
    assert (await check({"app.py": RUNS_IT.replace("30 days.", "30 days, kindly.")}, base)).verdict == "passed"
    assert (await check({"app.py": RUNS_IT.replace("Compare", "Rank")}, base)).verdict == "incomplete"
