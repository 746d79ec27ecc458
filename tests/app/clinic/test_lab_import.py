"""Which of a laboratory's rows are stored by themselves, and under whom."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from cadx.app.clinic import concordance, follow_ups, lab_import, lab_inbox, missing, pathology
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.errors import CancelledError, ConflictError
from cadx.domain.lesion import Lesion
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.storage.records import merges, studies
from support.clinic import a_lesion
from support.laboratory import DAY, HEADER, chased, fits, stored


def test_nothing_closes_unless_result_words_organ_and_side_agree(session, clinic, send):
    rows = {
        "words": "left,B2,Invasive ductal carcinoma,,",
        "colon": ',Benign,Hyperplastic polyp,"Colon, sigmoid",',
        "unknown": "left,Benign,Cyst,Bartholin gland,",
        "other": ',Benign,Fibroadenoma,"RIGHT breast, core",',
        "both": "left,Benign,Fibroadenoma of the right breast,,",
        "sideless": ",Benign,Fibroadenoma,,",
        "node": "left,Benign,,Axillary lymph node,",
        "place": "left,B2,Fibroadenoma,Left breast 8 o'clock,",
        "column": "left,B2,Fibroadenoma,,DCIS on deeper levels",
        "plain": ',B2,Fibroadenoma. No atypia or malignancy.,"Left breast, 2:00, core biopsy",routine',
    }
    for who in rows:
        clinic.exam(who, DAY, "4B")
    found = send(*(f"{who},20-Jan-24,{row}" for who, row in rows.items()), header=f"{HEADER},Specimen,Further work")
    assert stored(session) == [("plain", "benign")] and found[-1].stored.procedure == "core"
    assert chased(session) == sorted(rows.keys() - {"plain"})
    waiting = {one.received.row["patient id"]: one for one in lab_inbox.waiting(session)}
    assert list(waiting)[:2] == ["words", "column"] and len(waiting) == 9
    assert (waiting["colon"].chart, waiting["other"].lesion) == (None, "no reported lesion")
    assert waiting["sideless"].match.filing.lacking == []


def test_a_benign_row_waits_if_any_column_speaks_against_it(session, clinic, send):
    against = {
        "Malignant?": ("Y", "N"),
        "Atypia": ("present", "absent"),
        "SNOMED": ("M-85003", "M-90100"),
        "ICD-10 diagnosis": ("C50.412", "D24.2"),
        "Imaging concordance": ("Discordant", "Concordant"),
        "Adequate": ("No", "Yes"),
        "Recommendation": ("Surgical excision", "Routine screening"),
        "Flag": ("CANCELLED", "OK"),
        "Pathologist's comment": ("DCIS on deeper levels", "None"),
        "Reason for amendment": ("Upgraded to DCIS", "n/a"),
    }
    clinic.exam("007", DAY, "4B")
    header = ",".join(["Hosp No,Date of Service,Side,Result,Path Diagnosis,Clinical diagnosis", *against])
    harmless = [cell for _, cell in against.values()]
    rows = [[*harmless[:place], cell, *harmless[place + 1 :]] for place, (cell, _) in enumerate(against.values())]
    found = send(
        *(
            ",".join([f"{who},2024-01-20,left,B2,Fibroadenoma,?carcinoma", *cells])
            for who, cells in enumerate(rows, 10)
        ),
        ",".join(["007,2024-01-20,left,B2,Fibroadenoma,?carcinoma", *harmless]),
        header=header,
    )
    assert fits(found) == [*["doubtful"] * len(against), "matched"] and found[-1].stored.diagnosis == "Fibroadenoma"
    assert [match.filing.result for match in found].count("benign") == 1


def test_benign_tissue_from_elsewhere_closes_nothing(session, clinic, send):
    rows = {
        "both": "Fibroadenoma,Breast and axillary node cores",
        "missed": "Benign breast tissue with fibrosis,Axillary node core",
        "stray": "Reactive lymph node,Breast core",
        "calcium": "Fibrocystic change,Stereotactic breast biopsy",
        "nipple": "Chronic inflammation,Nipple biopsy",
        "node": "Reactive lymph node,Breast axilla core",
        "mass": "Fibroadenoma,Breast 3 cm from the nipple core",
    }
    node = Lesion(kind="node", side="left", category="4B", descriptors={"station": ["axillary level I"]})
    studies_ = {who: clinic.exam(who, DAY, "4B", node.but(track=who)) for who in rows}
    found = send(*(f"{who},2024-01-20,left,B2,{row}" for who, row in rows.items()), header=f"{HEADER},Specimen")
    assert [match.stored and match.stored.track for match in found] == [
        *[None] * 5,
        *("node", clinic.track(studies_["mass"])),
    ]


def test_a_row_that_is_struck_through_waits(session, clinic, tmp_path):
    book = Workbook()
    book.active.append(HEADER.split(","))
    for who in ("kept", "struck"):
        clinic.exam(who, DAY, "4B")
        book.active.append([who, "2024-01-20", "left", "B2", "Fibroadenoma_x000D_\nNo atypia"])
    book.active["D3"].font = Font(strike=True)
    book.save(path := tmp_path / "lab.xlsx")
    lab_import.import_file(session, path, Laboratory(), Progress())
    assert chased(session) == ["struck"] and lab_inbox.waiting(session)[0].match.filing.result is None


def test_a_benign_result_closes_nothing_while_a_later_row_may_overturn_it(session, clinic, send):
    later = {
        "addendum": "2024-01-20,left,,DCIS cannot be excluded,S1,Addendum",
        "cancelled": "2024-01-20,left,B2,Fibroadenoma,S2,Cancelled",
        "side": "2024-01-20,right,B2,Fibroadenoma,,Corrected",
        "other breast": "2024-01-20,right,,DCIS cannot be excluded,S14,",
        "years later": "2025-06-20,left,,DCIS cannot be excluded,S15,",
        "cervix": "2024-01-20,,,Carcinoma of the cervix,S16,",
    }
    header = f"{HEADER},Specimen number,Status"
    for who in later:
        clinic.exam(who, DAY, "4B")
    send(*(f"{who},2024-01-20,left,B2,Fibroadenoma,S{number}," for number, who in enumerate(later, 1)), header=header)
    assert chased(session) == []
    assert all(match.fit.waits for match in send(*(f"{who},{row}" for who, row in later.items()), header=header))
    assert chased(session) == ["addendum", "cancelled", "side"]
    assert all("pathology inbox" in entry.follow_up.awaited for entry in follow_ups.list_follow_ups(session))
    assert sum("may overturn" in pairing.caution for pairing in concordance.awaiting(session)) == 3
    for one in lab_inbox.waiting(session):
        lab_inbox.dismiss(session, one.received.id, "The laboratory stands by its first report")
    assert chased(session) == []


def test_a_long_import_lets_others_write_and_heeds_what_they_wrote(session, clinic, table, monkeypatch):
    monkeypatch.setattr(lab_import, "BATCH_ROWS", 1)
    _, second, _ = (clinic.exam(who, DAY, "4B") for who in ("a", "b", "c"))
    path = table(*(f"{who},2024-01-20,left,B2,Fibroadenoma" for who in "abca"))

    def meanwhile(activity, done, _):
        if (activity, done) == ("Storing pathology", 1):
            with ThreadPoolExecutor() as other:
                other.submit(clinic.result, second, "2024-01-20", "invasive").result()
            progress.cancel()

    progress = Progress(meanwhile)
    with pytest.raises(CancelledError):
        lab_import.import_file(session, path, Laboratory(), progress)
    assert stored(session) == [("a", "benign"), ("b", "invasive")]
    lines = lab_import.import_file(session, path, Laboratory(), Progress())
    assert [line.match.fit for line in lines] == ["already entered", "doubtful", "matched", "already entered"]


def test_a_row_is_held_by_what_stands_around_it(session, clinic, send):
    for who in ("parts", "doubt", "wrapped", "early"):
        clinic.exam(who, DAY, "4B")
    found = send(
        "parts,45311,left,benign,Specimen A: fibroadenoma,",
        "parts,45311,left,invasive,Specimen B: invasive carcinoma,",
        "doubt,45311,left,B2,Fibroadenoma,",
        "doubt,45311,left,,DCIS cannot be excluded,",
        "wrapped,45311,left,B2,Fibroadenoma,",
        ",,,,with DCIS,",
        "early,45311,left,B2,Fibroadenoma,Preliminary",
        "Total: 7,,,,,",
        header=f"{HEADER},Status",
    )
    assert [fit.waits for fit in fits(found)] == [True, False, True, True, True, True, True]
    assert stored(session) == [("parts", "invasive")]


def test_whose_result(session, clinic, send):
    anna = Patient("007", "Testerová^Anna", "A", date(1970, 5, 17))
    zeros, old = (Patient(number, "Nash^Maria", born=date(1970, 1, 2)) for number in ("0042", "OLD1"))
    for patient in (anna, Patient("007", "Probe^Anna", "B"), Patient("", "No^Id"), "9", "09"):
        clinic.exam(patient, DAY, "4B")
    hers = [
        studies.get(session.store, study).patient_row_id
        for study in (clinic.exam(zeros, DAY, "4B"), clinic.study(old, "2020-01-01"))
    ]
    merges.merge(session.store, *hers, "admin")
    rows = {
        "007,,": "ambiguous",
        "007,Anna Testerova,": "matched",
        "007,Anna Married,17.05.1970": "already entered",
        "007,Anna Other,": "unmatched",
        "007,Anna Testerova,1971-05-17": "unmatched",
        '007,"Testerova, Twin",1970-05-17': "unmatched",
        "42,,": "ambiguous",
        "42,Maria Nash,": "ambiguous",
        "42,Maria Other,2-Jan-70": "ambiguous",
        '42,"Nash, Maria",2-Jan-70': "matched",
        "OLD1,,": "already entered",
        "9,,": "ambiguous",
        "09,,": "matched",
        ",No Id,": "unmatched",
        "404,,": "unmatched",
        "404,Maria Nash,1970-01-02": "ambiguous",
    }
    found = send(*(f"{row},2024-01-20,benign,L" for row in rows), header="MRN,Name,DOB,Date,Result,Side")
    assert dict(zip(rows, fits(found), strict=True)) == rows
    assert found[1].whose.chart.patient.issuer == "A" and found[-1].filing.patient == hers[0]


def test_which_lesion(session, clinic, send):
    sides = clinic.exam("sides", DAY, "4A", a_lesion("4B", "right"))
    two = clinic.exam("two", DAY, "4A", "2")
    clinic.exam("one", DAY, "4A")
    clinic.exam("cyst", DAY, "2")
    studies.change(session.store, clinic.exam("blocked", DAY, "4A"), blocked="the archive names another patient")
    found = send(
        "sides,2024-01-20,dcis,Right breast,",
        "sides,2024-01-21,benign,,",
        "two,2024-01-20,benign,left,",
        "two,2024-01-21,benign,left,2",
        "two,2024-01-22,benign,right,2",
        "one,2024-01-09,benign,left,",
        "cyst,2024-06-01,invasive,left,",
        "one,2099-01-01,benign,left,",
        "one,2024-01-20,benign,bilateral,",
        "blocked,2024-01-20,benign,left,1",
        header="Patient ID,Biopsy date,Result,Side,Lesion",
    )
    assert [match.fit if match.fit.waits else match.stored.track for match in found] == [
        *(clinic.track(sides, 2), "ambiguous", "ambiguous", clinic.track(two, 2), "ambiguous", "ambiguous"),
        *(None, "unreadable", "unreadable", "ambiguous"),
    ]
    assert chased(session) == ["blocked", "one", "sides", "two"] and missing.check(session).by_kind["blocked"] == 1


def test_an_amendment_replaces_and_keeps_history_but_never_lowers_a_cancer(session, clinic, send):
    study = clinic.exam("007", DAY, "4B")
    clinic.exam("008", DAY, "4B")
    header = f"{HEADER},Specimen,Status,Tumour size (cm),Nodes"
    first = "007,2024-01-20,left,B2,Fibroadenoma,S24-101,Final,,"
    second = "007,2024-01-20,left,B5b,Invasive carcinoma,s24 101,Amended,1.4,0/2"
    send(first, header=header)
    ((entry, _),) = pathology.list_results(session)
    concordance.sign_off(session, entry.id, True)
    assert fits(send(first, second, header=header)) == ["already entered", "amended"]
    ((amended, _),) = pathology.list_results(session)
    assert (amended.id, amended.result, amended.size_mm, amended.positive_nodes) == (entry.id, "invasive", 14, 0)
    assert amended.concordant is None and [was.diagnosis for was in amended.history] == ["Fibroadenoma"]
    with pytest.raises(ConflictError, match="amended to invasive"):
        concordance.sign_off(session, entry.id, True, seen_as="benign")

    lowered, swapped = send(first.replace("Final", "Corrected"), first.replace("007", "008"), header=header)
    assert "would lower" in lowered.why and "another patient" in swapped.why
    assert stored(session) == [("007", "invasive")]
    waiting = lab_inbox.waiting(session)[0]
    lab_inbox.confirm(session, waiting.received.id, waiting.match.filing)
    (now,) = pathology.subject(session, study, clinic.track(study)).results
    assert (now.result, now.size_mm, [was.result for was in now.history]) == ("benign", None, ["benign", "invasive"])


def test_a_late_amendment_with_no_number_waits_and_a_result_against_its_words_is_pointed_out(session, clinic, send):
    study = clinic.exam("007", DAY, "4B")
    pathology.enter(session, study, clinic.track(study), date(2024, 1, 20), "benign", "DCIS cannot be excluded")
    (awaiting,) = concordance.awaiting(session)
    assert "may say otherwise" in awaiting.caution
    (late,) = send("007,2024-03-01,left,B5a,Amended report: DCIS", header=HEADER.replace("Biopsy", "Report"))
    assert late.fit.waits and late.filing.replaces == awaiting.result.id


def test_one_biopsy_recorded_twice_is_one(session, clinic, send):
    first, second = (clinic.exam(who, DAY, "5") for who in ("hand", "table"))
    pathology.enter(session, first, clinic.track(first), date(2024, 1, 20), "benign", "By phone")
    rows = [f"{who},2024-01-23,left,Benign,Fibrocystic change" for who in ("hand", "table")]
    assert fits(send(*rows, header=HEADER.replace("Biopsy", "Report"))) == ["already entered", "matched"]
    pathology.enter(session, second, clinic.track(second), date(2024, 1, 20), "benign")
    found = [(str(entry.date), entry.diagnosis) for entry, _ in pathology.list_results(session)]
    assert found == [("2024-01-20", "Fibrocystic change"), ("2024-01-20", "By phone\nFibrocystic change")]
    assert chased(session, "discordant") == ["hand", "table"]
    send("hand,2024-02-01,left,Benign,Fibrocystic change,Excision", header=f"{HEADER},Procedure")
    assert chased(session, "discordant") == ["table"]
