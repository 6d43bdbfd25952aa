import pytest

from tests import shop
from tests.fakes.github_api import BOT

DAMAGE = shop.prompts(shop.DAMAGED)


def summary(repo, sha):
    (check,) = repo.checks(sha, "Pullbench")
    assert check["conclusion"] == "failure"
    return check["output"]["summary"]


def fix_branches(repo):
    return repo.git("for-each-ref", "--format=%(refname:short)", "refs/heads/pullbench").split()


def git_writes(github):
    return [request for request in github.requests if request.startswith("POST /repos") and "/git/" in request]


def test_the_fix_takes_back_one_edit_and_touches_nothing_else(app, repo, propose):
    _, head = propose(DAMAGE | {"README.md": "A good shop.\n"}, branch="ada/#12")
    app.run()

    fix = repo.pulls[2]
    sha = fix["head"]["sha"]
    assert (fix["user"]["login"], fix["base"]["ref"], repo.git("rev-parse", f"{sha}^")) == (BOT, "ada/#12", head)
    assert repo.read(sha, "prompts.py").decode() == shop.prompts(shop.REWORDED)["prompts.py"]
    (change,) = repo.git("diff-tree", "-r", head, sha).splitlines()
    assert change.startswith(":100755 100755 ")
    assert fix["html_url"] in summary(repo, head)
    assert repo.tip("ada/#12") == head


@pytest.mark.parametrize(
    ("request_", "skip"),
    [
        ("POST.*check-runs", 0),
        ("PATCH.*check-runs", 1),
        ("git/blobs", 0),
        ("POST.*git/commits", 0),
        ("git/refs", 0),
        ("POST.*pulls", 0),
    ],
)
@pytest.mark.parametrize("applied", [False, True])
def test_a_retry_doubles_nothing_and_pays_for_nothing(
    app, github, repo, propose, model_server, request_, skip, applied
):
    _, head = propose(DAMAGE)
    github.fail(request_, applied=applied, skip=skip)
    app.step()
    assert app.tasks()[0].state == "waiting"
    paid = len(model_server.requests)
    app.step()

    assert app.tasks()[0].state == "done"
    assert paid in (0, len(model_server.requests))
    assert (len(repo.pulls), len(fix_branches(repo))) == (2, 1)
    assert summary(repo, head).count(repo.pulls[2]["html_url"]) == 1
    notes = repo.checks(head)[0]["annotations"]
    assert notes and len(notes) == len({str(note) for note in notes})


def test_an_outage_between_verdict_and_search_loses_no_fix(app, github, repo, propose):
    _, head = propose(DAMAGE)
    github.fail("PATCH.*check-runs")
    app.step()
    assert repo.pulls[2]["html_url"] in summary(repo, head)


def test_a_fix_that_someone_closed_is_not_opened_again(app, github, repo, propose):
    propose(DAMAGE)
    github.fail("POST.*pulls", applied=True)
    app.step()
    repo.change_pull(repo.pulls[2], "closed", state="closed")
    app.run()
    assert [pull["state"] for pull in repo.pulls.values()] == ["open", "closed"]


def test_a_persons_commit_on_the_fix_branch_is_left_alone(app, github, repo, propose):
    _, head = propose(DAMAGE)
    github.fail("POST.*pulls")
    app.step()
    (branch,) = fix_branches(repo)
    theirs = repo.push(branch, {"notes.txt": "Mine."})
    app.run()
    assert (repo.tip(branch), len(repo.pulls)) == (theirs, 1)
    assert "someone else's commit" in summary(repo, head)


@pytest.mark.parametrize("during", ["bench", "search"])
def test_nothing_is_written_if_the_head_moved(app, github, repo, propose, model_server, during):
    _, head = propose(DAMAGE)

    def answer_and_push(request):
        searching = repo.checks(head)[0]["status"] == "completed"
        if repo.tip("topic") == head and searching == (during == "search"):
            repo.push("topic", shop.prompts(shop.PROMPT))
        return shop.answer(request)

    model_server.answer = answer_and_push
    app.run()
    assert (git_writes(github), len(repo.pulls)) == ([], 1)
    assert {"bench": "No fix was sought", "search": "found but not opened"}[during] in summary(repo, head)


def test_our_own_fix_is_judged_but_never_fixed(app, repo, propose):
    _, head = propose(DAMAGE, branch="pullbench/fix-1-0000000-000000", author=BOT)
    app.run()
    assert "late" in summary(repo, head)
    assert len(repo.pulls) == 1


@pytest.mark.parametrize("setting", ["off", "button"])
def test_only_auto_opens_a_fix(app, github, repo, propose, setting):
    repo.push("main", {".pullbench/config.yaml": f"fixes: {setting}\n"})
    _, head = propose(DAMAGE)
    app.run()
    assert "late" in summary(repo, head)
    assert git_writes(github) == []


def test_an_installation_that_may_not_write_says_so(app, github, repo, propose):
    github.permissions |= {"contents": "read", "pull_requests": "read"}
    _, head = propose(DAMAGE)
    app.run()
    assert "may not write" in summary(repo, head)


def test_the_verdict_stands_if_github_refuses_the_fix(app, github, repo, propose):
    _, head = propose(DAMAGE)
    github.fail("git/refs", 403)
    app.run(failures=1)
    assert all(text in summary(repo, head) for text in ("refund is granted", "status 403"))


def test_the_check_says_why_there_is_no_fix(app, repo, propose, model_server):
    model_server.answer = lambda request: shop.answer(request) if request["model"] == "gpt-4o-mini" else "granted"
    _, head = propose({"refunds.py": shop.FILES["refunds.py"].replace("gpt-4o-mini", "gpt-4o")})
    app.run()
    assert "No fix for" in summary(repo, head)
    assert len(repo.pulls) == 1


@pytest.mark.parametrize(("worked_on", "state"), [(False, "closed"), (True, "open")])
def test_a_newer_commit_gets_its_own_fix_and_the_old_one_closes_unless_worked_on(app, repo, propose, worked_on, state):
    propose(DAMAGE)
    app.run()
    if worked_on:
        repo.push(repo.pulls[2]["head"]["ref"], {"notes.txt": "Mine."})
    head = repo.push("topic", {"README.md": "A good shop.\n"})
    app.run()
    assert [pull["state"] for pull in repo.pulls.values()] == ["open", state, "open"]
    assert repo.git("rev-parse", repo.pulls[3]["head"]["sha"] + "^") == head
