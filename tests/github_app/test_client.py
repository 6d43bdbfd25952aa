import time

import pytest

from github_app.checks import Check
from github_app.client import Unavailable, branch_tip, connect, rate_limit_wait
from github_app.results import Result
from pipeline.render.annotations import Annotation
from pullbench.services import app_for
from pullbench.settings import read_settings


@pytest.fixture
async def client(github, repo):
    async with connect(app_for(read_settings(github.environ)), github.installation_id, repo.id) as client:
        yield client


@pytest.mark.parametrize(
    ("status", "headers", "body", "wait"),
    [
        (403, {"retry-after": "7", "x-ratelimit-remaining": "0", "x-ratelimit-reset": "0"}, b"", 7),
        (429, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "0"}, b"", 1),
        (429, {}, b"", 60),
        (403, {"x-ratelimit-remaining": "9"}, b"You have exceeded a secondary rate limit", 60),
        (403, {"x-ratelimit-remaining": "9"}, b"Resource not accessible by integration", None),
        (200, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "0"}, b"", None),
    ],
)
def test_the_wait_that_a_rate_limit_asks_for(status, headers, body, wait):
    assert rate_limit_wait(status, headers, body) == wait


def test_a_rate_limit_postpones_the_task_until_the_reset_and_costs_no_attempt(app, github, repo):
    reset = int(time.time()) + 900
    github.fail("check-runs", 403, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset})
    repo.push("main", {})
    app.step()
    (task,) = app.tasks()
    assert (task.state, task.attempts, task.due) == ("waiting", 0, pytest.approx(reset, abs=30))


@pytest.mark.parametrize(("lifetime", "tokens"), [(3600, 1), (60, 3)])
async def test_a_token_is_renewed_only_near_its_end(client, github, lifetime, tokens):
    github.token_seconds = lifetime
    repository = await client.repository()
    await branch_tip(client, repository, "main")
    await branch_tip(client, repository, "main")
    assert len(github.tokens) == tokens


@pytest.mark.parametrize("branch", ["fix/#12", "50%25+{x}&é"])
async def test_a_branch_name_stays_a_name(client, repo, branch):
    head = repo.push(branch, {})
    assert await branch_tip(client, await client.repository(), branch) == head


async def test_a_large_result_is_cut_and_batched_and_a_retry_doubles_no_annotation(client, github, repo):
    notes = [Annotation("a", line, line, "failure", "Title", "Message") for line in range(1, 122)]
    result = Result("failure", "é" * 300, "é" * 40000, tuple(notes))
    check = Check(client, await client.repository(), "Pullbench", repo.tip("main"), "ours")
    await check.start()
    for later in "abc":  # push ours off the first page
        await Check(client, check.repository, check.name, check.sha, later).start()

    github.fail("PATCH", applied=True, skip=1)
    with pytest.raises(Unavailable):
        await check.complete(result)
    assert repo.check_runs[0]["status"] == "in_progress"
    await check.complete(result)

    assert [run["conclusion"] for run in repo.check_runs] == ["failure", None, None, None]
    assert repo.check_runs[0]["annotations"] == [note._asdict() for note in notes]
    assert repo.check_runs[0]["output"]["summary"] == "é" * 32767
