from store.inventories import current_inventory, nearest_inventory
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


def test_a_vanished_system_is_stored_as_unseen_until_it_returns(app, repo):
    (original,) = push(app, repo, "main", {}).values()
    push(app, repo, "main", {"refunds.py": None})
    push(app, repo, "main", {"README.md": "A shop.\n"})
    assert [system.id for system in current_inventory(app.database, repo.id).unseen] == [original]
    assert push(app, repo, "main", {"returns.py": CALL}) == {"returns.py": original}
    assert current_inventory(app.database, repo.id).unseen == ()
