"""Letters, their templates, and the addresses that they go to."""

import json
import re
from datetime import date, timedelta

import pypdfium2
import pytest

from cadx.app.clinic import contacts, follow_ups, letters
from cadx.app.studies.importing import import_paths
from cadx.domain.clinic.letters import DEFAULTS, Recipient, Template, checked
from cadx.domain.errors import BadInputError, CadxError
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.storage.records import patients, studies
from support.samples import ANNA, a_study, an_image, saved
from support.workspaces import all_rows

BORN = date(1970, 5, 17)


def pages(path):
    with pypdfium2.PdfDocument(path) as pdf:
        return [" ".join(page.get_textpage().get_text_bounded().split()) for page in pdf]


def give_address(session, study, address="1 Test Street\nTestville"):
    contacts.set_details(session, studies.get(session.store, study).patient_row_id, {"address": address})
    return study


def test_all_that_are_due_make_one_pdf_once_and_those_left_out_are_named(cadx, session, clinic, tmp_path):
    clinic.result(give_address(session, clinic.exam("Cancer", "2024-01-10", "5")), "2024-01-12", "invasive")
    give_address(session, clinic.exam("Twice", "2024-01-11", "3", "3"), "2 Other Road")
    give_address(session, clinic.exam("Early", str(date.today()), "3"))
    booked = give_address(session, clinic.exam("Booked", "2024-01-12", "0"))
    follow_ups.book(session, f"incomplete-{booked}", date.today() + timedelta(3))
    studies.change(session.store, give_address(session, clinic.exam("Doubt", "2024-01-13", "4A")), blocked="moved")
    homeless = clinic.exam("Unplaced", "2024-01-14", "4B")

    first = cadx("letters", "make", tmp_path / "1.pdf")
    assert first.code == 1 and re.findall(r"No letter for Test, (\w+)", first.err) == ["Doubt", "Unplaced"]
    result, recheck = pages(tmp_path / "1.pdf")
    assert all(words in result for words in ("Dear Cancer Test,", "1 Test Street", "Page 1 of 1"))
    assert all(words in recheck for words in ("Twice Test", "2 Other Road", "11 January 2024", "11 July 2024"))
    with pypdfium2.PdfDocument(tmp_path / "1.pdf") as pdf:
        assert pypdfium2.raw.FPDF_VIEWERREF_GetDuplex(pdf) == pypdfium2.raw.Simplex
    noted = [entry.case.patient_id for entry in follow_ups.list_follow_ups(session) if entry.notes]
    assert noted == ["Cancer", "Booked", "Twice", "Twice"]

    give_address(session, homeless)
    assert "there already" in cadx("letters", "make", tmp_path / "1.pdf").err
    second = cadx("letters", "make", tmp_path / "2.pdf", "--json")
    assert [(row["patient_id"], row["template"]) for row in json.loads(second.out)] == [("Unplaced", "biopsy")]
    cadx("letters", "make", tmp_path / "3.pdf")
    assert not (tmp_path / "3.pdf").exists()
    cadx("letters", "make", tmp_path / "3.pdf", "--again", "--two-sided")
    assert [bool(page) for page in pages(tmp_path / "3.pdf")] == [True, False] * 3

    assert cadx("letters", "make", tmp_path / "4.pdf", f"incomplete-{booked}").code == 0
    assert "your appointment on" in pages(tmp_path / "4.pdf")[0]
    assert "a letter was made on" in cadx("letters", "make", tmp_path / "5.pdf", f"incomplete-{booked}").err


def test_no_result_can_be_told_from_a_patients_letter(session, clinic):
    for result in ("inadequate", "benign", "high risk", "suspicious", "invasive"):
        study = give_address(session, clinic.exam(Patient(result.upper(), "Test^Eve"), "2024-01-10", "5"))
        clinic.result(study, "2024-01-20", result)
    clinic.exam(Patient("INVASIVE", "Test^Eve"), "2024-01-11", "3")
    mailing = letters.prepare(session, Recipient.PATIENT)
    assert (len(mailing.letters), len({one.letter.text for one in mailing.letters})) == (5, 1)
    assert ["would mislead" in cause for cause in mailing.skipped] == [True]
    for template in set(Template) - {Template.REFERRER}:
        assert not re.search(r"(?i)cancer|malignan|carcinoma|suspicious|tumou?r|bi-rads|abnormal", DEFAULTS[template])


