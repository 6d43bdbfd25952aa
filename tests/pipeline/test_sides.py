"""Overrides and scan limits in a pull request."""

import pytest

from bench.access import model_access
from pipeline.inventory import scan_limits
from pipeline.render.markdown import report_summary, report_title
from pipeline.repair import repair
from pipeline.review import review
from pipeline.revisions import commit_revision
from scanner.errors import InputError
from scanner.snapshot import Limits
from tests import shop
from tests.repos import commit
from tests.shop import DAMAGED, FILES, PROMPT, REWORDED, prompts

CASES, MORE = ".pullbench/refunds.yaml", ".pullbench/more.yaml"
APP = FILES["refunds.py"]
OPEN_MODEL = {"refunds.py": "import os\n" + APP.replace('"gpt-4o-mini"', 'os.environ["MODEL"]')}
FETCHED = {"prompts.py": 'import vendor\n\nREFUNDS = vendor.fetch("refunds")\n'}


def says(lines):
    return {MORE: f"system: refunds.py\n{lines}\n"}


def text(prompt):
    return says(f"vars:\n  REFUNDS: {prompt!r}".replace("'", '"'))


@pytest.fixture
def reviewed(tmp_path, model_server):
    model_server.answer = shop.answer

    async def run(base, change, **limits):
        before = commit_revision(tmp_path, commit(tmp_path, FILES | base))
        after = commit_revision(tmp_path, commit(tmp_path, change))
        access = model_access(model_server.environ)
        return await review(before, after, target=before, access=access, limits=Limits(**limits))

    return run


def gaps(report):
    return [gap.code for gap in (*report.gaps, *(gap for part in report.components for gap in part.gaps))]


async def test_an_open_model_is_incomplete_and_the_report_has_the_yaml(reviewed):
    report = (await reviewed(OPEN_MODEL, prompts(DAMAGED))).report
    assert (report.verdict, gaps(report)) == ("incomplete", ["unreadable"])
    assert "```yaml\nsystem: refunds.py\nmodel:  #" in report_summary(report, 65_535)


async def test_adding_the_model_gets_the_same_pull_request_benched_and_fixed(reviewed, model_server):
    result = await reviewed(OPEN_MODEL, prompts(DAMAGED) | says("model: gpt-4.1"))
    assert report_title(result.report) == "Regressed: 1 of 2 cases got worse. This change supplies 1 model."
    assert result.report.components[0].limitations == (f"The model, gpt-4.1, is supplied by the library. ({MORE}:2)",)
    (fix,) = (await repair(result)).fixes
    assert {file.path: file.new.decode() for file in fix.files} == prompts(REWORDED)
    assert {request["model"] for request in model_server.requests} == {"gpt-4.1"}


async def test_a_swapped_model_is_benched_against_the_old_and_said_on_the_first_line(reviewed, model_server):
    model_server.answer = lambda request: shop.answer(request) if request["model"] == "gpt-4.1" else "granted"
    report = (await reviewed(OPEN_MODEL | says("model: gpt-4.1"), says("model: gpt-4o"))).report
    assert report_title(report) == "Regressed: 1 of 2 cases got worse. This change edits 1 supplied model."
    assert report.components[0].edits[0].file == MORE


async def test_taking_a_supplied_model_away_is_not_green(reviewed):
    report = (await reviewed(OPEN_MODEL | says("model: gpt-4.1"), {MORE: None})).report
    assert report.verdict == "incomplete" and "removes 1 supplied model" in report_title(report)


@pytest.mark.parametrize(
    ("base", "change"),
    [
        (OPEN_MODEL | says("model: gpt-4.1"), {"refunds.py": OPEN_MODEL["refunds.py"].replace("MODEL", "CHEAP")}),
        (FETCHED | text(PROMPT), {"prompts.py": FETCHED["prompts.py"].replace("refunds", "refunds-v2")}),
        (
            {
                "refunds.py": "import vendor\n" + APP.replace("model=", "tools=vendor.a(), model="),
                **says("tools: omit"),
            },
            {"refunds.py": "import vendor\n" + APP.replace("model=", "tools=vendor.b(), model=")},
        ),
    ],
    ids=["model", "prompt", "tools"],
)
async def test_a_change_behind_a_supplied_value_is_never_green(reviewed, base, change):
    report = (await reviewed(base, change)).report
    assert (report.verdict, gaps(report)) == ("incomplete", ["unresolved_change"])


async def test_moving_a_supplied_value_is_no_change(reviewed):
    moved = {MORE: None, CASES: FILES[CASES] + text(PROMPT)[MORE].partition("\n")[2]}
    assert (await reviewed(FETCHED | text(PROMPT), moved)).report.verdict == "unchanged"


async def test_supplied_text_is_benched_and_never_edited_by_a_fix(reviewed):
    result = await reviewed(FETCHED | text(PROMPT), text(PROMPT.replace("Refuse refunds after 30 days.\n", "")))
    assert result.report.verdict == "regressed"
    repairs = await repair(result)
    assert not repairs.fixes and f"in text that {MORE} supplies" in repairs.unfixed[0].reason


async def test_a_variable_fills_every_case_that_has_no_value_of_its_own(reviewed, model_server):
    app = {"refunds.py": APP.replace("(question)", "(question, tone)").replace(": REFUNDS", ': f"{REFUNDS}{tone}"')}
    own = {CASES: FILES[CASES].replace("id: early\n", "id: early\n    vars: {tone: Warm}\n")}
    report = (await reviewed(app | own | says("vars: {tone: Dry}"), prompts(REWORDED))).report
    assert report.verdict == "passed"
    sent = {("45" in request.user, request.system.rpartition("\n")[2]) for request in model_server.requests}
    assert sent == {(True, "Dry"), (False, "Warm")}


