"""Decides which files of a tree a scan looks at, and keeps it within its limits."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from scanner.inventory import Notice
from scanner.syntax.parsers import dialect_of
from scanner.trees import Tree

_TESTS = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__fixtures__|e2e|cypress|(unit|integration)[-_]tests?)/(?!route\.[jt]s$)"
    r"|(^|/)(test_[^/]*|[^/]*_test|conftest|tests?)\.py$|[.-](test|test-d|spec|mock|stories)\.[cm]?[jt]sx?$"
)
_NOT_OURS = re.compile(
    r"(^|/)(node_modules|vendor|_vendor|third[-_]party|site-packages|\.?venv|\.yarn|\.next|\.nuxt|\.mastra|\.output)/"
    r"|\.(min|bundle)\.js$|\.d\.[cm]?ts$|(^|/)build/lib/"
    r"|(^|/)(dist|build|out|coverage)/.*\.[cm]?js$"
)


@dataclass(frozen=True)
class Limits:
    files: int = 5_000
    file_bytes: int = 2_000_000
    total_bytes: int = 20_000_000


DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class Selection:
    include: Sequence[str] = ()  # patterns as in .gitignore
    exclude: Sequence[str] = ()
    tests: bool = False


@dataclass
class Snapshot:
    """`code` is where systems are looked for. Any other file is read only if that code refers to it."""

    tree: Tree
    limits: Limits
    code: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # path to the name of the limit that it met
    _contents: dict[str, bytes | None] = field(default_factory=dict)
    _blobs: dict[str, str] = field(default_factory=dict)
    _referred_bytes: int = 0

    def load(self, paths: Iterable[str]) -> None:
        """Read many files at once, which is far quicker than one by one from git."""
        wanted = [path for path in paths if path not in self._contents]
        self._contents |= dict.fromkeys(wanted) | self.tree.read(wanted)

    def content(self, path: str) -> bytes | None:
        if path not in self._contents and path not in self.left_out:
            size = self.tree.files[path].size
            if size > self.limits.file_bytes:
                self.left_out[path] = "file_bytes"
            elif self._referred_bytes + size > self.limits.total_bytes:  # an allowance of their own
                self.left_out[path] = "total_bytes"
            else:
                self._referred_bytes += size
                self.load([path])
        return self._contents.get(path)

    def blob(self, path: str) -> str:
        """git's id for the file's content, so that a folder and a commit agree on what is the same."""
        known = self.tree.files[path].blob or self._blobs.get(path)
        if known is None:
            content = self._contents.get(path)
            if content is None:
                content = self.tree.read([path]).get(path, b"")
            known = self._blobs[path] = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        return known

    def warnings(self) -> list[Notice]:
        limits = {
            "files": f"{self.limits.files:,} files (PULLBENCH_MAX_FILES)",
            "file_bytes": f"{self.limits.file_bytes:,} bytes a file (PULLBENCH_MAX_FILE_BYTES)",
            "total_bytes": f"{self.limits.total_bytes:,} bytes in all (PULLBENCH_MAX_TOTAL_BYTES)",
        }
        notices = []
        for limit, words in limits.items():
            if paths := sorted(path for path, met in self.left_out.items() if met == limit):
                named = ", ".join(paths[:5]) + (f" and {len(paths) - 5:,} more" if len(paths) > 5 else "")
                message = (
                    f"The limit of {words} left out {named}. "
                    "Narrow the scan with include or exclude in .pullbench/config.yaml, or raise the limit."
                )
                notices.append(Notice(f"limit_{limit}", message, paths[0] if len(paths) == 1 else None))
        return notices


def take_snapshot(tree: Tree, selection: Selection, limits: Limits) -> Snapshot:
    snapshot = Snapshot(tree, limits)
    total = 0
    for path in _selected(tree, selection):
        size = tree.files[path].size
        if size > limits.file_bytes:
            snapshot.left_out[path] = "file_bytes"
        elif len(snapshot.code) >= limits.files:
            snapshot.left_out[path] = "files"
        elif total + size > limits.total_bytes:
            snapshot.left_out[path] = "total_bytes"
        else:
            total += size
            snapshot.code.append(path)
    return snapshot


def _selected(tree: Tree, selection: Selection) -> list[str]:
    paths = [path for path in tree.files if dialect_of(path) and not _NOT_OURS.search(path)]
    if not selection.tests:
        paths = [path for path in paths if not _TESTS.search(path)]
    if selection.include or selection.exclude:
        from pathspec import GitIgnoreSpec

        paths = list(GitIgnoreSpec.from_lines(selection.include or ["*"]).match_files(paths))
        paths = list(GitIgnoreSpec.from_lines(selection.exclude).match_files(paths, negate=True))
    return sorted(paths)
