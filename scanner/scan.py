"""The scanner's front door."""

import gc
import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path

from scanner.cache import Memory, recall, remember, still_valid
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
        findings, unreadable = _findings(snapshot, facts, memory)
    skipped = {path: snapshot.blob(path) for path in sorted({*snapshot.left_out, *unreadable})}
    if cache and not isinstance(tree, EditedTree):
        _remember(cache, snapshot, facts, findings, memory, skipped.keys())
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
    snapshot.load(path for path in snapshot.code if snapshot.tree.files[path].blob is None)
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
) -> tuple[dict[str, Findings], dict[str, Notice]]:
    used = _used(facts)
    spots = {path: found for path, each in facts.items() if each.calls and (found := each.spots(used))}
    valid = still_valid(memory, snapshot, facts) if used == _used(memory.facts) else {}
    findings = {path: valid[path] for path in spots if path in valid}
    pending = [path for path in spots if path not in valid]
    if not pending:
        return findings, {}
    with Parsers() as parsers:
        project = Project(snapshot, parsers, {path: each.words for path, each in facts.items()}, used)
        imports = Imports(project, CATALOG.libraries)
        project.parse(pending)
        findings |= {path: read_file(path, spots[path], project, imports) for path in pending}
    return findings, project.unreadable


def _remember(
    cache: Path,
    snapshot: Snapshot,
    facts: dict[str, Facts],
    findings: dict[str, Findings],
    before: Memory,
    skipped: Set[str],
) -> None:
    # What met a limit or a failure is read again next time, so that its warning is given again.
    kept = {path: each for path, each in findings.items() if skipped.isdisjoint(each.rests_on.files)}
    files = snapshot.tree.files
    read = {path for each in kept.values() for path in each.rests_on.files if path in files}
    blobs = {path: snapshot.blob(path) for path in read | facts.keys()}
    if blobs != before.blobs or files.keys() != before.paths or kept.keys() != before.findings.keys():
        remember(cache, snapshot.tree.folder, Memory("", frozenset(files), blobs, facts, kept))
