"""The rows of an XLSX sheet, as its cells display them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from bench.case_files.display import displayed
from bench.case_files.source import CELL_BYTES, Source
from bench.case_files.tables import Row, has_header
from bench.yaml_nodes import Node
from scanner.errors import InputError

_MAX_XML_BYTES = 10_000_000
_MAX_PARTS = 1000
_TOP = 50  # the rows and columns in which a sheet is searched for a header


def sheet_rows(path: str, sheet: Node | None, source: Source) -> list[Row]:
    source.charge(len(content := source.read(path)), path)
    try:
        with warnings.catch_warnings(action="ignore"):  # of features that saving would lose, and nothing is saved
            packed = _repacked(path, content, source)
            # One reading gives the values that were last calculated, and the other shows which cells are formulas.
            values, formulas = (load_workbook(io.BytesIO(packed), True, data_only=each) for each in (True, False))
            title = _named(path, values, sheet) if sheet else _only_table(path, values, source)
            return list(_rows(path, values[title], formulas[title], source))
    except InputError:
        raise
    except Exception:  # a damaged workbook makes openpyxl raise nearly anything
        raise InputError(
            f"{path} is not a workbook that can be read. Save it as .xlsx, with no password, or as CSV."
        ) from None


def _repacked(path: str, content: bytes, source: Source) -> bytes:
    """An archive can understate its sizes, so openpyxl gets a copy that holds no more than was stated."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(copy, "w") as stored:
        parts = [part for part in archive.infolist() if not part.filename.startswith("xl/media/")]
        size = sum(part.file_size for part in parts)
        if size > _MAX_XML_BYTES or len(parts) > _MAX_PARTS:
            raise InputError(
                f"{path} unpacks to more than {_MAX_XML_BYTES // 10**6} MB or {_MAX_PARTS:,} parts. Copy the cases "
                "into a new workbook, or save them as CSV."
            )
        source.charge(size, path)
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile(part.filename)
            with archive.open(part) as file:
                stored.writestr(part.filename, file.read(part.file_size))
    return copy.getvalue()


def _only_table(path: str, workbook: Any, source: Source) -> str:
    """Passes over covers, notes and hidden sheets."""
    tops = {}
    for sheet in (each for each in workbook.worksheets if each.sheet_state == "visible"):
        rows = sheet.iter_rows(max_row=_TOP, max_col=_TOP, values_only=True)
        tops[sheet.title] = [Row(0, [str(cell or "").strip() for cell in row]) for row in rows if any(row)]
        source.charge(CELL_BYTES * _TOP * _TOP, path)
    filled = [title for title in tops if has_header(tops[title])] or [title for title in tops if tops[title]]
    if len(filled) > 1:
        names = ", ".join(filled[:10])
        raise InputError(f"{path} could have cases on several sheets: {names}. Name one with `sheet` beside `file`.")
    return str(filled[0] if filled else workbook.worksheets[0].title)


def _named(path: str, workbook: Any, sheet: Node) -> str:
    titles, wanted = [each.title for each in workbook.worksheets], sheet.text("`sheet`").strip()
    if not (found := [title for title in titles if title.strip().casefold() == wanted.casefold()]):
        raise sheet.error(f"{path} has no sheet {wanted[:80]!r}. It has: {', '.join(titles[:20])}.")
    return str(found[0])


def _rows(path: str, values: Any, formulas: Any, source: Source) -> Iterator[Row]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # many writers state them wrongly
    merged, running = _merged_downwards(path, values, source), dict[int, tuple[int, str]]()
    for number, (cells, twins) in enumerate(zip(values.iter_rows(), formulas.iter_rows(), strict=True), 1):
        source.charge(CELL_BYTES * (1 + len(cells)), path)
        texts = [_text(path, cell, twin) for cell, twin in zip(cells, twins, strict=True)]
        if not any(texts):
            continue
        # A cell that is merged over several rows belongs to each of them.
        running = {column: merge for column, merge in running.items() if merge[0] >= number}
        running |= {column: (last, texts[column]) for column, last in merged.get(number, ()) if column < len(texts)}
        for column, (_, text) in running.items():
            texts += [""] * (column + 1 - len(texts))
            texts[column] = text
        source.charge(len(texts) + sum(map(len, texts)), path)
        yield Row(number, texts)


def _merged_downwards(path: str, sheet: Any, source: Source) -> dict[int, list[tuple[int, int]]]:
    """By first row, each merged cell's column index and last row. In read-only mode, openpyxl does not list them."""
    with sheet._get_source() as file:
        source.charge(len(xml := file.read()) // 2, path)
    merged: dict[int, list[tuple[int, int]]] = {}
    for area in re.findall(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"', xml):
        column, first, _, last = (bound or 0 for bound in range_boundaries(area.decode()))
        merged.setdefault(first, []).append((column - 1, last))
    return merged


def _text(path: str, cell: Any, twin: Any) -> str:
    if cell.value is None and twin.data_type == "f" and cell.data_type != "str":
        problem = "is a formula that was never calculated. Open the workbook in a spreadsheet and save it"
    elif cell.value is None:
        return ""
    elif cell.data_type == "e":
        problem = f"shows the error {cell.value}. Mend it"
    elif isinstance(cell.value, str):
        return re.sub(r"\r\n?", "\n", unescape(cell.value)).strip()
    else:
        try:
            return displayed(cell.value, cell.number_format).strip()
        except ValueError:
            problem = f"cannot be read as it is displayed ({cell.number_format[:80]}). Format it as Text and retype it"
    raise InputError(f"{path}:{twin.row}: the cell {twin.coordinate} {problem}.")
