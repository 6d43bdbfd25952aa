import pytest

from fixer.fix import FileChange, Fix
from pullbench.apply import apply_fixes
from scanner.errors import InputError

OLD = b"one\r\ntwo\r\nthree\r\nfour\r\n"


def fix(word, replacement, path="p.txt"):
    return Fix("id", "name", (FileChange(path, OLD, OLD.replace(word, replacement), False),), (), 0, "", ())


def test_fixes_to_one_file_are_merged_and_one_that_overlaps_is_left_out(tmp_path):
    (tmp_path / "p.txt").write_bytes(OLD)
    fixes = [fix(b"one", b"1"), fix(b"one", b"1"), fix(b"four", b"4"), fix(b"four", b"IV")]
    assert apply_fixes(tmp_path, fixes) == fixes[:3]
    assert (tmp_path / "p.txt").read_bytes() == b"1\r\ntwo\r\nthree\r\n4\r\n"
    assert [path.name for path in tmp_path.iterdir()] == ["p.txt"]


def test_nothing_is_written_if_a_file_was_edited_meanwhile(tmp_path):
    (tmp_path / "p.txt").write_bytes(OLD)
    (tmp_path / "q.txt").write_bytes(b"newer work")
    with pytest.raises(InputError, match=r"q\.txt changed while it was being tested"):
        apply_fixes(tmp_path, [fix(b"one", b"1"), fix(b"one", b"1", "q.txt")])
    assert [(tmp_path / name).read_bytes() for name in ("p.txt", "q.txt")] == [OLD, b"newer work"]
