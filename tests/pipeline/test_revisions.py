import pytest

from pipeline.revisions import commit_revision, merge_base, repository_root
from scanner.errors import InputError
from tests.repos import commit, git


def test_revisions_are_found_from_any_folder_of_a_checkout(tmp_path):
    first = commit(tmp_path, {"app/a.py": "1", "b.py": "2"})
    git(tmp_path, "branch", "old")
    commit(tmp_path, {"app/c.py": "3"})
    revision = commit_revision(tmp_path / "app", "old")
    assert (revision.commit, list(revision.tree.files)) == (first, ["a.py"])
    assert merge_base(tmp_path, "main", "old") == first
    assert repository_root(tmp_path / "app") == tmp_path.resolve()


def test_each_way_to_miss_a_revision_has_its_own_message(tmp_path):
    with pytest.raises(InputError, match="not in a git repository"):
        commit_revision(tmp_path, "main")
    with pytest.raises(InputError, match="not a folder"):
        commit_revision(tmp_path / "nowhere", "main")
    commit(tmp_path, {"a": "1"})
    for name in ("mian", "--all"):
        with pytest.raises(InputError, match=f"no revision '{name}'"):
            commit_revision(tmp_path, name)
    git(tmp_path, "switch", "--quiet", "--orphan", "other")
    commit(tmp_path, {"b": "2"})
    with pytest.raises(InputError, match="no commit in common"):
        merge_base(tmp_path, "main", "other")
