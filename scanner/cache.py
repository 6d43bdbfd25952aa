"""Keeps a project's last scan, by blob id, so that the next one redoes only what a change can have affected."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from scanner.candidates import Facts
from scanner.discovery import Findings
from scanner.project import stem_of
from scanner.snapshot import Snapshot

_MOST_PROJECTS = 20  # in one cache folder


class Memory(Struct, frozen=True):
    version: str = ""
    paths: frozenset[str] = frozenset()  # the whole tree's
    blobs: dict[str, str] = {}  # of the code, and of every other file that was read
    facts: dict[str, Facts] = {}  # by path
    findings: dict[str, Findings] = {}


@cache
def _version() -> str:
    """Any change to the scanner itself makes what it remembered worthless."""
    root = Path(__file__).parent
    stamps = sorted((str(path), path.stat().st_mtime_ns, path.stat().st_size) for path in root.rglob("*.py"))
    return hashlib.sha256(repr(stamps).encode()).hexdigest()


def _file(folder: Path, project: Path) -> Path:
    return folder / "scans" / hashlib.sha256(os.fsencode(project.resolve())).hexdigest()[:32]


def recall(folder: Path, project: Path) -> Memory:
    try:
        memory = msgspec.msgpack.decode(_file(folder, project).read_bytes(), type=Memory)
    except (OSError, msgspec.DecodeError):
        return Memory()
    return memory if memory.version == _version() else Memory()


def remember(folder: Path, project: Path, memory: Memory) -> None:
    """It holds the project's prompts, so only its owner can read it. Failing to write it costs only time."""
    target = _file(folder, project)
    with contextlib.suppress(OSError, UnicodeError):
        content = msgspec.msgpack.encode(msgspec.structs.replace(memory, version=_version()))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(target)
        for old in sorted(target.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-_MOST_PROJECTS]:
            old.unlink()


def still_valid(memory: Memory, snapshot: Snapshot, facts: Mapping[str, Facts]) -> dict[str, Findings]:
    files = snapshot.tree.files
    changed = {path for path, blob in memory.blobs.items() if path not in files or snapshot.blob(path) != blob}
    changed |= (facts.keys() ^ memory.facts.keys()) | snapshot.left_out.keys()
    touched = [each[path] for path in changed for each in (memory.facts, facts) if path in each]
    words = {word.decode(errors="replace") for each in touched for word in each.words.split()}
    stems = {stem_of(segment) for path in memory.paths ^ files.keys() for segment in path.split("/")}
    return {
        path: findings
        for path, findings in memory.findings.items()
        if changed.isdisjoint(findings.rests_on.files)
        and words.isdisjoint(findings.rests_on.words)
        and stems.isdisjoint(findings.rests_on.stems)
    }
