"""The files of one scan: read, indexed and parsed on demand, with a log of what each answer depended on."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from scanner.encoding import as_utf8
from scanner.inventory import Notice
from scanner.snapshot import Snapshot
from scanner.syntax import ir
from scanner.syntax.parsers import Parsers, dialect_of

_WORDS_ONLY = bytes(byte if chr(byte).isalnum() or byte in b"_$" or byte > 127 else 32 for byte in range(256))
_MODULE = msgspec.msgpack.Decoder(ir.Module)
_NO_CODE = ir.Module([ir.Scope("module", "", 0, 0, None)], [], [], [], {})


def words_of(content: bytes) -> bytes:
    """The distinct words, each with a space on both sides: compact to keep and quick to search."""
    return b" %b " % b" ".join(set(content.translate(_WORDS_ONLY).split()))


@dataclass(eq=False)
class Source:
    """A file's text in UTF-8 and, if it is code, what it was lowered to."""

    path: str
    content: bytes
    module: ir.Module = _NO_CODE

    @cached_property
    def python(self) -> bool:
        return self.path.endswith(".py")

    @cached_property
    def calls_by_name(self) -> dict[str, list[ir.CallSite]]:
        """Under the name as written, and under the imported name where that differs."""
        named = defaultdict(list)
        for site in self.module.calls:
            named[site.name].append(site)
            if imported := self.module.aliases.get(site.name):
                named[imported].append(site)
        return dict(named)

    @cached_property
    def changed_by_functions(self) -> set[str]:
        """Names that some function changes in place without having assigned or received them."""
        return {
            name
            for scope in self.module.scopes[1:]
            for name, steps in scope.flow.items()
            if not ir.assignments(steps)
            and not any(isinstance(step, ir.Block) for step in steps)
            and all(param.name != name for param in scope.params)
        }

    def calls_within(self, scope: ir.Scope) -> list[ir.CallSite]:
        """Those of the scope and of the scopes inside it."""
        scopes = self.module.scopes

        def inside(index: int | None) -> bool:
            return index is not None and (scopes[index] is scope or inside(scopes[index].parent))

        return [site for site in self.module.calls if scope.start <= site.at < scope.end and inside(site.scope)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in re.finditer(b"\n", self.content)]

    def line(self, position: int) -> int:
        return bisect_right(self._line_starts, position) + 1

    def text(self, start: int, end: int) -> str:
        return self.content[start:end].decode(errors="replace")


@dataclass
class Dependencies:
    """What a result rests on. It still holds in another tree where none of these differs."""

    files: set[str] = field(default_factory=set)  # read
    words: set[str] = field(default_factory=set)  # searched for in all code
    stems: set[str] = field(default_factory=set)  # file or folder names whose presence was tested


def stem_of(name: str) -> str:
    return name.rpartition("/")[2].partition(".")[0]


class Project:
    def __init__(self, snapshot: Snapshot, parsers: Parsers, words: dict[str, bytes]) -> None:
        self.snapshot = snapshot
        self.files = snapshot.tree.files
        self.parsers = parsers
        self.words = words
        self.log = Dependencies()
        self.unreadable: dict[str, Notice] = {}
        self._lowered: dict[str, bytes | None] = {}
        self._sources: dict[str, Source | None] = {}

    @cached_property
    def folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self.files:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        return folders

    def exists(self, path: str) -> bool:
        self.log.stems.add(stem_of(path))
        return path in self.files

    def content(self, path: str) -> bytes | None:
        """The file in UTF-8, or None if it is absent, past a limit or not text."""
        if not self.exists(path):
            return None
        self.log.files.add(path)
        raw = self.snapshot.content(path)
        try:
            return None if raw is None else as_utf8(path, raw)
        except (ValueError, LookupError):
            self.unreadable[path] = Notice("not_utf8", "Skipped: the file is not valid UTF-8. Save it as UTF-8.", path)
            return None

    def parse(self, paths: Iterable[str]) -> None:
        """Parse ahead of need, so that all cores can work."""
        contents = {path: self.content(path) for path in paths if path not in self._lowered}
        self._lowered |= self.parsers.lower({path: text for path, text in contents.items() if text is not None})

    def source(self, path: str) -> Source | None:
        self.log.files.add(path)
        if path not in self._sources:
            self._sources[path] = self._load(path)
        return self._sources[path]

    def _load(self, path: str) -> Source | None:
        content = self.content(path)
        if content is None:
            return None
        if not dialect_of(path):
            return Source(path, content)
        self.parse([path])
        if (lowered := self._lowered[path]) is None:
            message = "Skipped: the parser crashed or ran out of time or memory on this file."
            self.unreadable[path] = Notice("parser_failed", message, path)
            return None
        return Source(path, content, _MODULE.decode(lowered))

    def mentioning(self, word: str) -> list[str]:
        self.log.words.add(word)
        needle = b" %b " % word.lstrip("#").encode()
        return [path for path, words in self.words.items() if needle in words]
