"""A scan for a rich Console. Every string goes in as a Text, so that rich reads no markup in it."""

from collections.abc import Iterable, Iterator, Mapping

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from pipeline.findings import Finding
from pipeline.needs import Remedy
from pipeline.render import outline
from pipeline.render.inert import one_line
from pipeline.render.outline import Entry, Outline, Remark
from pipeline.render.terminal import line, pasteable, sections
from pipeline.render.wording import place
from scanner.inventory import Inventory, System

_LABEL_WIDTH = len("variables")


def inventory_view(inventory: Inventory, remedies: Mapping[str, Remedy], findings: Iterable[Finding]) -> RenderableType:
    whole = Outline(inventory)
    return sections(
        [Text(outline.headline(inventory), "bold"), Text(outline.NOT_RUN, "dim")],
        [] if inventory.systems else [Text(outline.NO_SYSTEMS)],
        *([_system(system, whole)] for system in inventory.systems),
        [*_notes(whole.notes)],
        [line((f"{row.label}:", "dim"), (row.text, ""), (row.where, "cyan")) for row in outline.absent(inventory)],
        [line(("Warning:", "yellow"), (place(w.file, w.line), "cyan"), (w.message, "")) for w in inventory.warnings],
        *([*_findings(heading, remarks)] for heading, remarks in outline.grouped(findings)),
        [Text("To supply what the code leaves open, save these and fill them in:", "bold")] if remedies else [],
        *([line((f"# {each.path}", "cyan")), pasteable(each.yaml)] for each in remedies.values()),
        [line((step, "")) for step in outline.next_steps(inventory)],
    )


def _system(system: System, whole: Outline) -> Tree:
    hints = (line((hint.message, "magenta")) for hint in system.hints)
    tree = Tree(Group(line((system.name, "bold underline"), (system.id, "dim")), *hints), guide_style="dim")
    for entry in whole.entries(system):
        _add(tree, entry)
    return tree


def _add(parent: Tree, entry: Entry) -> None:
    component = entry.component
    mark = "green" if all(map(outline.can_be_sent, component.variants)) else "yellow"
    where = place(component.file, component.line)
    heading = line((component.title, f"bold {mark}"), (where, "cyan"))
    table = _grid(_LABEL_WIDTH)
    table.add_row(Text("kind"), line((outline.kind(component), "")))
    for row in entry.rows:
        if row.where:
            opening = Text(f"“{one_line(row.text)}”", "italic", no_wrap=True, overflow="ellipsis")
            table.add_row(Text(row.label), Group(line((row.where, "cyan")), opening))
        else:
            table.add_row(Text(row.label), line((row.text, "")))
    for remark in entry.remarks:
        table.add_row(Text("problem" if remark.blocking else "note"), _remark(remark))
    branch = parent.add(Group(heading, table))
    for child in entry.children:
        _add(branch, child)


def _grid(label_width: int) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", width=label_width, no_wrap=True)
    table.add_column(overflow="fold")
    return table


def _remark(remark: Remark) -> Text:
    return line((remark.message, "yellow" if remark.blocking else ""), (remark.where, "cyan"))


def _findings(heading: str, remarks: list[Remark]) -> Iterator[RenderableType]:
    yield Text(heading, "bold")
    for remark in remarks:
        if remark.where:
            yield Padding.indent(line((remark.where, "cyan")), 2)
        yield Padding.indent(line((remark.message, "")), 4)


def _notes(notes: list[Remark]) -> Iterator[RenderableType]:
    if notes:
        yield Text("Notes", "bold")
        table = _grid(len(f"[{len(notes)}]"))
        for number, note in enumerate(notes, 1):
            table.add_row(Text(f"[{number}]"), _remark(note))
        yield table
