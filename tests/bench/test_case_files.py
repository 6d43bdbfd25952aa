import io
import json
import struct
import zipfile
from datetime import date, datetime, time

import pytest
from openpyxl import Workbook

from bench.case_files.binding import Places, bound
from bench.case_files.display import displayed
from bench.cases import Case, Expectation, Turn
from scanner.errors import InputError
from tests.libraries import imported

ROWS = [
    ["id", "input", "customer", "contains"],
    ["010", "no", "Zoë", "2024-01-02"],
    ["two", 'Hi, is "this"; late?\nBye', "1.10", "refused"],
]
EXPECTED = (
    Case("010", "no", {"customer": "Zoë"}, (Expectation("contains", "2024-01-02"),)),
    Case("two", 'Hi, is "this"; late?\nBye', {"customer": "1.10"}, (Expectation("contains", "refused"),)),
)
OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def table(delimiter=",", rows=ROWS):
    return "".join(delimiter.join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)


def workbook(rows=ROWS, edit=lambda sheet: None):
    book, saved = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(saved)
    return saved.getvalue()


@pytest.fixture
def cases(tmp_path):
    def read(name, content, entry=""):
        file = imported(tmp_path, name, {name: content}, entry)
        return tuple(bound(case, Places(["customer"], True, {})) for case in file.cases)

    return read


