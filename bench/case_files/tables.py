"""From the rows of a CSV file or a sheet to records: finds the delimiter and the header, and names each cell."""

import contextlib
import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from bench.case_files.names import REPEATABLE, role_of, squashed
from bench.yaml_nodes import Node
from scanner.errors import InputError

_HEADER_WITHIN = 20  # rows that are not empty
_MAX_COLUMNS = 200


class Row(NamedTuple):
    number: int  # as a spreadsheet counts, so a cell of several lines is still one row
    cells: list[str]


class Record(NamedTuple):
    """One case's worth of named values. A name may repeat."""

    place: Node
    cells: list[tuple[str, Node]]


def csv_rows(file: str, text: str) -> Iterator[Row]:
    def evidence(delimiter: str) -> tuple[int, bool, int]:
        top: list[Row] = []
        with contextlib.suppress(InputError):  # if this is the delimiter, reading with it will say so again
            for row in islice(_split(file, text, delimiter), _HEADER_WITHIN):
                top.append(row)
        if not top:
            return 0, False, 0
        header, *below = top[_header_index(top) :]
        even = len(header.cells) > 1 and all(len(row.cells) == len(header.cells) for row in below)
        return _known(header), even, _width(header) * even

    return _split(file, text, max(",;\t|", key=evidence))


def has_header(rows: list[Row]) -> bool:
    return any(map(_known, rows[:_HEADER_WITHIN]))


def records(file: str, rows: Iterable[Row]) -> Iterator[Record]:
    rows = iter(rows)
    if not (top := list(islice(rows, _HEADER_WITHIN))):
        return
    header, *below = top[_header_index(top) :]
    names = _names(file, header)
    for row in chain(below, rows):
        if row.cells[: len(names)] == header.cells[: len(names)]:
            continue  # two exports were pasted together
        place = Node("", file, row.number)
        cells = [*row.cells, *[""] * (len(names) - len(row.cells))]
        if not names[0] and cells[0].isdecimal():
            cells[0] = ""  # the row numbers that pandas and R write
        strays = [index for index, cell in enumerate(cells) if cell and (index >= len(names) or not names[index])]
        if strays:
            raise place.error(
                f"column {strays[0] + 1} has a value and no header in row {header.number}. Name the column or, if a "
                "cell holds the delimiter, put it in double quotes."
            )
        named = zip(names, cells, strict=False)
        yield Record(place, [(name, Node(cell, file, row.number, plain=True)) for name, cell in named if name])


def _split(file: str, text: str, delimiter: str) -> Iterator[Row]:
    number = 0
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(number, stripped)
    except csv.Error as error:
        raise InputError(
            f"{file}:{number + 1}: this row cannot be read ({error}). Close each quote directly before the delimiter, "
            f"double the quotes inside a cell, and keep a cell under {csv.field_size_limit():,} characters."
        ) from None


def _known(row: Row) -> int:
    names = (cell for cell in row.cells[:_MAX_COLUMNS] if len(cell) < 40)
    return sum(bool(role_of(name)) or name.lower().startswith("__expected") for name in names)


def _width(row: Row) -> int:
    return sum(map(bool, row.cells))


def _header_index(top: list[Row]) -> int:
    """The row with the most names that we know. A table of variables alone starts at its first full row."""
    best = max(range(len(top)), key=lambda index: _known(top[index]))
    known, width = _known(top[best]), _width(top[best])
    if known > 1 or known == width or (known and all(_width(row) < width for row in top[:best])):
        return best
    return next((index for index, row in enumerate(top) if _width(row) > 1), 0)


def _names(file: str, header: Row) -> list[str]:
    place = Node("", file, header.number)
    names = header.cells[: max(index for index, name in enumerate(header.cells) if name) + 1]
    if len(names) > _MAX_COLUMNS:
        raise place.error(f"there are more than {_MAX_COLUMNS} columns. Remove some.")
    seen = set()
    for name in filter(None, names):
        role = role_of(name)
        key = role or squashed(name)
        if key in seen and role not in REPEATABLE and not name.lower().startswith("__expected"):
            raise place.error(f"there are two columns for {name[:80]!r}. Remove or rename one.")
        seen.add(key)
    return names
