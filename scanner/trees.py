"""Where files come from: a commit, a folder, or either of them with some files replaced.

A tree holds regular files only. Symlinks and submodules are not listed, so no read can leave it.
"""

import contextlib
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from scanner.errors import InputError
from scanner.git import git

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Never the user's own code, and large enough that listing them would take longer than the scan.
_NEVER_LISTED = {".git", "node_modules", "__pycache__"}


class Entry(NamedTuple):
    size: int
    executable: bool
    blob: str | None  # git's id for the content, where the tree knows it without reading
    stamp: int = 0  # if not 0, differs after any write to the file


class Tree(Protocol):
    @property
    def folder(self) -> Path:
        """The project that this is one state of."""

    @property
    def files(self) -> Mapping[str, Entry]:
        """Every file, by its relative path with forward slashes."""

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of listed files. One that cannot be read is left out."""


def read_file(tree: Tree, path: str) -> bytes | None:
    return tree.read([path]).get(path) if path in tree.files else None


@dataclass(frozen=True)
class CommitTree:
    """The part of a commit below `folder`, which is a bare repository or any folder of a checkout."""

    folder: Path
    commit: str

    @cached_property
    def files(self) -> Mapping[str, Entry]:
        files = {}
        for row in git(self.folder, "ls-tree", "-rlz", self.commit).split(b"\0")[:-1]:
            facts, _, path = row.partition(b"\t")
            mode, _, blob, size = facts.split()
            if mode.startswith(b"100"):
                # A partial clone has no size for a blob that it lacks; reading leaves that file out.
                files[os.fsdecode(path)] = Entry(int(size) if size.isdigit() else 0, mode == b"100755", blob.decode())
        return files

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = list(paths)
        if not wanted:
            return {}
        ids = "".join(f"{self.files[path].blob}\n" for path in wanted)
        batch = git(self.folder, "cat-file", "--batch", stdin=ids.encode())
        contents, offset = {}, 0
        for path in wanted:
            start = batch.index(b"\n", offset) + 1
            size = batch[offset:start].split()[-1]
            offset = start
            if size.isdigit():
                contents[path] = batch[start : start + int(size)]
                offset += int(size) + 1
        return contents


@dataclass(frozen=True)
class FolderTree:
    """A folder as it is now, less what git ignores."""

    folder: Path

    @cached_property
    def files(self) -> Mapping[str, Entry]:
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} is not a folder. Give the path of the project's folder.")
        root = os.path.realpath(self.folder)
        paths = self._listed_by_git() or list(_walk(root, "", ()))
        # git lists what its index holds, even where a folder has since been replaced by a symlink.
        parents = {f"{root}/{path}".rpartition("/")[0] for path in paths}
        real_parents = {parent for parent in parents if os.path.realpath(parent) == parent}
        files, settled = {}, time.time() - 2
        for path in paths:
            full = f"{root}/{path}"
            try:
                found = os.lstat(full)
            except OSError:
                continue
            if stat.S_ISREG(found.st_mode) and full.rpartition("/")[0] in real_parents:
                # A file written just now could be written again within the clock's tick.
                stamp = hash((found.st_ctime_ns, found.st_mtime_ns, found.st_ino)) * (found.st_ctime < settled)
                files[path] = Entry(found.st_size, bool(found.st_mode & stat.S_IXUSR), None, stamp)
        return files

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        contents = {}
        for path in paths:
            try:
                with open(f"{self.folder}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 - pathlib doubles the cost
                    contents[path] = file.read()
            except OSError:
                continue
        return contents

    def _listed_by_git(self) -> list[str]:
        try:
            listing = git(self.folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        except InputError:
            return []
        return os.fsdecode(listing).split("\0")[:-1]


def _ignored_by(rules: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    readable = []
    for line in rules.read_text("utf-8-sig", errors="replace").splitlines():
        with contextlib.suppress(ValueError, re.error):  # git, too, passes over a pattern that it cannot read
            GitIgnoreSpec.from_lines([line])
            readable.append(line)
    return GitIgnoreSpec.from_lines(readable)


def _walk(root: str, prefix: str, ignores: "tuple[tuple[str, GitIgnoreSpec], ...]") -> Iterator[str]:
    """List a folder that is no git checkout, honouring its .gitignore files all the same."""
    try:
        entries = {entry.name: entry for entry in os.scandir(f"{root}/{prefix}")}
    except OSError:
        return
    if prefix and "pyvenv.cfg" in entries:
        return
    if (rules := entries.get(".gitignore")) and rules.is_file(follow_symlinks=False):
        ignores = (*ignores, (prefix, _ignored_by(Path(rules.path))))
    for name, entry in sorted(entries.items()):
        is_folder = entry.is_dir(follow_symlinks=False)
        path = f"{prefix}{name}/" if is_folder else prefix + name
        # The innermost .gitignore that has an opinion decides.
        opinions = (spec.check_file(path[len(base) :]).include for base, spec in reversed(ignores))
        if name in _NEVER_LISTED or next((opinion for opinion in opinions if opinion is not None), False):
            continue
        yield from _walk(root, path, ignores) if is_folder else [path]


@dataclass(frozen=True)
class EditedTree:
    """Another tree with some files replaced, to see what an edit would do without writing it."""

    original: Tree
    edits: Mapping[str, bytes]

    @property
    def folder(self) -> Path:
        return self.original.folder

    @cached_property
    def files(self) -> Mapping[str, Entry]:
        files = dict(self.original.files)
        for path, content in self.edits.items():
            files[path] = Entry(len(content), path in files and files[path].executable, None)
        return files

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = list(paths)
        untouched = self.original.read(path for path in wanted if path not in self.edits)
        return untouched | {path: self.edits[path] for path in wanted if path in self.edits}