SAVED = {
    "clean.csv": table(),
    "bom.csv": table().encode("utf-8-sig"),
    "unicode-text.tsv": table("\t").encode("utf-16"),
    "semicolons.csv": table(";"),
    "sep-line.csv": "sep=;\n" + table(";"),
    "tabs.csv": table("\t"),
    "spaced.csv": table(", "),
    "crlf.csv": table().replace("\n", "\r\n"),
    "cr.CSV": table().replace("\n", "\r"),
    "headers.csv": table(rows=[[" ID", "Input ", "CUSTOMER", "Contains 1"], *ROWS[1:]]),
    "empty-rows.csv": table(rows=[[], ROWS[0], ["", "", "", ""], ROWS[1], [], ROWS[2], [" "]]),
    "title.csv": "Refund cases, by Ada, March, final, v2\nInput\n\n" + table(";"),
    "margins.csv": table(rows=[["", *row, ""] for row in ROWS]),
    "pandas.csv": table(rows=[[str(number or ""), *row] for number, row in enumerate(ROWS)]),
    "pasted.csv": table(rows=[*ROWS[:2], ROWS[0], ROWS[2]]),
    "clean.json": json.dumps(OBJECTS, indent="\t"),
    "number.json": json.dumps(OBJECTS).replace('"1.10"', "1.10").encode("utf-8-sig"),
    "wrapped.json": json.dumps({"version": 1, "data": [each | {"equals": None} for each in OBJECTS]}),
    "clean.jsonl": "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "clean.xlsx": workbook(),
    "title.xlsx": workbook([["Refund cases"], [], *ROWS], lambda sheet: sheet.merge_cells("A1:D1")),
    "cover.xlsx": workbook(edit=lambda sheet: sheet.parent.create_sheet("About", 0).append(["Our cases", "#REF!"])),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_give_the_same_cases(cases, name):
    assert cases(name, SAVED[name]) == EXPECTED


def test_every_part_of_a_case_has_a_column_and_a_json_key(cases):
    turns, results = [{"user": "Hi"}, {"assistant": "Hello"}], {"find": {"late": True}}
    header = ["ID", "Input", "vars.customer", "Turns", "Tool results", "Contains any", "Expected", "Criteria"]
    row = ["x", "Well?", "Ada", json.dumps(turns), json.dumps(results), "a, b", "not_contains: c", "Is kind."]
    nested = {"id": "x", "input": "Well?", "vars": {"customer": "Ada"}, "turns": turns, "tool_results": results}
    nested |= {"expect": [{"contains_any": ["a", "b"]}, {"not_contains": "c"}], "criteria": ["Is kind."]}
    expect = Expectation("contains_any", ["a", "b"]), Expectation("not_contains", "c"), Expectation("judge", "Is kind.")
    history = Turn("user", "Hi"), Turn("assistant", "Hello")
    case = Case("x", "Well?", {"customer": "Ada"}, expect, turns=history, tool_results={"find": '{"late": true}'})
    assert cases("a.csv", table(rows=[header, row])) == cases("a.json", json.dumps([nested])) == (case,)


def test_an_expected_column_holds_an_answer_or_an_assertion(cases):
    found = cases("a.csv", "input,Expected output\na,cost\nb,Note: x\nc,not-icontains: x\nd,is-json\n")
    expected = [("equals", "cost"), ("equals", "Note: x"), ("not_icontains", "x"), ("is_json", True)]
    assert [case.expect for case in found] == [(Expectation(*each),) for each in expected]


def test_rows_can_be_disabled_and_given_shared_expectations(cases):
    found = cases("a.csv", "id,input,enabled\na,x,\nb,y,FALSE\nc,z,1\n", "expect: [equals: ok]")
    assert [(case.id, case.expect) for case in found] == [(name, (Expectation("equals", "ok"),)) for name in "ac"]


def test_ids_outlast_inserted_rows_moved_columns_and_edited_expectations(cases):
    before = cases("a.csv", "#,input,equals,Notes\n1,Where is it?,a,\n2,Where is it!,b,Old\n")
    after = cases("b.csv", "#,equals,input\n1,c,New\n2,d,Where is it!\n3,a,Where is it?\n")
    assert [case.id for case in before] == [after[2].id, after[1].id]
    assert len({case.id for case in after}) == 3


def test_a_lone_spare_column_is_the_input_and_an_empty_cell_takes_the_shared_value():
    case = Case("x", None, {"Order ID": "1", "question": "Hi", "tone": ""}, ())
    found = bound(case, Places(["order_id", "tone"], True, {"tone": "warm"}))
    assert (found.input, found.vars) == ("Hi", {"order_id": "1"})


def test_cells_are_read_as_displayed_and_a_merged_cell_belongs_to_each_row(cases):
    def edit(sheet):
        sheet["A2"].number_format, sheet["B2"].number_format = "000", "d mmm yyyy"
        sheet.merge_cells("C2:C3")

    found = cases("a.xlsx", workbook([["id", "input", "equals"], [10, date(2024, 1, 2), "no"], [7, True]], edit))
    assert [(c.id, c.input, c.expect[0].value) for c in found] == [("010", "2 Jan 2024", "no"), ("7", "TRUE", "no")]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (123456789012, "General", "123456789012"),
        (2.675, "0.00", "2.68"),
        (1234567.5, "#,##0.00", "1,234,567.50"),
        (-5, '"$"#,##0_);[Red]("$"#,##0)', "($5)"),
        (-5, "0.0 [$€-407]", "-5.0 €"),
        (0.125, "0.0%", "12.5%"),
        (datetime(2024, 1, 2), "dd/mm/yyyy", "02/01/2024"),
        (datetime(2024, 1, 2), "mm-dd-yy", "2024-01-02"),
        (datetime(2024, 1, 2, 15, 4), r"[$-409]m/d/yy\ h:mm AM/PM;@", "1/2/24 3:04 PM"),
        (time(0, 4, 5), "mm:ss", "04:05"),
    ],
)
def test_number_formats(value, code, text):
    assert displayed(value, code) == text


@pytest.mark.parametrize(
    ("value", "code"),
    [(1.5, "# ?/?"), (1.5, "0.00E+00"), (5000, "0,"), (5, "[>3]0;0.0"), (10**16, "General")]
    + [(date(2024, 1, 2), code) for code in ("[$-407]d mmmm", "[$-F800]dddd")],
)
def test_a_format_that_is_not_read_is_refused_and_not_guessed(value, code):
    with pytest.raises(ValueError):
        displayed(value, code)


