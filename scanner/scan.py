"""The scanner's front door."""

from collections.abc import Sequence
from pathlib import Path

from scanner import discovery
from scanner.frameworks.catalog import CATALOG
from scanner.identity import carry_over
from scanner.imports import Imports
from scanner.inventory import Inventory
from scanner.project import Project, words_of
from scanner.snapshot import DEFAULT_LIMITS, Limits, Selection, take_snapshot
from scanner.syntax.parsers import Parsers
from scanner.systems import group
from scanner.trees import Tree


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
    """`previous` is an earlier inventory of the same project, whose ids are kept."""
    snapshot = take_snapshot(tree, Selection(include, exclude, tests), limits)
    snapshot.load(snapshot.code)
    with Parsers() as parsers:
        project = Project(snapshot, parsers, {path: words_of(snapshot.content(path) or b"") for path in snapshot.code})
        imports = Imports(project, CATALOG.libraries)
        candidates = [path for path in snapshot.code if discovery.could_hold_components(path, project, imports)]
        project.parse(candidates)
        found = [each for path in candidates for each in discovery.read_file(path, project, imports)]
    systems = group(found)
    return Inventory(
        carry_over(previous, systems) if previous else systems,
        (*snapshot.warnings(), *project.unreadable.values()),
        {path: snapshot.blob(path) for path in sorted({*snapshot.left_out, *project.unreadable})},
    )
