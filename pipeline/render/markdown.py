"""A title and a summary for a check run or a job summary. The most useful blocks come first, in case it is cut."""

from collections.abc import Iterable, Iterator

from pipeline.render import wording
from pipeline.render.inert import block, code, escape
from pipeline.render.wording import place
from pipeline.report import ComponentReport, Gap, Report
from scanner.inventory import Inventory

_MOST_CASES = 10  # in full, for one component
_MOST_ITEMS = 10
_CUT = "_The rest did not fit. `--json` on the command line prints everything._"


def report_title(report: Report) -> str:
    return wording.headline(report)


def report_summary(report: Report, most_bytes: int) -> str:
    return _fit(_report_blocks(report), most_bytes, last=wording.spend(report))


def inventory_title(inventory: Inventory) -> str:
    return wording.inventory_headline(inventory)


def inventory_summary(inventory: Inventory, most_bytes: int) -> str:
    return _fit(_inventory_blocks(inventory), most_bytes)


def _fit(blocks: Iterable[str], most_bytes: int, last: str = "") -> str:
    """Drops whole blocks. A cut through one could leave a fence open, and the text in it live."""
    room = most_bytes - len(f"{_CUT}\n\n{last}\n".encode())
    kept = []
    for text in blocks:
        room -= len(text.encode()) + 2
        if room < 0:
            kept.append(_CUT)
            break
        kept.append(text)
    return "\n\n".join(filter(None, (*kept, last))) + "\n"


def _report_blocks(report: Report) -> Iterator[str]:
    yield f"**{wording.headline(report)}**"
    for part in report.components:
        if wording.blocking(part):
            yield from _regressions(part)
    gaps = [(part, wording.untested(part)) for part in report.components]
    if report.gaps or any(each for _, each in gaps):
        yield "### Not tested"
        for part, each in gaps:
            yield from _gaps(each, part)
        yield from _gaps(list(report.gaps), None)
    if report.components:
        yield "### What changed"
        yield from map(_standing, report.components)
    if report.library_changes:
        yield "### Library"
        changes = sorted(report.library_changes, key=lambda change: change.action == "added")
        yield from (f"- {c.action.capitalize()} the {c.kind} {code(c.name)} in {code(c.file)}" for c in changes[:30])
        yield from _more(len(changes) - 30, "change")
    yield from map(escape, report.notes)


def _regressions(part: ComponentReport) -> Iterator[str]:
    yield f"### {code(part.title)} at {code(place(part.file, part.line))}"
    cases = wording.blocking(part)
    for edit in part.edits[:_MOST_ITEMS]:
        yield f"{code(place(edit.file, edit.line))}\n{block(wording.diff(edit), 'diff')}"
    yield from _more(len(part.edits) - _MOST_ITEMS, "edit")
    for case in cases[:_MOST_CASES]:
        exhibits = (f"{label}:\n{block(text)}" for label, text in wording.exhibits(case))
        heading = f"#### {code(case.id)} {case.outcome} ({wording.tally(case)})"
        yield "\n\n".join((heading, escape(wording.broken(case)), *exhibits))
    if rest := cases[_MOST_CASES:]:
        yield f"Also: {wording.listed([code(case.id) for case in rest], 50)}."


def _gaps(gaps: list[Gap], part: ComponentReport | None) -> Iterator[str]:
    for gap in gaps[:_MOST_ITEMS]:
        where = code(place(part.file, part.line) if part and not gap.file else place(gap.file, gap.line))
        suggestion = f"\n\n{block(gap.suggestion, 'yaml', 5000)}" if gap.suggestion else ""
        yield f"{f'{code(part.title)} at ' if part else ''}{where}: {escape(gap.message)}{suggestion}"
    yield from _more(len(gaps) - _MOST_ITEMS, "reason")


def _standing(part: ComponentReport) -> str:
    lines = [f"- {code(part.title)} at {code(place(part.file, part.line))}: {escape(wording.standing(part))}"]
    for outcome, label in wording.NOT_BLOCKING.items():
        if cases := [f"{code(case.id)} ({wording.tally(case)})" for case in part.cases if case.outcome == outcome]:
            lines.append(f"  - {label}: {wording.listed(cases, _MOST_ITEMS)}")
    lines += [f"  - Limitation: {escape(limitation)}" for limitation in part.limitations[:_MOST_ITEMS]]
    return "\n".join(lines)


def _more(number: int, noun: str) -> list[str]:
    return [f"And {wording.count(number, f'more {noun}')}."] if number > 0 else []


def _inventory_blocks(inventory: Inventory) -> Iterator[str]:
    yield f"**{wording.inventory_headline(inventory)}**"
    if not inventory.systems:
        yield wording.NO_SYSTEMS
    for system in inventory.systems:
        yield f"### {code(system.name)}"
        for component in system.components:
            where = code(place(component.file, component.line))
            lines = [f"- {code(component.title)} at {where}: {escape(wording.facts(component))}"]
            yield "\n".join(lines + [f"  - {escape(notice.message)}" for notice in component.limitations[:_MOST_ITEMS]])
    if inventory.warnings:
        yield "### Warnings"
    for warning in inventory.warnings:
        yield f"- {f'{code(place(warning.file, warning.line))}: ' if warning.file else ''}{escape(warning.message)}"
