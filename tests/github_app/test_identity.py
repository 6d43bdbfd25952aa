from store.inventories import nearest_inventory
from tests import shop

CALL = shop.FILES["refunds.py"]


def ids_at(app, repo, sha):
    return {each.file: system.id for system, each in nearest_inventory(app.database, repo.id, sha).components()}


def push(app, repo, branch, files):
    sha = repo.push(branch, files)
    app.run()
    return ids_at(app, repo, sha)


def test_branches_share_ids(app, repo):
    (original,) = push(app, repo, "main", {}).values()
    push(app, repo, "main", {"refunds.py": None, "returns.py": CALL})
    one = push(app, repo, "one", {"copy.py": CALL})
    two = push(app, repo, "two", {"copy.py": f"# The same idea.\n{CALL}"})
    assert one == two == push(app, repo, "main", {"copy.py": CALL})
    assert one["returns.py"] == original != one["copy.py"]


def test_a_commit_that_was_never_scanned_starts_from_the_default_branch(app, repo):
    first = repo.push("main", {})
    app.run()
    moved = push(app, repo, "main", {"refunds.py": None, "returns.py": CALL})
    assert (list(ids_at(app, repo, first)), ids_at(app, repo, "0" * 40)) == (["refunds.py"], moved)
