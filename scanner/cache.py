"""Keeps a project's last scan, by blob id, so that the next one redoes only what a change can have affected."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Mapping, Set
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
    lowered: dict[str, bytes] = {}  # by blob id
    stamps: dict[str, int] = {}  # what a folder's files looked like from outside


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


def memory_of(
    snapshot: Snapshot,
    facts: dict[str, Facts],
    findings: dict[str, Findings],
    lowered: Mapping[str, bytes | None],
    skipped: Set[str],
) -> Memory:
    # What met a limit or a failure is read again next time, so that its warning is given again.
    kept = {path: each for path, each in findings.items() if skipped.isdisjoint(each.rests_on.files)}
    files = snapshot.tree.files
    read = {path for each in kept.values() for path in each.rests_on.files if path in files}
    blobs = {path: snapshot.blob(path) for path in read | facts.keys()}
    current = set(blobs.values())
    code = {key: each for key, each in lowered.items() if each and key.partition(" ")[0] in current}
    stamps = {path: stamp for path in blobs if (stamp := files[path].stamp)}
    return Memory(_version(), frozenset(files), blobs, facts, kept, code, stamps)


def remember(folder: Path, project: Path, memory: Memory, before: Memory) -> None:
    """It holds the project's prompts, so only its owner can read it. Failing to write it costs only time."""
    same_files = (memory.blobs, memory.paths, memory.stamps) == (before.blobs, before.paths, before.stamps)
    if same_files and memory.findings.keys() == before.findings.keys():
        return
    target = _file(folder, project)
    with contextlib.suppress(OSError, UnicodeError):
        content = msgspec.msgpack.encode(memory)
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
