import csv
import io
from datetime import datetime

import pytest
from openpyxl import Workbook, load_workbook

from cadx.app.tables import read_table
from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.reports.spreadsheets import as_csv, as_xlsx

COLUMNS = {"patient id": ("MRN",), "date": (), "note": ()}
CLEAN = [{"patient id": "007", "date": "2024-03-14", "note": ""}]
FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", " =1", "a;=1"]


def cells(path):
    return [row.cells for row in read_table(path, COLUMNS, required=["patient id", "date"])]


@pytest.mark.parametrize(
    "text",
    [
        "patient id,date\n007,2024-03-14",
        "\ufeffPATIENT_ID;Date (ISO);\r\n 007 ; 2024-03-14;\r\n;;\r\n",
        "sep=;\nLab results, March, all, wards\n\nDate;Ward;mrn\n2024-03-14;A, B, C;007\nDate;Ward;mrn\n",
        'Patient-ID\tdate\r="007"\t"2024-03-14"\r',
        '|mrn|date\n|007|"2024-03-14"\n',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    assert cells(path) == CLEAN


def test_xlsx_with_a_cover_sheet_real_dates_and_a_padded_number(tmp_path):
    book = Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet("March")
    for row in (["Results"], [], [None, "MRN", "Date"], [], [None, 7, datetime(2024, 3, 14, 9, 30)]):
        sheet.append(row)
    sheet["B5"].number_format = "000"
    book.save(path := tmp_path / "a.xlsx")
    assert cells(path) == CLEAN
    assert read_table(path, {"mrn": ()})[0].label == "March row 5"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"mrn,day\n1,2", 'called "date"'),
        (b"mrn,date,date\n1,2,3", "2 columns"),
        (b"mrn,date\n1,March 3,2024", "row 2, has more cells"),
        (b'mrn,date\n1,"2\n3,4', "never closed"),
        ("mrn,date\né,2".encode("utf-16"), "UTF-8"),
        (b"PK\3\4 cut short", "not a readable xlsx"),
        (b"mrn,date\n" + b"1,2\n" * 6, "over 5 rows"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(limits, "TABLE_ROWS", 5)
    (path := tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(BadInputError, match=cause):
        cells(path)


def test_no_cell_becomes_a_formula():
    (written,) = csv.reader(io.StringIO(as_csv([[*FORMULAS, -3, "007"]]).decode("utf-8-sig"), newline=""))
    assert written == ["'=1+1", "'+1", "'-1+2", "'@SUM(A1)", "'\t'=1", "' =1", "a;'=1", "-3", "007"]
    (row,) = load_workbook(io.BytesIO(as_xlsx({"a/b": [[*FORMULAS, "007", "bell\a", -3]]}))).active.rows
    assert [cell.value for cell in row] == [*FORMULAS, "007", "bell ", -3]
    assert [cell.data_type for cell in row] == ["s"] * 9 + ["n"]
