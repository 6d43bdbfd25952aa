"""Views for a rich Console. Every string goes in as a Text, so that rich reads no markup in it."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from pipeline.render import wording
from pipeline.render.inert import one_line, plain
from pipeline.render.wording import place
from pipeline.report import ComponentReport, Gap, Report
from scanner.inventory import Inventory

_COLOURS = {"regressed": "red", "incomplete": "yellow", "Base": "green", "Head": "red"}
_MOST_CASES = 10  # in full, for one component
_MOST_GAPS = 10


def report_view(report: Report) -> RenderableType:
    rows: list[RenderableType] = [Text(wording.headline(report), f"bold {_COLOURS.get(report.verdict, 'green')}")]
    for part in sorted(report.components, key=lambda part: (not wording.blocking(part), not wording.untested(part))):
        heading = _line((part.title, "bold"), (place(part.file, part.line), "cyan"), (wording.standing(part), ""))
        rows += [Text(), heading, *(Padding.indent(row, 2) for row in _details(part))]
    closing = [
        *(row for gap in report.gaps for row in _gap(gap)),
        *(
            _line((f"{c.action.capitalize()} the {c.kind} {c.name[:200]!r}", ""), (c.file, "cyan"))
            for c in report.library_changes
        ),
        *(_line((note, "yellow")) for note in report.notes),
    ]
    return Group(*rows, Text(), *closing, Text(wording.spend(report), "dim"))


def _line(*pieces: tuple[str, str]) -> Text:
    return Text("  ").join(Text(one_line(text, 2000), style) for text, style in pieces if text)


def _table() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    return table


def _details(part: ComponentReport) -> Iterator[RenderableType]:
    cases = wording.blocking(part)
    if cases and part.edits:
        edits = _table()
        for edit in part.edits:
            lines = (
                Text(line, "red" if line[:1] == "-" else "green") for line in plain(wording.diff(edit)).split("\n")
            )
            edits.add_row(_line((place(edit.file, edit.line), "")), Text("\n").join(lines))
        yield edits
    for case in cases[:_MOST_CASES]:
        yield Text(" ")  # padding drops an empty line
        yield _line((f"✗ {case.id}", "bold red"), (f"{case.outcome}: {wording.tally(case)}", ""))
        exhibits = _table()
        for label, text in wording.exhibits(case):
            exhibits.add_row(Text(label), Text(plain(text, 1000), _COLOURS.get(label, "")))
        exhibits.add_row(Text("Why"), _line((wording.broken(case), "")))
        yield Padding.indent(exhibits, 2)
    if rest := cases[_MOST_CASES:]:
        yield _line(("Also", "bold red"), (wording.listed([case.id for case in rest], 50), ""))
    for outcome, label in wording.NOT_BLOCKING.items():
        if names := [f"{case.id} ({wording.tally(case)})" for case in part.cases if case.outcome == outcome]:
            yield _line((f"{label}:", "bold"), (wording.listed(names, _MOST_CASES), ""))
    gaps = wording.untested(part)
    for gap in gaps[:_MOST_GAPS]:
        yield from _gap(gap)
    if len(gaps) > _MOST_GAPS:
        yield Text(f"And {wording.count(len(gaps) - _MOST_GAPS, 'more reason')}; --json lists them.")
    yield from (_line((f"Limitation: {limitation}", "dim")) for limitation in part.limitations)


def _gap(gap: Gap) -> Iterator[RenderableType]:
    yield _line(("Not tested:", "bold yellow"), (place(gap.file, gap.line), "cyan"), (gap.message, ""))
    if gap.suggestion:
        yield Text(f"\n{plain(gap.suggestion)}".rstrip())


def inventory_view(inventory: Inventory) -> RenderableType:
    tree = Tree(Text(wording.inventory_headline(inventory), "bold"), guide_style="dim")
    for system in inventory.systems:
        branch = tree.add(_line((system.name, "bold")))
        for component in system.components:
            where = place(component.file, component.line)
            leaf = branch.add(_line((component.title, ""), (where, "cyan"), (wording.facts(component), "dim")))
            for notice in component.limitations:
                leaf.add(_line((notice.message, "yellow")))
    hint = [] if inventory.systems else [Text(wording.NO_SYSTEMS)]
    warnings = (
        _line(("Warning:", "yellow"), (place(w.file, w.line), "cyan"), (w.message, "")) for w in inventory.warnings
    )
    return Group(tree, *hint, *warnings)
