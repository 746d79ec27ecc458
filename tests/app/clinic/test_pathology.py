import json
from datetime import date

import pytest

from cadx.app.clinic import follow_ups, pathology
from cadx.domain.clinic.lab_words import DateOrder, read_date, read_result
from cadx.domain.errors import BadInputError, NotFoundError
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from support.clinic import Clinic, a_lesion

DAY = "2024-01-10"


@pytest.fixture
def clinic(session):
    return Clinic(session)


@pytest.fixture
def preview(session, tmp_path):
    def run(*lines, header="Patient ID,Date,Result,Side"):
        (path := tmp_path / "lab.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
        return pathology.preview(session, path, None, Progress())

    return run


def fits(matches):
    return [match.fit for match in matches]


@pytest.mark.parametrize(
    "words",
    ["no evidence of malignancy", "not benign", "benign?", "DCIS (-)", "non-invasive", "malignant", "B5", "B1", ""],
)
def test_free_text_is_never_a_result(words):
    with pytest.raises(BadInputError):
        read_result(words)
    with pytest.raises(BadInputError):
        read_result("", words)


def test_known_terms_are_results_unless_they_disagree():
    assert [read_result(w) for w in ("BENIGN.", "High-risk", "Invasive ductal carcinoma")] == [
        "benign",
        "high risk",
        "invasive",
    ]
    assert read_result("benign", "No evidence of malignancy") == "benign"
    with pytest.raises(BadInputError, match="disagree"):
        read_result("benign", "DCIS")


@pytest.mark.parametrize(
    "text",
    ["2024-03-14", "20240314", "14.03.2024", "3/14/2024 9:05 AM", "14-Mar-2024", "March 14th, 2024", "2024年3月14日"],
)
def test_dates_with_one_meaning(text):
    assert read_date(text) == date(2024, 3, 14)


def test_dates_with_two_meanings_are_not_guessed():
    for text in ("03/04/2024", "03.04.2024", "14/03/24", "45365", "31/02/2024", "Mar 2024", "9" * 5000):
        with pytest.raises(BadInputError):
            read_date(text)
    assert [read_date("03/04/2024", order).month for order in DateOrder] == [4, 3]
    with pytest.raises(BadInputError):
        read_date("03/14/2024", DateOrder.DAY_FIRST)


def test_whose_result(clinic, preview):
    anna = Patient("007", "Testerová^Anna", "A", date(1970, 5, 17))
    for patient in (anna, Patient("007", "Probe^Anna", "B"), Patient("0042", "C"), Patient("", "No^Id"), "9", "09"):
        clinic.exam(patient, DAY, "4B")
    rows = {
        "007,,": "ambiguous",
        "007,Anna Testerova,": "matched",
        "007,Anna Married,17.05.1970": "already entered",
        "007,Anna Other,": "unmatched",
        "007,Anna Testerova,1971-05-17": "unmatched",
        "42,,": "ambiguous",
        "0042,,": "matched",
        "9,,": "ambiguous",
        "09,,": "matched",
        ",No Id,": "unmatched",
        "404,,": "unmatched",
    }
    found = preview(*(f"{row},2024-01-20,benign,L" for row in rows), header="MRN,Name,DOB,Date,Result,Side")
    assert fits(found) == list(rows.values())
    assert found[1].patient.issuer == "A"


def test_which_lesion(session, clinic, preview):
    sides = clinic.exam("sides", DAY, "4A", a_lesion("4B", "right"))
    two = clinic.exam("two", DAY, "4A", "2", accession="ACC1")
    clinic.exam("one", DAY, "4A")
    clinic.exam("cyst", DAY, "2")
    found = preview(
        "sides,2024-01-20,dcis,Right breast,",
        "sides,2024-01-21,benign,,",
        "two,2024-01-20,benign,left,",
        "two,2024-01-21,benign,left,2",
        "two,2024-01-22,benign,right,2",
        "one,2024-01-20,benign,right,",
        "one,2024-01-09,benign,left,",
        "cyst,2024-06-01,invasive,left,",
        "one,2999-01-01,benign,left,",
        "one,2024-01-20,benign,bilateral,",
        header="Patient ID,Date,Result,Side,Lesion",
    )
    assert [match.result.track if match.fit == "matched" else match.fit for match in found] == [
        clinic.track(sides, 2),
        "ambiguous",
        "ambiguous",
        clinic.track(two, 2),
        "ambiguous",
        "ambiguous",
        None,
        None,
        "unreadable",
        "unreadable",
    ]
    assert pathology.list_results(session) == []
    assert pathology.import_matches(session, found) == 4
    still_open = [entry.case.patient_id for entry in follow_ups.list_follow_ups(session)]
    assert still_open == ["sides", "two", "one"]


def test_a_row_settled_by_hand_is_known_next_time_but_answers_for_one_row(session, clinic, preview):
    clinic.exam("two", DAY, "4A", "4B")
    rows = ["two,2024-01-20,benign,left"] * 2
    first, _ = preview(*rows)
    assert pathology.import_matches(session, [first.filed_under(first.choices[1])]) == 1
    assert fits(preview(*rows)) == ["already entered", "ambiguous"]


def test_importing_twice_changes_nothing(cadx, clinic, tmp_path):
    clinic.exam("007", DAY, "4B")
    path = tmp_path / "lab.csv"
    path.write_text("Lab report\n\nHospital number;Biopsy date;Histology\n007;02/03/2024;Fibroadenoma\n")
    refused = cadx("pathology", "import", path)
    assert refused.code == 1 and "2024-02-03 or 2024-03-02" in refused.err
    assert cadx("pathology", "import", path, "--dates", "day-first", "--preview").code == 0
    assert json.loads(cadx("pathology", "list", "--json").out) == []
    for stored in (1, 0):
        assert f"Stored {stored} of 1" in cadx("pathology", "import", path, "--dates", "day-first").err
    (entry,) = json.loads(cadx("pathology", "list", "--json").out)
    assert (entry["patient_id"], entry["date"], entry["side"]) == ("007", "2024-03-02", "left")
    assert [cadx("pathology", "remove", entry["id"]).code for _ in range(2)] == [0, 1]


def test_entering_a_result(cadx, session, clinic):
    study = clinic.exam("007", DAY, "4B", accession="ACC1")

    def add(day, *more):
        return cadx("pathology", "add", study, "--result", "dcis", "--date", day, *more)

    assert add("2024-01-20").code == 2
    assert "no lesion 2" in add("2024-01-20", "--lesion", 2).err
    assert "before the lesion" in add("2023-01-20", "--lesion", 1).err
    assert "future" in add("2999-01-20", "--lesion", 1).err
    assert "on the left" in add("2024-01-20", "--lesion", 1, "--side", "right").err
    assert [add("2024-01-20", "--lesion", 1).err[:7] for _ in range(2)] == ["Entered", "This re"]
    assert follow_ups.list_follow_ups(session) == []
    assert pathology.study_of(session, "ACC1") == pathology.study_of(session, "007") == study
    with pytest.raises(NotFoundError):
        pathology.study_of(session, "07")
