import json
from datetime import date

import pytest

from cadx.app.clinic import follow_ups, missing, past_reports, pathology, statistics
from cadx.app.reporting import drafts
from cadx.domain.clinic import past_cells
from cadx.domain.clinic.figures import Selection
from cadx.domain.clinic.outcomes import Result
from cadx.domain.errors import BadInputError, CadxError
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.domain.study import Patient, StudyFilter
from cadx.storage.records import outcomes, studies
from cadx.storage.records import past_reports as stored
from support.clinic import Clinic

HEADER = "MRN,Patient name,DOB,Exam date,Accession,Side,BI-RADS,Indication,Radiologist,Recommendation,Place,Size (cm)"
ANNA = Patient("0012301", "Test^Anna", "SITE", date(1961, 4, 23))
ROWS = [
    '0012301,"Test, Anna",1961-04-23,2024-03-14,A100,left,4b,diagnostic,Reader A,core biopsy,2:00,1.2',
    '0012301,"Test, Anna",1961-04-23,2024-03-14,,R,BI-RADS 3,diagnostic,Reader A,,UOQ,0.7 x 0.4',
    "0012302,Test^Berta,1970-11-02,2024-05-06,A101,bilateral,1,screening,Reader B,routine follow-up,,",
    "0012303,Carla Test,1955-01-30,2024-12-20,A104,right,3,follow-up,Reader A,,,",
    "0012303,Carla Test,1955-01-30,2024-06-17,A102,right,0,screening,Reader B,,,",
    "0012303,Carla Test,1955-01-30,2024-06-25,A103,right,3,diagnostic,Reader A,,10 o'clock,",
]


@pytest.fixture
def table(tmp_path):
    def write(*rows):
        (path := tmp_path / "past.csv").write_text("\n".join([HEADER, *rows]), encoding="utf-8")
        return path

    return write


def imported(session, path):
    found = past_reports.import_reports(
        session, past_reports.preview(session, path, None, None, Progress()), Progress()
    )
    return [str(report.standing) for report in found]


def due(session):
    return [(str(one.follow_up.kind), str(one.follow_up.due)) for one in follow_ups.list_follow_ups(session)]


def test_a_table_gives_recalls_and_an_audit_once(cadx, session, table):
    path = table(*ROWS)
    anna, berta, *_ = json.loads(cadx("past-reports", "import", path, "--preview", "--json").out)
    assert (anna["rows"], anna["findings"]) == ("row 2, row 3", "left upper outer 4B, right upper outer 3")
    assert [lesion["diameter_mm"] for lesion in anna["lesions"]] == [12, 7]
    assert (berta["examined"], berta["advice"], berta["lesions"]) == (None, "routine screening", [])
    assert stored.people(session.store) == []

    assert [cadx("past-reports", "import", path).err.split()[-1] for _ in range(2)] == ["5.", "0."]
    # Carla's lesion was followed from exam to exam, so only its 12-month recheck is open.
    assert due(session) == [("biopsy", "2024-04-14"), ("recheck", "2024-09-14"), ("recheck", "2025-06-25")]
    found = statistics.run(session, Selection(), date(2026, 1, 1))
    assert found.summary.startswith("0 signed exams and 5 past reports")
    assert [figure.count for figure in found.table("screening_outcomes").rows[0][1]] == [2, 0, 1, 0, 1, 0, 0, 0]
    assert [figure.count for figure in found.table("diagnostic_outcomes").rows[0][1]] == [2, 0, 0, 0, 1, 0, 1, 0]

    study = studies.matching(session.store, StudyFilter(text="A100"))[0]
    assert drafts.report_state(session, study.id).versions == () and not missing.check(session).by_kind["no report"]
    with pytest.raises(CadxError, match="past report"):
        drafts.save_draft(session, study.id, 0, Report(category="1"))


def test_pathology_finds_their_lesions_and_outlives_a_removal(cadx, session, table, tmp_path):
    imported(session, table(*ROWS[:2]))
    imported(session, table(*ROWS[2:]))
    lab = tmp_path / "lab.csv"
    lab.write_text("MRN,Name,DOB,Date,Side,Result,Diagnosis\n0012301,Anna Test,1961-04-23,2024-03-20,left,B5a,DCIS\n")
    assert cadx("pathology", "import", lab).code == 0
    assert statistics.run(session, Selection()).table("diagnostic_rates").cell("All readers", "PPV3").count == 1

    later, first = json.loads(cadx("past-reports", "list", "--json").out)
    assert cadx("past-reports", "remove", later["id"]).code == 0
    assert [person.patient_id for person in stored.people(session.store)] == ["0012301"]
    assert "1 pathology results" in cadx("past-reports", "remove", first["id"]).err
    assert cadx("past-reports", "remove", first["id"]).code == 1
    assert [kind for kind, _ in due(session)] == ["malignant"] and statistics.run(session, Selection()).exams == 0


