"""Judges from a file's text alone whether it could hold a component. Most cannot, and are never parsed."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache

from msgspec import Struct

from scanner.encoding import as_utf8
from scanner.frameworks.catalog import CATALOG
from scanner.imports import package_of, specifiers_in

_WORDS_ONLY = bytes(byte if chr(byte).isalnum() or byte in b"_$" or byte > 127 else 32 for byte in range(256))
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
# Names that all sorts of code calls. Away from the framework's import, what they are called on must sound like a model.
_EVERYDAY = re.compile(
    rb"a?(run|stream|batch)|a?query|call|predict|chat|generate|complete|completion|responses|clone"
    rb"|post|fetch|Graph|Workflow|Team|Assistant|Swarm"
)
_A_MODEL = re.compile(rb"(?i:llm|model|engine|qa|chain|chat|gpt|ollama|gemini|bedrock|runnable)[^;=\n]{0,50}\s*\.\s*$")
_LAST_NAME = re.compile(rb"(?:^|(\.)|[^\w.])\s*(\w+)[?!]?\s*\.\s*$")


class Facts(Struct, frozen=True, array_like=True, gc=False):
    """All that is kept about a file's content between scans."""

    words: bytes  # each distinct word, with a space on both sides: compact to keep and quick to search
    imports: tuple[str, ...]  # the frameworks that it imports
    calls: tuple[tuple[int, tuple[str, ...]], ...]  # where a callee's name ends, and whose component that could be

    def spots(self, used: Set[str]) -> set[int]:
        """The calls worth resolving in a project that uses these frameworks."""
        return {end - 1 for end, frameworks in self.calls if not frameworks or not used.isdisjoint(frameworks)}


@cache
def _endings() -> dict[bytes, list[tuple[str, bytes]]]:
    """For each name, the frameworks with such a component and the name that must come before it, if any."""
    table = defaultdict(list)
    for framework in CATALOG.frameworks:
        for ending in (ending for site in framework.sites for ending in site.calls.split()):
            *_, before, name = ["", *ending.rpartition(").")[2].split(".")]
            table[name.encode()].append((framework.name, before.encode()))
    return dict(table)


@cache
def _package_words() -> set[bytes]:
    globs = (glob for framework in CATALOG.frameworks if not framework.mark for glob in framework.packages.split())
    return {word.encode() for glob in globs for word in re.findall(r"\w+", glob.partition("/")[0])[:1]}


@cache
def _marks() -> list[tuple[str, re.Pattern[bytes]]]:
    return [(each.name, re.compile(each.mark.encode())) for each in CATALOG.frameworks if each.mark]


def facts_of(path: str, content: bytes) -> Facts:
    if content.startswith(_UTF16):
        return Facts(b"", (), ((0, ()),))  # so that the attempt to read it gives a warning
    if not content.isascii():
        with contextlib.suppress(ValueError, LookupError):
            content = as_utf8(path, content)
    words = set(content.translate(_WORDS_ONLY).split())
    imported: set[str] = set()
    if b"langchain_" in content or not words.isdisjoint(_package_words()):
        packages = {package_of(path, specifier) for specifier in specifiers_in(path, content)}
        imported = {
            framework.name for package in packages for framework in CATALOG.owning(package) if not framework.mark
        }
        imported |= {
            name for framework in CATALOG.frameworks if framework.name in imported for name in framework.brings
        }
    imported |= {name for name, mark in _marks() if mark.search(content)} if words & {b"post", b"fetch"} else set()
    calls = [call for name in words & _endings().keys() for call in _calls(name, content, imported)]
    return Facts(b" %b " % b" ".join(words), tuple(sorted(imported)), tuple(sorted(calls)))


@cache
def _use_of(name: bytes) -> re.Pattern[bytes]:
    # A class may also be renamed on import or inherited from, and a method handed to a thread.
    return re.compile(name + rb"(?=\s*+(?:[(<\[]|(as\b|[){:]|,)))")


def _sounds_like_a_model(before: bytes, name: bytes) -> bool:
    if name in (b"post", b"fetch"):
        return False
    return bool(_A_MODEL.search(before)) or (name == b"chat" and before.lower().rstrip(b"?. \n").endswith(b"client"))


def _calls(name: bytes, content: bytes, imported: set[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    is_everyday = bool(_EVERYDAY.fullmatch(name))
    for match in _use_of(name).finditer(content):
        start = match.start()
        before = content[max(0, start - 80) : start]
        if before[-1:].isalnum() or before.endswith((b"_", b"def ", b"function ")):
            continue
        is_indirect = match[1] is not None
        if is_indirect and (is_everyday or not (name[:1].isupper() or match[1] in (b"as", b","))):
            continue
        previous = _LAST_NAME.search(before) if before.rstrip().endswith(b".") else None
        # `completions.create` may also be reached through a variable that holds `client.chat.completions`.
        fitting = {
            framework
            for framework, needed in _endings()[name]
            if not needed or (previous and previous[2].lower().endswith(needed.lower()))
        }
        is_handed_over = previous is not None and name[:1].islower()
        if (is_indirect and not is_handed_over) or (is_everyday and not _sounds_like_a_model(before, name)):
            fitting &= imported
        if fitting:
            yield match.end(), tuple(sorted(fitting))