async def test_a_value_that_the_code_now_states_is_passed_over_with_a_note(reviewed, model_server):
    report = (await reviewed(OPEN_MODEL | says("model: gpt-4.1"), {"refunds.py": APP})).report
    assert report.notes[0].startswith(f"Not used: {MORE}:2: the code states the model, gpt-4o-mini")
    assert {request["model"] for request in model_server.requests} == {"gpt-4.1", "gpt-4o-mini"}


async def test_a_pull_request_cannot_override_what_the_code_states(reviewed, model_server):
    with pytest.raises(InputError, match=r"more\.yaml:2: the code states the model"):
        await reviewed({}, prompts(DAMAGED) | says("model: gpt-4.1"))
    assert model_server.requests == []


async def test_a_pull_request_cannot_ignore_its_own_regression(reviewed):
    result = await reviewed({}, prompts(DAMAGED) | says("ignore: true"))
    assert report_title(result.report) == "Regressed: 1 of 2 cases got worse. This change ignores 1 prompt."
    assert (await repair(result)).fixes


async def test_an_ignored_prompt_is_not_benched_and_its_change_is_noted(reviewed):
    report = (await reviewed(says("ignore: true"), prompts(DAMAGED))).report
    assert (report.verdict, report.calls) == ("passed", 0)
    assert report.notes == ("Changed, and not benched because the library ignores it: answer.",)


async def test_a_new_prompt_can_arrive_ignored(reviewed):
    new = {"toy.py": APP.replace("REFUNDS}", '"Play."}'), MORE: "system: toy.py\nignore: true"}
    report = (await reviewed({}, new)).report
    assert report.verdict == "passed" and report_title(report).endswith("This change ignores 1 prompt.")


async def test_lifting_an_ignore_benches_at_once(reviewed):
    assert (await reviewed(says("ignore: true"), prompts(DAMAGED) | {MORE: None})).report.verdict == "regressed"


async def test_a_rename_keeps_the_cases(reviewed):
    report = (await reviewed({}, prompts(DAMAGED) | says("name: Money back"))).report
    assert (report.verdict, report.components[0].system_name) == ("regressed", "Money back")
    assert [(change.kind, change.name) for change in report.library_changes] == [
        ("grouping", "refunds.py as Money back")
    ]


LONG = "# padding\n" * 100


@pytest.mark.parametrize(
    ("base", "change", "limits", "file"),
    [
        ({"a.py": ""}, {"refunds.py": APP.replace("4o-mini", "4.1")}, {"files": 2}, "refunds.py"),
        (
            {"refunds.py": APP + LONG},
            {"refunds.py": APP.replace("4o", "4.1") + LONG},
            {"file_bytes": 900},
            "refunds.py",
        ),
        ({}, {"prompts.py": prompts(DAMAGED)["prompts.py"] + LONG}, {"file_bytes": 900}, "prompts.py"),
        ({}, prompts(DAMAGED) | {"a.py": ""}, {"files": 2}, "refunds.py"),
        ({}, prompts(DAMAGED) | {"a.py": LONG}, {"total_bytes": 1200}, "refunds.py"),
    ],
    ids=["past the count", "too large", "made too large", "pushed past the count", "pushed past the total"],
)
async def test_a_file_that_a_limit_leaves_out_makes_a_change_incomplete(reviewed, base, change, limits, file):
    report = (await reviewed(base, change, **limits)).report
    assert (report.verdict, [gap.file for gap in report.gaps]) == ("incomplete", [file])
    assert f"PULLBENCH_MAX_{next(iter(limits)).upper()}" in report.gaps[0].message
    assert report.library_changes == ()


async def test_a_prompt_whose_only_call_is_left_out_on_both_sides_is_not_unchanged(reviewed):
    report = (await reviewed({"a.py": ""}, prompts(DAMAGED), files=2)).report
    assert report.verdict == "incomplete"


async def test_a_file_that_is_left_out_does_not_block_other_changes(reviewed):
    report = (await reviewed({"z.py": LONG}, {"README.md": "Shoes."}, file_bytes=900)).report
    assert report.verdict == "unchanged"
    assert report.notes == ("Not read, so a prompt sent from there is not checked: z.py.",)


@pytest.mark.parametrize(("edit", "words"), [("", "no longer read"), ("# edited\n", "changed and could hold")])
async def test_pushing_a_file_without_cases_over_the_limit_is_incomplete(reviewed, edit, words):
    report = (await reviewed({"z.py": APP}, {"a.py": "", "z.py": APP + edit}, files=3)).report
    assert (report.verdict, report.components) == ("incomplete", ())
    assert [(gap.file, words in gap.message) for gap in report.gaps] == [("z.py", True)]


def test_limits_come_from_the_environment():
    assert scan_limits({"PULLBENCH_MAX_FILES": " 9000 ", "PULLBENCH_MAX_FILE_BYTES": ""}) == Limits(files=9000)


@pytest.mark.parametrize("value", ["0", "-1", "20MB", "1,000", "9" * 5000])
def test_a_wrong_limit_is_named(value):
    with pytest.raises(InputError, match="PULLBENCH_MAX_TOTAL_BYTES is"):
        scan_limits({"PULLBENCH_MAX_TOTAL_BYTES": value})


async def test_a_readable_tool_beside_those_that_could_not_be_listed_still_counts(reviewed):
    tool = '{"type": "function", "function": {"name": "refund", "description": "Pays back."}}'
    app = "import vendor\n" + APP.replace("model=", f"tools=[{tool}, *vendor.tools()], model=")
    result = await reviewed(
        {"refunds.py": app, **says("tools: omit")}, {"refunds.py": app.replace("Pays", "Never pays")}
    )
    assert result.report.verdict != "unchanged"
