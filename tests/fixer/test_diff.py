import pytest

from fixer.diff import unified_diff
from fixer.fix import FileChange
from tests.repos import commit, git


@pytest.mark.parametrize("path", ["a.py", "my prompts/é.txt", 'tab\t"quote".txt'])
@pytest.mark.parametrize(
    "old", [b"one\nbad\n", b"one\r\nbad\r\n", b"one\nbad", b"\xef\xbb\xbfbad\n", "a\x0cb\u2028c\rd\nbad\n".encode()]
)
def test_git_applies_the_diff_byte_for_byte(tmp_path, path, old):
    repo, new = tmp_path / "repo", old.replace(b"bad", b"good")
    commit(repo, {path: old})
    (tmp_path / "patch").write_bytes(unified_diff([FileChange(path, old, new, False)]).encode())
    git(repo, "apply", tmp_path / "patch")
    assert (repo / path).read_bytes() == new