def test_no_letter_asks_for_a_test_while_her_cancer_is_open_or_in_the_inbox(cadx, session, clinic, tmp_path):
    study = give_address(session, clinic.exam("told", "2024-01-10", "4B"))
    clinic.result(study, "2024-01-20", "invasive", lesion=None, side="left")
    give_address(session, clinic.exam("waits", "2024-01-10", "3"))
    (tmp_path / "lab.csv").write_text("Patient ID,Date,Side,Diagnosis\nwaits,2024-02-01,left,DCIS cannot be excluded")
    cadx("pathology", "import", tmp_path / "lab.csv")
    mailing = letters.prepare(session, Recipient.PATIENT)
    assert ([one.template for one in mailing.letters], len(mailing.skipped)) == ([Template.RESULT], 2)
    assert len(letters.prepare(session, Recipient.PATIENT, [f"biopsy-{study}-{clinic.track(study)}"]).letters) == 1


def test_letters_with_no_telephone_number_are_pointed_out(session, clinic):
    give_address(session, clinic.exam("a", "2024-01-10", "3"))
    assert "no telephone number" in letters.prepare(session, Recipient.PATIENT).warnings[0]
    letters.save_templates(session, {Template.LETTERHEAD: "{institution}\nTelephone (0123) 45 67"})
    assert letters.prepare(session, Recipient.PATIENT).warnings == []


def test_a_letter_that_failed_to_print_is_not_noted(session, clinic):
    give_address(session, clinic.exam("a", "2024-01-10", "3"))

    def jam(_):
        raise CadxError("The printer reported an error.")

    with pytest.raises(CadxError):
        letters.make_letters(session, letters.prepare(session, Recipient.PATIENT), jam)
    assert len(letters.prepare(session, Recipient.PATIENT).letters) == 1


def test_a_letter_to_the_wrong_patient_does_not_stop_the_right_ones(session, clinic):
    study = give_address(session, clinic.exam("Wrong", "2024-01-10", "3"))
    right = studies.get(session.store, give_address(session, clinic.exam("Right", "2024-01-10", "1"))).patient_row_id
    letters.make_letters(session, letters.prepare(session, Recipient.PATIENT), list)
    assert letters.prepare(session, Recipient.PATIENT).letters == []
    patients.refile(session.store, [study], right)
    (again,) = letters.prepare(session, Recipient.PATIENT).letters
    assert again.letter.address[0] == "Right Test" and "Wrong" not in repr(again.entries[0].notes) != "[]"


def test_the_referrers_letter_has_the_result_and_never_the_patients_address(cadx, session, clinic, tmp_path):
    dataset = an_image(a_study())
    dataset.ReferringPhysicianName = "Doktorová^Eva^^Dr"
    (study,) = import_paths(session, [saved(dataset, tmp_path / "1.dcm")], Progress()).studies
    clinic.result(clinic.sign(give_address(session, study), "5"), "2026-03-10", "invasive")
    give_address(session, clinic.exam("b", "2026-03-02", "4A"))
    done = cadx("letters", "make", tmp_path / "1.pdf", "--to", "referrer")
    named, unnamed = pages(tmp_path / "1.pdf")
    assert all(words in named for words in ("Dr Eva Doktorová", ANNA.patient_id, "17 May 1970"))
    assert "Pathology of 10 March 2026, lesion 1, left, upper outer: invasive carcinoma" in named
    assert "The referring doctor" in unnamed and "names no referrer" in done.err
    assert "Test Street" not in named + unnamed
    assert len(letters.prepare(session, Recipient.PATIENT).letters) == 2

    other = clinic.study("c", "2026-03-02")
    assert cadx("patient", "move", study, "--to", other).code == 0
    clinic.sign(study, "4A")
    studies.change(session.store, study, blocked=None)
    moved = letters.prepare(session, Recipient.REFERRER)
    assert "Re: c Test" in moved.as_text() and "Doktorová" not in moved.as_text()