def test_an_exam_that_is_signed_here_counts_once(session, table):
    clinic = Clinic(session)
    clinic.exam(Patient("0012302", "Test^Berta", "SITE", date(1970, 11, 2)), "2024-05-06", "1", accession="other")
    assert imported(session, table(*ROWS[:3])) == ["new", "signed here"]
    past = studies.matching(session.store, StudyFilter(text="A100"))[0]
    track = outcomes.of_patient(session.store, past.patient_row_id).lesions[0].track
    pathology.enter(session, past.id, track, date(2024, 3, 20), Result.BENIGN)

    arrived = clinic.study(ANNA, "2024-03-14", accession="A100")
    assert statistics.run(session, Selection()).past_reports == 1
    clinic.sign(arrived, "4B")
    found = statistics.run(session, Selection())
    assert (found.exams, found.past_reports, due(session)) == (2, 0, [])
    assert imported(session, table(*ROWS[:3])) == ["signed here"] * 2


def test_rows_that_fail_are_named_and_hold_back_their_exam(cadx, session, table):
    Clinic(session).study(ANNA, "2025-01-01")
    rows = {
        "12301,Anna Test,1961-04-23,2024-01-15,B1,left,2,,,,,": None,
        "0012301,Other^Olga,1961-04-23,2024-02-15,B2,left,3,,,,,": "row 3: The ID 0012301 is that of Test, Anna",
        "12301,Anna Test,,2024-02-16,B3,left,3,,,,,": "row 4: The ID 0012301",
        "2,Test^Dora,,2024-03-15,B4,left,2,,,,,": 'row 5, row 6: In row 6: "4/5" is not a BI-RADS category',
        "2,Test^Dora,,2024-03-15,B4,right,4/5,,,,,": None,
        "3,Test^Eva,,2024-03-15,,left,2,,,,,": "row 7, row 8: In row 8: It has no patient ID",
        ",,,,,right,5,,,,,": None,
        "4,Test^Fay,,03/04/2024,,left,5,,,,,": "row 9: The date",
        "4,Test^Fay,,2024-04-03,,right,2,,,,,": "row 10: It may be one exam with row 9",
        "0,Test^Gia,,2024-03-15,,left,3,,,,,": "row 11: It needs both a name and a real ID",
        "5,Test^Hana,,2099-03-15,,left,3,,,,,": "row 12: The exam date 2099-03-15 is in the future",
    }
    done = cadx("past-reports", "import", table(*rows), "--indication", "screening")
    assert done.code == 1 and [why for why in rows.values() if why and why not in done.err] == []
    assert (
        stored.people(session.store) == [ANNA] and statistics.run(session, Selection(indication="screening")).exams == 1
    )
    changed = cadx("past-reports", "import", table("0012301,Anna Test,1961-04-23,2024-01-15,B1,left,5,,,,,"))
    assert changed.code == 1 and "imported before with other values" in changed.err


@pytest.mark.parametrize(
    ("read", "understood", "refused"),
    [
        (
            past_cells.read_category,
            {"4 b": "4B", "BIRADS IVc": "4C", "3.0": "3", "Category 3 - probably benign": "3", "BR2": "2"},
            ["3-4", "2 or 3", "5a", "7", "3.5", "2 suspicious", "3 benign"],
        ),
        (
            past_cells.read_management,
            {"Short-interval follow-up": "short-interval follow-up", "routine recall": "routine screening", "-": None},
            ["no biopsy", "biopsy or follow-up", "see note"],
        ),
        (
            lambda cell: past_cells.read_place(cell, "right"),
            {"2": "upper inner", "09:00:00": "outer", "10h": "upper outer", "Axillary tail": "axillary tail"},
            ["14:00", "2 cm from the nipple"],
        ),
        (lambda cell: past_cells.read_size(cell, "Size"), {"12,5": 12.5, "8x14 mm": 14, "1.2cm": 12}, ["-3", "1,234"]),
    ],
)
def test_a_cell_is_understood_or_refused(read, understood, refused):
    assert {cell: read(cell) for cell in understood} == understood
    for cell in refused:
        with pytest.raises(BadInputError):
            read(cell)
