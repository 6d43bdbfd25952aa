import pytest

from bench.access import model_access
from fixer.fix import CaseOutcome, Repairs, Reverted
from pipeline.repair import repair
from pipeline.review import review
from pipeline.revisions import commit_revision
from tests import flights
from tests.fakes.model_server import Failure
from tests.flights import BASE_PROMPT, CITIES, FIXED_PROMPT, HEAD_PROMPT, app, library, prompts
from tests.repos import commit

SECOND_SYSTEM = {"hotels.py": app(), ".pullbench/hotels.yaml": library("hotels.py", {"Hotel": "Ritz"})}


@pytest.fixture
def reviewed(tmp_path, model_server):
    async def run(change, base_files=(), answer=flights.answer):
        model_server.answer = answer
        base = commit_revision(tmp_path, commit(tmp_path, flights.BASE_FILES | dict(base_files)))
        head = commit_revision(tmp_path, commit(tmp_path, change))
        return await review(base, head, target=base, access=model_access(model_server.environ))

    return run


async def reason(result):
    repairs = await repair(result)
    assert not repairs.fixes
    return repairs.unfixed[0].reason


async def test_only_the_harmful_edit_is_taken_back(reviewed, model_server):
    result = await reviewed(prompts(HEAD_PROMPT))
    (fix,) = (await repair(result)).fixes
    assert {file.path: file.new.decode() for file in fix.files} == prompts(FIXED_PROMPT)
    assert fix.reverted == (Reverted("prompts.py", 2, 2, "Answer in a full sentence.", "Answer with the city only."),)
    assert fix.kept == 2
    assert fix.cases == tuple(CaseOutcome("destination", name, True, False, True) for name in CITIES)
    assert result.budget.calls == len(model_server.requests)


async def test_without_a_regression_nothing_is_spent(reviewed, model_server):
    result = await reviewed(prompts(FIXED_PROMPT))
    assert await repair(result) == Repairs()
    assert len(model_server.requests) == result.report.calls


async def test_two_edits_that_break_different_cases_are_both_taken_back(reviewed):
    def answer(request):
        return "No." if f"Refuse {request.user}" in request.system else CITIES[request.user]

    result = await reviewed(prompts(f"{BASE_PROMPT}Refuse France. Smile. Refuse Japan.\n"), answer=answer)
    (fix,) = (await repair(result)).fixes
    assert fix.files[0].new.decode() == prompts(f"{BASE_PROMPT}Smile.\n")["prompts.py"]


async def test_a_case_that_needs_the_harmful_edit_stops_the_fix(reviewed):
    def answer(request):
        if request.user == "Chat":
            return "Hello" if "full sentence" in request.system else "?"
        return flights.answer(request)

    change = prompts(HEAD_PROMPT) | {".pullbench/search.yaml": library(cities=CITIES | {"Chat": "Hello"})}
    assert "but without it destination fails Chat" in await reason(await reviewed(change, answer=answer))


async def test_a_shared_prompt_is_tested_for_every_system_that_uses_it(reviewed):
    def answer(request):
        if request.user == "Hotel":
            return "?" if request.system == FIXED_PROMPT else "Ritz"
        return flights.answer(request)

    assert "fails Hotel" in await reason(await reviewed(prompts(HEAD_PROMPT), SECOND_SYSTEM, answer))


async def test_a_shared_prompt_is_left_alone_if_one_of_its_users_has_no_cases(reviewed):
    assert "did not test" in await reason(await reviewed(prompts(HEAD_PROMPT), {"hotels.py": app()}))


async def test_one_edit_cures_every_component_of_a_system_that_shares_it(reviewed):
    twice = app() + app().partition("\n\n\n")[2].replace("destination", "origin")
    repairs = await repair(await reviewed(prompts(HEAD_PROMPT), {"search.py": twice}))
    assert not repairs.unfixed
    for fix in repairs.fixes:
        assert fix.files[0].new.decode() == prompts(FIXED_PROMPT)["prompts.py"]
        assert len(fix.reverted) == 1
        assert {(case.component, case.fixed) for case in fix.cases} == {("destination", True), ("origin", True)}


async def test_a_regression_that_the_model_caused_says_so(reviewed):
    def answer(request):
        return CITIES[request.user] if request["model"] == "gpt-4o-mini" else "?"

    change = prompts(FIXED_PROMPT) | {"search.py": app(model="gpt-4.1-nano")}
    assert await reason(await reviewed(change, answer=answer)) == (
        "Taking back any one of its 2 prompt edits does not cure France, Japan. The change also touches: model."
    )


async def test_a_new_case_that_never_passed_has_nothing_to_go_back_to(reviewed):
    change = {".pullbench/search.yaml": library(cities={"France": "Lyon", "Japan": "Tokyo"})}
    assert "no earlier prompt" in await reason(await reviewed(change))


@pytest.mark.parametrize("spare", [2, 8, 13])
async def test_the_search_ends_with_the_budget(reviewed, model_server, spare):
    result = await reviewed(prompts(HEAD_PROMPT))
    result.budget.max_calls = result.budget.calls + spare
    assert "max_calls" in await reason(result)
    assert len(model_server.requests) <= result.budget.max_calls


async def test_an_outage_is_no_evidence_for_a_fix(reviewed, model_server):
    result = await reviewed(prompts(HEAD_PROMPT))
    model_server.answer = lambda request: Failure(500)
    assert "had to stop" in await reason(result)
