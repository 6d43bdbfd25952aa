"""Decides which files of a tree a scan looks at, and keeps it within its limits."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from scanner.inventory import Notice
from scanner.syntax.parsers import dialect_of
from scanner.trees import Tree

_TEST_FOLDERS = re.compile(r"/(tests?|__tests__|__mocks__|__fixtures__|e2e|cypress|(unit|integration)[-_]tests?)/")
_TEST_FILES = re.compile(
    r"test[-_].*|(.*_test|conftest|tests?)\.py|.*[.-](test|test-d|spec|mock|stories)\.[cm]?[jt]sx?"
)
_FOREIGN_FOLDERS = re.compile(
    r"/(node_modules|_?vendor|third[-_]party|site-packages|\.?venv|\.yarn|\.next|\.nuxt|\.mastra|\.output|build/lib)/"
)
_OUTPUT_FOLDERS = re.compile(r"/(dist|build|out|coverage)/")  # what is built there is plain JavaScript
_GENERATED = (".min.js", ".bundle.js", ".d.ts", ".d.mts", ".d.cts")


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

    @cached_property
    def _admitted(self) -> set[str]:
        return set(self.code)

    def load(self, paths: Iterable[str]) -> None:
        """Read many files at once, which is far quicker than one by one from git."""
        wanted = [path for path in paths if path not in self._contents]
        self._contents |= dict.fromkeys(wanted) | self.tree.read(wanted)

    def content(self, path: str) -> bytes | None:
        if path not in self._contents and path not in self.left_out:
            size = self.tree.files[path].size
            if path in self._admitted:
                self.load([path])
            elif size > self.limits.file_bytes:
                self.left_out[path] = "file_bytes"
            elif self._referred_bytes + size > self.limits.total_bytes:  # an allowance of their own
                self.left_out[path] = "total_bytes"
            else:
                self._referred_bytes += size
                self.load([path])
        return self._contents.get(path)

    def know_blobs(self, stamps: Mapping[str, int], blobs: Mapping[str, str]) -> None:
        """Take the ids of untouched files from an earlier scan, and read at once the code whose id is still needed."""
        files = self.tree.files
        self._blobs |= {
            path: blobs[path] for path, stamp in stamps.items() if path in files and files[path].stamp == stamp
        }
        self.load(path for path in self.code if not files[path].blob and path not in self._blobs)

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
    paths = [path for path in tree.files if dialect_of(path) and _could_matter(path, with_tests=selection.tests)]
    if selection.include or selection.exclude:
        from pathspec import GitIgnoreSpec

        paths = list(GitIgnoreSpec.from_lines(selection.include or ["*"]).match_files(paths))
        paths = list(GitIgnoreSpec.from_lines(selection.exclude).match_files(paths, negate=True))
    return sorted(paths)


def _could_matter(path: str, *, with_tests: bool) -> bool:
    folder, _, name = path.rpartition("/")
    is_foreign, is_output, holds_tests = _kind_of(folder)
    if is_foreign or name.endswith(_GENERATED) or (is_output and name.endswith("js")):
        return False
    # Next.js serves app/api/test/route.ts as a page like any other.
    return with_tests or not ((holds_tests and not name.startswith("route.")) or _TEST_FILES.fullmatch(name))


@lru_cache(maxsize=256)
def _kind_of(folder: str) -> tuple[bool, ...]:
    return tuple(bool(each.search(f"/{folder}/")) for each in (_FOREIGN_FOLDERS, _OUTPUT_FOLDERS, _TEST_FOLDERS))
