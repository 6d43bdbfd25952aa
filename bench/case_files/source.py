"""The files that one tree's library names, and the limits on all that they can grow to."""

import json
import posixpath
import re
from difflib import get_close_matches
from fnmatch import fnmatchcase

from bench.yaml_nodes import Node
from scanner.errors import InputError
from scanner.trees import Tree, read_file

MAX_FILE_BYTES = 5_000_000
MAX_TOTAL_BYTES = 40_000_000
MAX_CASES = 10_000
CELL_BYTES = 20  # what a cell or a reference counts for even if empty, since a small file can imply billions of them


class Source:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._bytes = self._cases = 0
        self.contents: dict[str, bytes] = {}  # of every file read so far

    def locate(self, name: str, named_at: Node, *, or_beside: str | None = None) -> list[str]:
        """The files that a name or a `*` pattern stands for, from the folder of the file that holds it."""
        name = name.strip().removeprefix("file://").replace("\\", "/")
        if re.match(r"/|~|[A-Za-z][A-Za-z0-9+.-]*:", name):
            raise named_at.error(f"{name[:200]!r} is not in the repository. Commit the file, and give a relative path.")
        holders = (named_at.file, or_beside or named_at.file)
        paths = [posixpath.normpath(posixpath.join(posixpath.dirname(holder), name)) for holder in holders]
        for path in paths:
            if found := [path] if path in self._tree.files else self._matching(path, named_at):
                return found
        if paths[0].startswith("../"):
            raise named_at.error(f"{name[:200]!r} is outside the project. Move the file into it.")
        base = posixpath.basename(name).lower()
        close = get_close_matches(paths[0][:200], [p for p in self._tree.files if p.lower().endswith(base)][:50], 1, 0)
        cure = (
            f"Did you mean {posixpath.relpath('/' + close[0], '/' + posixpath.dirname(named_at.file))}?"
            if close
            else "It has to be a regular file that git does not ignore."
        )
        raise named_at.error(f"there is no file {paths[0][:200]}. A path starts at the folder of this file. {cure}")

    def read(self, path: str) -> bytes:
        if (size := self._tree.files[path].size) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB. Split it, or remove some cases.")
        if path not in self.contents:
            self.charge(size, path)
            if (content := read_file(self._tree, path)) is None:
                raise InputError(f"{path} could not be read. Check its permissions.")
            self.contents[path] = content
        if self.contents[path].startswith(b"version https://git-lfs"):
            raise InputError(f"{path} is stored in Git LFS, which is not read. Commit the file itself.")
        return self.contents[path]

    def text(self, path: str) -> str:
        self.charge(len(content := self.read(path)), path)
        try:
            return content.decode(json.detect_encoding(content))
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8 (in Excel, CSV UTF-8)."
            ) from None

    def charge(self, size: int, path: str) -> None:
        """Counts what is read, unpacked or copied, so that a small file cannot grow without limit."""
        self._bytes += size
        if self._bytes > MAX_TOTAL_BYTES:
            raise InputError(
                f"{path}: unpacked and expanded, the case files come to more than {MAX_TOTAL_BYTES // 10**6} MB. "
                "Remove some cases, or what else the file holds."
            )

    def count_case(self, node: Node) -> None:
        self._cases += 1
        if self._cases > MAX_CASES:
            raise node.error(f"the case files hold more than {MAX_CASES:,} cases. Remove some.")

    def _matching(self, pattern: str, named_at: Node) -> list[str]:
        if "*" not in pattern:
            return []
        self.charge(10 * len(self._tree.files), named_at.file)
        # As in a shell, only `**` crosses folders.
        alike = (p for p in self._tree.files if "**" in pattern or p.count("/") == pattern.count("/"))
        return sorted(path for path in alike if fnmatchcase(path, pattern.replace("**/", "*")))
