"""Workbooks give the rows of the same table in CSV, and oversized ones are refused."""

import zipfile

import openpyxl
import pytest
import xlwt

from truecurve.dataset import Column
from truecurve.errors import TableError
from truecurve.table import TableOptions, read_header, read_table


def write_xlsx(path, sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def write_xls(path, sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                sheet.write(r, c, cell)
    book.save(path)


def write_ods(path, sheets, repeat=""):
    def cell(value):
        if isinstance(value, int | float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        text = f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return "<table:table-cell/>" if value is None else text

    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row {repeat}>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        + "</table:table>"
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{tables}</office:spreadsheet>")


@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_ods])
def test_the_sheet_with_the_columns_is_read(tmp_path, write):
    rows = [
        [None],
        [None, "Bench 4"],
        [None, "u (V)", "v", "unit"],
        [None, 1.234, "2,5", 7],
        [None, 0.1, 3, 8],
    ]
    write(tmp_path / "book", {"Notes": [["read me"]], "Data": rows})
    table = read_table(tmp_path / "book", ["u", "v"], ["unit"])
    assert table.columns == (Column("u", "V"), Column("v"))
    assert table.values.tolist() == [[1.234, 2.5], [0.1, 3]]
    assert (table.texts, table.lines.tolist()) == ({"unit": ("7", "8")}, [4, 5])
    assert read_table(tmp_path / "book", ["#2"]).values.tolist() == [[1.234], [0.1]]


def test_sheets_with_the_same_columns_need_a_choice(tmp_path):
    path = tmp_path / "book.xlsx"
    write_xlsx(path, {"A": [["u"], ["#DIV/0!"]], "B": [["# gain = 2"], ["u"], [1.234], ["1.000"], ["2,5"]]})
    with pytest.raises(TableError, match=r"'A', 'B'.*--sheet"):
        read_table(path, ["u"])
    with pytest.raises(TableError, match="no sheet 'C'"):
        read_table(path, ["u"], options=TableOptions(sheet="C"))
    with pytest.raises(TableError, match="Line 2, column 'u': '#DIV/0!'"):
        read_table(path, ["u"], options=TableOptions(sheet="A"))
    options = TableOptions(sheet="b", decimal=",")
    assert read_table(path, ["u"], options=options).values.tolist() == [[1.234], [1000], [2.5]]
    assert read_header(path, options) == ("gain = 2",)


def test_a_truncated_workbook_is_refused(tmp_path):
    path = tmp_path / "book.xlsx"
    write_xlsx(path, {"A": [["u"], [1]]})
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(TableError, match="damaged"):
        read_table(path, ["u"])


def test_workbooks_that_expand_hugely_are_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "u", 1
    book.save(tmp_path / "corners.xlsx")
    write_ods(tmp_path / "repeats.ods", {"A": [[1] * 60]}, 'table:number-rows-repeated="1000000"')
    write_ods(tmp_path / "vast.ods", {"A": [[1] * 600]}, 'table:number-rows-repeated="1000000"')
    for name in ("corners.xlsx", "repeats.ods", "vast.ods"):
        with pytest.raises(TableError, match="limits"):
            read_table(tmp_path / name, ["u"])