def test_a_site_edits_a_template_and_a_long_letter_shares_no_page(cadx, session, clinic, tmp_path):
    for who in ("{patient_id}", "b"):
        give_address(session, clinic.exam(who, "2024-01-10", "3"))
    text = "Liebe {patient_name}, fällig am {due_date:DD.MM.YYYY}." + "\n\nText." * 25
    (tmp_path / "text").write_text(text, "utf-8-sig", newline="\r\n")
    assert cadx("letters", "template", "recheck", "--from", tmp_path / "text").code == 0
    (tmp_path / "text").write_text("Dear {name}")
    assert "no placeholder {name}" in cadx("letters", "template", "recheck", "--from", tmp_path / "text").err
    assert cadx("letters", "template", "recheck").out == f"{text}\n"
    assert "Liebe b Test" in cadx("letters", "make", tmp_path / "1.pdf", "--preview").out
    assert cadx("letters", "make", tmp_path / "1.pdf").code == 0
    made = pages(tmp_path / "1.pdf")
    assert "Liebe {patient_id} Test, fällig am 10.07.2024." in made[0]
    assert [("b Test" in page, page[-11:]) for page in made] == [
        (second, f"Page {number} of 2") for second in (False, True) for number in (1, 2)
    ]
    cadx("letters", "template", "recheck", "--reset")
    assert letters.templates(session) == DEFAULTS


@pytest.mark.parametrize(
    ("template", "text"),
    [
        (Template.RESULT, "You have {follow_ups}"),
        (Template.RESULT, "Dear {patient_name"),
        (Template.RESULT, "Dear {{patient_name}}"),
        (Template.RESULT, "{patient_name:>9999}"),
        (Template.RESULT, " \n"),
        (Template.REFERRER, "Dear {referrer}"),
        (Template.LETTERHEAD, "Line\n" * 6),
    ],
)
def test_a_faulty_template_is_refused(template, text):
    assert checked(template, DEFAULTS[template]) == DEFAULTS[template]
    with pytest.raises(BadInputError):
        checked(template, text)


def test_details_are_imported_only_where_id_name_and_birth_date_agree(cadx, session, clinic, tmp_path):
    names = ["Šimek^Anna^Marie", "Twin^Ada", "Born^Bea", "Twice^Tia", "Only^Olga"]
    found = [clinic.study(Patient(f"00{n}1", name, born=BORN), "2024-01-10") for n, name in enumerate(names, 1)]
    cadx("contacts", "set", found[0], "--email", "anna@example.org", "--phone", "1")
    rows = [
        "MRN;Patient name;DOB;Street;Town;ZIP;Telephone",
        "11;SIMEK, Anna;17-May-70;1 Test Street\t;Testville;01234;0123 456",
        "0021;Twin, Ida;1970-05-17;2 Test Street;;;",
        "0031;Bea Born;1970-05-18;3 Test Street;;;",
        "0041;Tia Twice;1970-05-17;4 Test Street;;;",
        "0041;Tia Twice;1970-05-17;5 Test Street;;;",
        "0051;Only;1970-05-17;6 Test Street;;;",
        "0061;Olga Only;1970-05-17;7 Test Street;;;",
        "0051;Olga Only;1970-05-17;;Testville;;",
    ]
    (tmp_path / "contacts.csv").write_text("\n".join(rows), "utf-8")
    done = cadx("contacts", "import", tmp_path / "contacts.csv", "--json")
    assert (done.code, [cause[:5] for cause in json.loads(done.out)["skipped"]]) == (1, [f"Row {n}" for n in "347895"])
    stored = [json.loads(cadx("contacts", "show", study, "--json").out) for study in found]
    assert [one["address"] for one in stored] == ["1 Test Street\nTestville\n01234", "", "", "", ""]
    assert (stored[0]["phone"], stored[0]["email"]) == ("0123 456", "anna@example.org")
    assert json.loads(cadx("contacts", "import", tmp_path / "contacts.csv", "--json").out)["changed"] == 0
    assert cadx("patient", "erase", found[0], "--yes").code == 0
    assert "Test Street" not in repr(all_rows(session.store, but=()))
