"""Writes fixes into the working tree, all or nothing for each fix."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fixer.fix import Fix
from scanner.errors import InputError
from scanner.git import GitError, git


def apply_fixes(folder: Path, fixes: Sequence[Fix]) -> list[Fix]:
    """Return the fixes written. One that overlaps an earlier one is left out, as nothing has tested that mixture."""
    contents: dict[str, bytes] = {}
    applied = []
    for fix in fixes:
        try:
            contents |= {file.path: _merged(file.old, contents.get(file.path), file.new) for file in fix.files}
        except GitError:
            continue
        applied.append(fix)
    try:
        for file in (file for fix in applied for file in fix.files):
            if (folder / file.path).read_bytes() != file.old:
                raise InputError(
                    f"{file.path} changed while it was being tested, so nothing was written. Run this again."
                )
        _write(folder, contents)
    except OSError as error:
        raise InputError(
            f"The fix could not be written to {error.filename}: {error.strerror}. Mend that, or apply the diff by hand."
        ) from None
    return applied


def _merged(old: bytes, ours: bytes | None, theirs: bytes) -> bytes:
    if ours is None:
        return theirs
    with tempfile.TemporaryDirectory() as scratch:
        sides = {"ours": ours, "old": old, "theirs": theirs}
        for name, content in sides.items():
            Path(scratch, name).write_bytes(content)
        return git(Path(scratch), "merge-file", "--stdout", *sides)


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    """The files hold uncommitted work, so each is replaced only once all the new ones are safely on disk."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            target = folder / path
            handle, name = tempfile.mkstemp(dir=target.parent, prefix=".pullbench-")
            staged[target] = Path(name)
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            shutil.copymode(target, name)
        for target, temporary in staged.items():
            temporary.replace(target)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
