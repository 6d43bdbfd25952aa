"""Opens a case file by its ending."""

import posixpath
from collections.abc import Iterable, Iterator

from bench.case_files import tables
from bench.case_files.json_nodes import read_json
from bench.case_files.source import CELL_BYTES, Source
from bench.yaml_nodes import Node, read_yaml
from scanner.errors import InputError

_TEXT_TABLES = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm")
_JSON = (".json", ".jsonl", ".ndjson")
_YAML = (".yaml", ".yml")
_MAX_YAML_BYTES = 2_000_000


def ending(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def is_table(path: str) -> bool:
    return ending(path) in (*_TEXT_TABLES, *_WORKBOOKS)


def is_document(path: str) -> bool:
    return ending(path) in (*_JSON, *_YAML)


def read_table(path: str, sheet: Node | None, source: Source) -> Iterator[tables.Record]:
    rows: Iterable[tables.Row]
    if ending(path) in _TEXT_TABLES:
        if source.read(path).startswith(b"PK\x03\x04"):
            raise InputError(f"{path} is a workbook or an archive, not text. Rename it to .xlsx, or save it as CSV.")
        rows = tables.csv_rows(path, source.text(path))
    else:
        from bench.case_files.workbook import sheet_rows  # openpyxl takes long to load

        rows = sheet_rows(path, sheet, source)
    for record in tables.records(path, rows):
        source.charge(sum(CELL_BYTES + len(name) for name, _ in record.cells), path)
        yield record


def read_document(path: str, source: Source) -> Node:
    """The lines of a JSONL file come as a list."""
    if ending(path) in _YAML:
        if len(content := source.read(path)) > _MAX_YAML_BYTES:
            raise InputError(f"{path} is larger than {_MAX_YAML_BYTES // 10**6} MB of YAML. Split it, or use JSONL.")
        source.charge(len(content), path)
        return read_yaml(path, content)
    if ending(path) not in _JSON:
        raise InputError(f"{path}: cases are not read from this kind of file. Save it as CSV, XLSX, JSON or JSONL.")
    values = read_json(path, source.text(path))
    return values[0] if len(values) == 1 else Node(values, path, 1, size=sum(value.size for value in values))


def structured(cell: Node) -> Node:
    """A cell that holds JSON, as that JSON."""
    if not (isinstance(cell.value, str) and cell.value.startswith(("[", "{"))):
        return cell
    first, *rest = read_json(cell.file, cell.value.replace("\n", " "), cell.line)
    if rest:
        raise cell.error("this cell holds more than one JSON value. Put them in one list.")
    return first
