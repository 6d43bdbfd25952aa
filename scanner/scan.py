"""The scanner's front door."""

import gc
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from scanner.cache import Memory, memory_of, recall, remember, still_valid
from scanner.candidates import Facts, facts_of
from scanner.discovery import Findings, read_file
from scanner.frameworks.catalog import CATALOG
from scanner.identity import carry_over, not_seen
from scanner.imports import Imports
from scanner.inventory import Inventory, Notice
from scanner.project import Project
from scanner.snapshot import DEFAULT_LIMITS, Limits, Selection, Snapshot, take_snapshot
from scanner.syntax.parsers import Parsers
from scanner.systems import group
from scanner.trees import EditedTree, Tree

_STACK = 12_000  # evaluation nests up to world.MAX_DEPTH, at several Python frames a level


def scan(
    tree: Tree,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    tests: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    previous: Inventory | None = None,
    cache: Path | None = None,
) -> Inventory:
    """`previous` is an earlier inventory of the same project, whose ids are kept. `cache` is a folder of ours."""
    snapshot = take_snapshot(tree, Selection(include, exclude, tests), limits)
    memory = recall(cache, tree.folder) if cache else Memory()
    with _room_to_resolve():
        facts = _facts(snapshot, memory)
        findings, lowered, unreadable = _findings(snapshot, facts, memory)
    skipped = {path: snapshot.blob(path) for path in sorted({*snapshot.left_out, *unreadable})}
    if cache and not isinstance(tree, EditedTree):
        latest = memory_of(snapshot, facts, findings, lowered, skipped.keys())
        remember(cache, tree.folder, latest, memory)
    systems = group([found for path in sorted(findings) for found in findings[path].found])
    warnings = *snapshot.warnings(), *(unreadable[path] for path in sorted(unreadable))
    if previous is None:
        return Inventory(systems, warnings, skipped)
    systems = carry_over(previous, systems)
    return Inventory(systems, warnings, skipped, unseen=not_seen(previous, systems))


@contextmanager
def _room_to_resolve() -> Iterator[None]:
    """Evaluation nests deeply, and makes so many small objects that the collector's usual pace doubles its cost."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK))
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 50_000), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _facts(snapshot: Snapshot, memory: Memory) -> dict[str, Facts]:
    snapshot.know_blobs(memory.stamps, memory.blobs)
    known = {path for path in snapshot.code if path in memory.facts and memory.blobs.get(path) == snapshot.blob(path)}
    snapshot.load(path for path in snapshot.code if path not in known)
    return {
        path: memory.facts[path] if path in known else facts_of(path, snapshot.content(path) or b"")
        for path in snapshot.code
    }


def _used(facts: Mapping[str, Facts]) -> frozenset[str]:
    return frozenset(name for each in facts.values() for name in each.imports)


def _findings(
    snapshot: Snapshot, facts: dict[str, Facts], memory: Memory
) -> tuple[dict[str, Findings], Mapping[str, bytes | None], dict[str, Notice]]:
    used = _used(facts)
    spots = {path: found for path, each in facts.items() if each.calls and (found := each.spots(used))}
    valid = still_valid(memory, snapshot, facts) if used == _used(memory.facts) else {}
    findings = {path: valid[path] for path in spots if path in valid}
    pending = [path for path in spots if path not in valid]
    if not pending:
        return findings, memory.lowered, {}
    with Parsers() as parsers:
        project = Project(snapshot, parsers, {path: each.words for path, each in facts.items()}, used)
        project.lowered |= memory.lowered
        imports = Imports(project, CATALOG.libraries)
        project.parse(pending)
        findings |= {path: read_file(path, spots[path], project, imports) for path in pending}
    return findings, project.lowered, project.unreadable
