import csv
import json
from datetime import date

import pypdfium2
import pytest
from openpyxl import load_workbook

from cadx.app.admin import accounts
from cadx.app.clinic import follow_ups, missing, pathology, statistics
from cadx.app.demo.history import simulate_year
from cadx.app.studies import patients
from cadx.domain.access import Role
from cadx.domain.clinic.figures import Figure, Selection, Statistics, Table
from cadx.domain.clinic.follow_up import Kind
from cadx.domain.clinic.readers import Readers
from cadx.domain.clinic.verdicts import Verdict
from cadx.domain.errors import BadInputError, RefusedError
from cadx.domain.progress import Progress
from cadx.reports import charts
from cadx.reports.statistics_files import as_pdf
from support.clinic import Clinic

ODD_READER = r"=1+$\nonsense{$ <b>Иванова"
PASSWORD = "a long test password"


@pytest.fixture
def study(session):
    clinic = Clinic(session)
    study = clinic.exam("SECRET7", "2024-01-10", "4C", reader=ODD_READER, ai="4/5")
    clinic.result(study, "2024-01-20", "benign")
    return study


def test_an_empty_workspace_has_figures_and_no_rates(cadx):
    found = json.loads(cadx("stats", "--json").out)
    assert found["exams"] == 0
    assert found["tables"]["screening_rates"]["rows"][0]["PPV1"]["value"] is None
    assert json.loads(cadx("missing", "--json").out)["missing"] == []


def test_the_command(cadx, study):
    first = cadx("stats", "--json")
    assert first.out == cadx("stats", "--json").out and "SECRET7" not in first.out
    rate = json.loads(first.out)["tables"]["diagnostic_rates"]["rows"][0]["PPV3"]
    assert rate == {"numerator": 0, "denominator": 1, "per": 100, "value": 0, "low": 0, "high": 79.35}
    assert "0.0% (0/1; 0.0–79.3)" in cadx("stats").out
    assert "SECRET7" in cadx("stats", "--cases", "categories", "4C", "Total").out
    assert cadx("stats", "--cases", "categories", "9", "Total").code == 2
    assert "ends before" in cadx("stats", "--from", "2025-01-01", "--to", "2024-01-01").err
    assert "No reader is called" in cadx("stats", "--reader", "Nobody").err


def test_a_saved_run_keeps_its_figures_and_no_case(cadx, session, study):
    follow_ups.add_note(session, follow_ups.list_follow_ups(session)[0].follow_up.id, "Rang.")
    before = cadx("stats", "--json", "--save", "Annual").out
    patients.erase_patient(session, study)
    assert pathology.list_results(session) == []
    (saved,) = json.loads(cadx("runs", "list", "--json").out)
    assert cadx("stats", "--json", "--run", saved["id"]).out == before != cadx("stats", "--json").out
    with pytest.raises(BadInputError, match="not cases"):
        statistics.cases(session, statistics.open_run(session, saved["id"]).table("volume").rows[0][1][0])
    assert [cadx("runs", "delete", saved["id"]).code for _ in range(2)] == [0, 1]


def test_exports_keep_text_as_text(cadx, session, study, tmp_path):
    assert [cadx("stats", "--out", tmp_path / name).code for name in ("a.xlsx", "a.csv", "a.doc")] == [0, 0, 1]
    book = load_workbook(tmp_path / "a.xlsx")
    assert not [cell for sheet in book for row in sheet.rows for cell in row if cell.data_type == "f"]
    header, _, reader = book["diagnostic_rates"].values
    assert reader[0] == ODD_READER and reader[header.index("PPV3 denominator")] == 1
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["column"] == "Abnormal reads" and row["value"]]
    assert [(row["row"], row["value"], row["per"]) for row in rows][1] == (f"'{ODD_READER}", "100.0", "100")

    found = statistics.run(session, Selection())
    one_of_each = [found.table(key) for key in ("diagnostic_rates", "cancer_by_category", "volume", "readers")]
    pages = pypdfium2.PdfDocument(as_pdf(Statistics(found.selection, 1, one_of_each), "Test Clinic"))
    text = " ".join(page.get_textpage().get_text_range() for page in pages)
    first = pages[0].get_textpage().get_text_range()
    assert f"As of {date.today()}" in first and "100.0% (1/1; 20.7–100.0)" in first and "Иванова" not in first
    assert "100.0% (1/1)" in text and "<b>Иванова" in text and "SECRET7" not in text