def bomb(*, understated):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", b" " * 21_000_000)
    size = struct.pack("<I", 21_000_000)
    return saved.getvalue().replace(size, struct.pack("<I", 100) if understated else size)


def two_sheets(sheet):
    sheet.parent.copy_worksheet(sheet).title = "More"


def wide(sheet):
    for row in range(2, 200):
        sheet.cell(row, 16_000).number_format = "0"


WRONG = {
    "legacy.csv": (table().encode("cp1252"), "legacy.csv:2: this is not UTF-8"),
    "comma.csv": ("input,equals\n\nHi, you,ok\n", "comma.csv:3: column 3 has a value and no header"),
    "quote.csv": ('input,equals\na,b\n"c,d\ne,f\n', "quote.csv:3: this row cannot be read"),
    "twice.csv": ("input,Input,equals\na,b,c\n", "twice.csv:1: there are two columns"),
    "blank.csv": ("id,input,equals\na,,c\n", "blank.csv:2: this row has no `input`"),
    "total.csv": ("id,input,amount\na,b,1\nTotal,,1\n", "total.csv:3: this row has no `input`"),
    "unnamed.csv": (",input,equals\nx,a,b\n", "unnamed.csv:2: column 1 has a value and no header"),
    "regex.csv": ("input,regex\na,(\n", "regex.csv:2: .* RE2"),
    "header.csv": ("input,equals\n", "a.yaml:3: .*header.csv holds no cases"),
    "renamed.csv": (workbook(), "renamed.csv is a workbook"),
    "large.csv": ("x" * 5_000_001, "larger than 5 MB"),
    "many.csv": ("input\n" + "x\n" * 10_001, "many.csv:10002: .* more than 10,000 cases"),
    "lfs.xlsx": ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "old.xls": (b"\xd0\xcf", "Save it as CSV, XLSX"),
    "text.xlsx": (table(), "not a workbook"),
    "bomb.xlsx": (bomb(understated=False), "unpacks to more than 10 MB"),
    "liar.xlsx": (bomb(understated=True), "not a workbook"),
    "wide.xlsx": (workbook(edit=wide), "more than 40 MB"),
    "sheets.xlsx": (workbook(edit=two_sheets), "several sheets: Sheet, More"),
    "formula.xlsx": (workbook([["input"], ["=1+1"]]), "formula.xlsx:2: the cell A2 .* never calculated"),
    "error.xlsx": (workbook([["input"], ["#REF!"]]), "error.xlsx:2: the cell A2 shows the error"),
    "comma.jsonl": ('{"input": "a"}\n{"input": "b",}\n', "comma.jsonl:2: this is not valid JSON"),
    "twice.json": ('[\n{"input": "a", "input": "b"}]', "twice.json:2: .* twice"),
    "half.json": ('[{"input": "\\ud83d"}]', "half.json:1: .* half of a character"),
    "numbers.json": (str([0] * 500_001), "more than 500,000 values"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_fault_is_named_with_its_file_and_row(cases, name):
    with pytest.raises(InputError, match=WRONG[name][1]):
        cases(name, WRONG[name][0])


def test_a_sheet_can_be_named(cases):
    assert cases("a.xlsx", workbook(edit=two_sheets), "sheet: more") == EXPECTED


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("../../outside.csv", "outside the project"),
        ("/outside.csv", "not in the repository"),
        ("link.csv", "there is no file .pullbench/link.csv"),
        ("real.csv", r"Did you mean \.\./data/real.csv"),
    ],
)
def test_only_files_in_the_tree_are_read(tmp_path, name, error):
    (tmp_path / "outside.csv").write_text(table())
    (tmp_path / "project/.pullbench").mkdir(parents=True)
    (tmp_path / "project/.pullbench/link.csv").symlink_to(tmp_path / "outside.csv")
    with pytest.raises(InputError, match=f"a.yaml:3: .*{error}"):
        imported(tmp_path / "project", name, {"../data/real.csv": table()})
