"""The files of one scan: read, indexed and parsed on demand, with a log of what each answer depended on."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

import msgspec

from scanner.encoding import as_utf8
from scanner.inventory import Notice
from scanner.snapshot import Snapshot
from scanner.syntax import ir
from scanner.syntax.parsers import Parsers, dialect_of

_MODULE = msgspec.msgpack.Decoder(ir.Module)
_FUEL_FOR_A_SCAN = 2_000_000
_MOST_KEPT = 1_500_000  # bytes of source, whose lowered form takes some forty times as much memory
T = TypeVar("T")
_NO_CODE = ir.Module([ir.Scope("module", "", 0, 0, None)], [], [], [], {})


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
    def changers(self) -> dict[str, list[ir.Scope]]:
        """For each name, the functions that change it in place without having assigned or received it."""
        scopes = defaultdict(list)
        for scope in self.module.scopes[1:]:
            for name, steps in scope.flow.items():
                if ir.changes(steps) and not ir.assignments(steps) and all(each.name != name for each in scope.params):
                    scopes[name].append(scope)
        return scopes

    @cached_property
    def _functions(self) -> dict[int, list[ir.Scope]]:
        inside = defaultdict(list)
        for scope in self.module.scopes:
            if scope.kind == "function" and scope.parent is not None:
                inside[id(self.module.scopes[scope.parent])].append(scope)
        return inside

    @cached_property
    def sharing(self) -> dict[str, list[ir.Scope]]:
        """For each name, the functions that assign to it in an outer scope."""
        scopes = defaultdict(list)
        for scope in self.module.scopes:
            for name in dict.fromkeys(scope.shared):
                scopes[name].append(scope)
        return scopes

    def functions_in(self, scope: ir.Scope) -> list[ir.Scope]:
        return self._functions.get(id(scope), [])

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


class Dependencies(msgspec.Struct):
    """What a result rests on. It still holds in another tree where none of these differs."""

    files: set[str] = set()  # read
    words: set[str] = set()  # searched for in all code
    stems: set[str] = set()  # file or folder names whose presence was tested


def stem_of(name: str) -> str:
    return name.rpartition("/")[2].partition(".")[0]


class Project:
    def __init__(
        self, snapshot: Snapshot, parsers: Parsers, words: dict[str, bytes], frameworks: frozenset[str]
    ) -> None:
        self.snapshot = snapshot
        self.files = snapshot.tree.files
        self.parsers = parsers
        self._words = {
            python: [each for each in words.items() if each[0].endswith(".py") == python] for python in (False, True)
        }
        self.frameworks = frameworks  # those that some file imports
        self.fuel = _FUEL_FOR_A_SCAN * max(1, len(words) // 2_500)
        self.log = Dependencies()
        self.unreadable: dict[str, Notice] = {}
        self._answers: dict[Hashable, tuple[object, Dependencies]] = {}
        self._kept_bytes = 0
        self._mentions: dict[tuple[str, bool], list[str]] = {}
        self.lowered: dict[str, bytes | None] = {}  # by blob id and dialect; None where the parser failed
        self._sources: dict[str, Source | None] = {}

    @cached_property
    def folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self.files:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        return folders

    def start_log(self) -> None:
        """Between two files nothing refers to a `Source`, so this is also when they can be dropped."""
        self.log = Dependencies()
        if self._kept_bytes > _MOST_KEPT:
            self._sources, self._kept_bytes = {}, 0

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once for the whole scan, but log each time what the answer rests on."""
        log = self.log
        if key not in self._answers:
            self.log = Dependencies()
            self._answers[key] = compute(), self.log
            self.log = log
        answer, own = self._answers[key]
        log.files |= own.files
        log.stems |= own.stems
        return cast(T, answer)

    def give_up(self, path: str, code: str, message: str) -> None:
        self.unreadable[path] = Notice(code, message, path)

    def exists(self, path: str) -> bool:
        self.log.stems.add(stem_of(path))
        return path in self.files

    def blob(self, path: str) -> str:
        self.log.files.add(path)
        return self.snapshot.blob(path)

    def content(self, path: str) -> bytes | None:
        """The file in UTF-8, or None if it is absent, past a limit or not text."""
        if path not in self.files:
            return None
        self.log.files.add(path)
        raw = self.snapshot.content(path)
        if raw and raw.isascii():
            return raw
        try:
            return None if raw is None else as_utf8(path, raw)
        except (ValueError, LookupError):
            if raw and b"\0" in raw and not dialect_of(path):
                return b""  # an image or the like, which holds no prompt
            self.give_up(path, "not_utf8", "Skipped: the file is not valid UTF-8. Save it as UTF-8.")
            return None

    def parse(self, paths: Iterable[str]) -> None:
        """Parse ahead of need, so that all cores can work."""
        blobs = {path: self._code_id(path) for path in paths}
        contents = {blob: (path, self.content(path)) for path, blob in blobs.items() if blob not in self.lowered}
        lowered = self.parsers.lower({path: text for path, text in contents.values() if text is not None})
        self.lowered |= {blobs[path]: each for path, each in lowered.items()}

    def _code_id(self, path: str) -> str:
        return f"{self.blob(path)} {dialect_of(path)}"

    def source(self, path: str) -> Source | None:
        self.log.files.add(path)
        if path not in self._sources:
            self._sources[path] = self._load(path)
        return self._sources[path]

    def _load(self, path: str) -> Source | None:
        content = self.content(path)
        if content is None:
            return None
        self._kept_bytes += len(content)
        if not dialect_of(path):
            return Source(path, content)
        self.parse([path])
        if (lowered := self.lowered[self._code_id(path)]) is None:
            self.give_up(path, "parser_failed", "Skipped: the parser crashed or ran out of time or memory on it.")
            return None
        return Source(path, content, _MODULE.decode(lowered))

    def mentioning(self, word: str, *, like: Source) -> list[str]:
        """The files in the same language that have the word."""
        word = re.split(r"[^\w$]+", word.strip("#"))[-1]
        self.log.words.add(word)
        if (key := (word, like.python)) not in self._mentions:
            bare = word.encode(errors="replace")  # far quicker to rule out than a needle that ends in a space
            needle = b" %b " % bare
            self._mentions[key] = [
                path for path, words in self._words[like.python] if bare in words and needle in words
            ]
        return self._mentions[key]