def test_a_researcher_sees_figures_and_never_cases(session, study, tmp_path):
    theirs = statistics.save_run(session, statistics.run(session, Selection()), "Not the researcher's")
    accounts.add_account(session, "admin", "Test Admin", Role.ADMIN, PASSWORD)
    accounts.add_account(session, "res", "Test Researcher", Role.RESEARCHER, PASSWORD)
    session.log_in("res", PASSWORD)
    found = statistics.run(session, Selection())
    figures = [cell for table in found.tables for _, cells in table.rows for cell in cells if isinstance(cell, Figure)]
    assert any(figure.count for figure in figures) and not any(figure.cases for figure in figures)
    for refused in (
        lambda: statistics.cases(session, Figure(1, cases=[[study]])),
        lambda: statistics.delete_run(session, theirs),
        lambda: missing.check(session),
        lambda: follow_ups.list_follow_ups(session),
        lambda: follow_ups.add_note(session, "x", "x"),
        lambda: pathology.list_results(session),
        lambda: pathology.subject(session, study, ""),
        lambda: pathology.study_of(session, "SECRET7"),
        lambda: pathology.enter(session, study, "", date(2024, 2, 1), "benign"),
        lambda: pathology.remove(session, 1),
    ):
        with pytest.raises(RefusedError):
            refused()


def test_the_simulated_history_fills_every_list_once(session):
    for _ in range(2):
        simulate_year(session, date.today(), Progress())
    found = statistics.run(session, Selection())
    assert 300 < found.exams == found.demonstration < 500
    assert {label.split(" · ")[0] for label, _ in found.table("ai_pathology").rows} == {"simulated"}
    assert {entry.follow_up.kind for entry in follow_ups.list_follow_ups(session)} >= {
        Kind.BIOPSY,
        Kind.DISCORDANT,
        Kind.INCOMPLETE,
        Kind.RECHECK,
    }
    kinds = missing.check(session).by_kind
    assert all(kinds[kind] for kind in ("no report", "partial study", "old draft", "missing field"))
    for key in ("volume", "categories", "age", "turnaround"):
        assert sum(cells[0].count for _, cells in found.table(key).rows) == found.exams


def test_a_lesion_is_in_one_row_of_places(session):
    Clinic(session).exam("a", "2024-01-10", "3")
    (table,) = (one for one in statistics.run(session, Selection()).tables if one.key == "place")
    assert [label for label, cells in table.rows if cells[0].count] == ["upper outer"]


def test_a_legend_of_every_outcome_fits_the_page():
    outcomes = [verdict.capitalize() for verdict in Verdict if verdict is not Verdict.LEFT_OUT]
    rows = [("All readers", [Figure(1) for _ in outcomes])]
    table = Table(key="k", section="s", title="t", columns=["Reader", *outcomes], rows=rows, chart="bars")
    pixels = charts.draw(table, 820, 110, charts.Look()).pixels
    # The first series is blue, in its bar and in the legend above that.
    assert (pixels[:30] == (0x4C, 0x9B, 0xE8)).all(axis=2).any()


def test_a_readers_name_is_one_however_a_table_spells_it():
    readers = Readers([("", "Dr A"), ("", "dr. a"), ("", "DR B"), ("b", "Dr B")], {"b": "Dr B"})
    assert (readers.labels, readers.called("dr. a")) == (["Dr A", "Dr B"], "Dr A")
