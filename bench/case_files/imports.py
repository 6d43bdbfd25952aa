"""Reads one `- file:` entry of a library file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from bench.assertions import NOT_IMPORTED
from bench.case_fields import Entry, Unimported, read_expectations
from bench.case_files.documents import is_table, read_document, read_table
from bench.case_files.names import role_of
from bench.case_files.promptfoo import Importer
from bench.case_files.records import read_record
from bench.case_files.source import Source
from bench.case_files.tables import Record
from bench.cases import Expectation
from bench.statements import is_enabled
from bench.yaml_nodes import Node

_PROMPTFOO_KEYS = {"tests", "defaultTest", "scenarios", "assert", "$ref"}
_SKIPPED = "It is skipped, as the library asks, and a case that expects nothing else is not run"


def import_cases(node: Node, source: Source) -> tuple[list[Entry], list[str]]:
    """The cases, and a note for each kind of assertion that could not be imported."""
    fields = node.fields("a case file's entry", ("file", "sheet", "expect", "skip", "enabled"))
    shared, skip = (fields[key].items() if key in fields else [] for key in ("expect", "skip"))
    expect = tuple(each for item in shared for each in read_expectations(item))
    skipped = {item.text("an assertion's type").strip().lower() for item in skip}
    found = []
    for path in source.locate(fields["file"].text("`file`"), fields["file"]):
        if not (entries := list(_read(path, fields.get("sheet"), source))):
            raise node.error(f"{path} holds no cases. Add some, under a header row if it is a table, or remove this.")
        source.charge(len(entries) * sum(item.size for item in shared), path)
        found += entries
    if expect:
        found = [replace(each, case=replace(each.case, expect=each.case.expect + expect)) for each in found]
    if not is_enabled(fields):
        found = [replace(each, enabled=False) for each in found]
    unimported = [each for entry in found if entry.enabled for each in entry.unimported]
    return [each for entry in found for each in _accounted(entry, skipped)], list(_notes(unimported, skipped))


def _read(path: str, sheet: Node | None, source: Source) -> Iterator[Entry]:
    if is_table(path):
        rows = read_table(path, sheet, source)
        if (first := next(rows, None)) is None:
            return
        records: Iterator[Record] = chain([first], rows)
        if any(name.startswith("__") for name, _ in first.cells):
            yield from Importer(source, path).table(records)
            return
    else:
        root = read_document(path, source)
        if any(isinstance(item.value, dict) and item.value.keys() & _PROMPTFOO_KEYS for item in root.items()):
            yield from Importer(source, path).document(root)
            return
        records = (Record(item, list(item.fields("a case").items())) for item in _unwrapped(root).items())
    for record in records:
        if record.cells:
            source.count_case(record.place)
            source.charge(record.place.size, path)
            yield read_record(record)


def _unwrapped(root: Node) -> Node:
    """An export often puts its list under a key, such as `cases` or `data`, beside facts about itself."""
    fields = root.fields("a case") if isinstance(root.value, dict) else {}
    lists = [
        node
        for name, node in fields.items()
        if isinstance(node.value, list) and not role_of(name) and all(isinstance(i.value, dict) for i in node.value)
    ]
    is_case = any(role_of(name) not in (None, "id") for name in fields)
    return fields.get("cases") or (lists[0] if len(lists) == 1 and not is_case else root)


def _accounted(entry: Entry, skipped: set[str]) -> Iterator[Entry]:
    """What could not be imported is a case of its own, which has no result. The rest can still show a regression."""
    case = entry.case
    if case.expect or not entry.unimported:
        yield entry
    elif all(each.kind in skipped for each in entry.unimported):
        yield replace(entry, enabled=False)
    if kinds := sorted({each.kind for each in entry.unimported} - skipped):
        name = f"{case.id} (not imported)" if case.expect else case.id
        yield replace(entry, case=replace(case, id=name, expect=(Expectation(NOT_IMPORTED, kinds),)))


def _notes(unimported: list[Unimported], skipped: set[str]) -> Iterator[str]:
    lines: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    for each in unimported:
        lines[each.file, each.kind, each.reason].add(each.line)
    for (file, kind, reason), numbers in lines.items():
        effect = _SKIPPED if kind in skipped else "Its cases have no result until it is rewritten or skipped"
        yield f"Not imported: `{kind}` at {file}:{', '.join(map(str, sorted(numbers)))} ({reason}). {effect}."
