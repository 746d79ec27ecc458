"""Who is one person, what an archive may harmlessly change, and which records look alike."""

from dataclasses import replace
from datetime import date

import pytest

from cadx.domain.duplicates import Likeness, likely_duplicates, strangers
from cadx.domain.placeholders import loose_id
from cadx.domain.study import Patient

BORN = date(1970, 5, 7)
ANNA = Patient("0012345", "Dvořáková^Anna", born=BORN)


@pytest.mark.parametrize(
    "number",
    ["", "0", "000000", "99999", "0000-00", "unknown", "UNK", "Anonymous", "temp", "TEMP 000", "N/A", "-", "XXX"],
)
def test_a_placeholder_id_identifies_nobody(number):
    person = replace(ANNA, patient_id=number)
    assert not person.has_id and not person.is_same_person(person) and not person.is_named_by(person)


def test_real_ids_are_no_placeholders_and_survive_a_spreadsheet():
    assert all(Patient(number, "").has_id for number in ("1", "99", "100", "TEMP4711", "X1", "12345"))
    assert {loose_id(number) for number in ("00ab 12", "AB-12", " ab12 ")} == {"ab12"}


@pytest.mark.parametrize("born", ["1900-01-01", "1800-01-01", "0001-01-01", "1899-12-30", "1901-01-01", "9999-12-31"])
def test_a_placeholder_birth_date_does_not_vouch_for_a_changed_surname(born):
    one = replace(ANNA, born=date.fromisoformat(born))
    assert not one.is_same_person(one.named("Sample^Anna"))
    assert one.is_same_person(one) and one.is_same_person(ANNA)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Ng^Anna", "Roy^Anna", True),
        ("Ng^Anna", "NG^ANNA^MARIA^Dr", True),
        ("Ng^Anna", "Ng^A", True),
        ("Ng^Anna", "Anna Ng", True),
        ("Łoś^Anna", "Los^Anna", True),
        ("Wang^Fang=王^芳", "=王芳", True),
        ("Ng^Anna", "Ng^Eve", False),
        ("Ng^Anna", "Eve Ng", False),
        ("Ng^Anna^Maria", "Ng^Eve^Maria", False),
        ("Ruiz^Maria Jose", "Ruiz^Maria Luisa", False),
        ("Ng^Anna", "Roy^A", False),
        ("Unknown^Female", "Trauma^Female", False),
        ("Doe^Jane", "Roy^Jane", True),
    ],
)
def test_a_surname_may_change_but_twins_stay_apart(one, other, same):
    first, second = ANNA.named(one), ANNA.named(other)
    assert (first.is_same_person(second), second.is_same_person(first)) == (same, same)


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"name": "DVOŘÁKOVÁ^ANNA^^ ", "patient_id": "0012345 "}, None),
        ({"issuer": "HOSPITAL"}, None),
        ({"born": None}, None),
        ({"born": date(1900, 1, 1)}, None),
        ({"name": "Dvoáková^Anna", "born": None}, None),
        ({"name": "Dvo?áková^Anna", "born": None}, None),
        ({"name": "Dvořáková^Hanna"}, None),
        ({"patient_id": "12345"}, "another patient ID"),
        ({"born": date(1970, 5, 8)}, "another birth date"),
        ({"name": "Sample^Berta"}, "another name"),
        ({"name": "Иванова^Анна"}, "another name"),
        ({"name": "Sample^Anna", "born": None}, "another name"),
    ],
)
def test_what_an_archive_may_change_without_doubt(changes, difference):
    now = replace(ANNA, **changes)
    assert now.differs_from(ANNA) == ANNA.differs_from(now) == difference


def test_a_name_that_latin_1_drops_whole_passes_but_another_in_that_script_does_not():
    her = ANNA.named("Иванова^Анна")
    assert all(her.is_named_by(her.named(answer)) for answer in ("", "^", "???????^????"))
    assert her.named("Петрова^Ольга").differs_from(her) == "another name"
    assert not ANNA.is_named_by(ANNA.named("Dvoáková^Eva"))


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"issuer": "HOSPITAL"}, Likeness.ALL),
        ({"patient_id": "12345", "name": "Anna^Dvorakova"}, Likeness.ALL),
        ({"patient_id": "0"}, Likeness.NAME_AND_BIRTH),
        ({"born": date(1907, 5, 7)}, Likeness.ID_AND_NAME),
        ({"name": "Unknown"}, Likeness.ID_AND_BIRTH),
        ({"patient_id": "8", "name": "Dvorakowa^Anna"}, Likeness.BIRTH),
        ({"patient_id": "8", "name": "Dvořáková-Roy^Anna"}, Likeness.BIRTH),
        ({"patient_id": "8", "born": date(1970, 7, 5)}, Likeness.SWAPPED),
        ({"patient_id": "8", "born": None}, Likeness.NAME),
        ({"patient_id": "8", "born": date(1981, 2, 3)}, None),
        ({"patient_id": "8", "name": "Dvořáková^Berta"}, None),
        ({"patient_id": "8", "name": "Sample^Anna"}, None),
        ({"issuer": "OTHER", "name": "Sample^Berta", "born": date(1981, 2, 3)}, None),
    ],
)
def test_likely_duplicates(changes, why):
    assert likely_duplicates([(1, ANNA), (2, replace(ANNA, **changes))]) == ([(1, 2, why)] if why else [])


def test_placeholders_are_not_alike_and_a_crowd_is_not_paired_off_in_full():
    assert likely_duplicates((n, Patient("0", "Anonymous", born=date(1900, 1, 1))) for n in range(50)) == []
    assert len(likely_duplicates((n, replace(ANNA, patient_id=f"A{n}")) for n in range(500))) == 499


def test_studies_that_may_be_another_womans():
    held = {1: "Dvořáková^Anna", 2: "Married^Anna", 3: "Dvořáková^Eva"}
    assert strangers([ANNA], held) == [3]
    assert strangers([replace(ANNA, patient_id="0")], held) == [2, 3]
    assert strangers([replace(ANNA, born=date(1900, 1, 1))], held) == [2, 3]
    assert strangers([ANNA, ANNA.named("Dvořáková^Eva")], held) == []


def test_letters_that_latin_1_carries_tell_two_women_apart():
    hers = Patient("Ä1", "Müller^Eva")
    assert hers.differs_from(Patient("Ö1", hers.name)) == "another patient ID"
    assert hers.differs_from(hers.named("Möller^Eva")) == "another name"
    assert [hers.differs_from(hers.named(name)) for name in ("M?ller^Eva", "Mller^Eva", "MÃ¼ller^Eva")] == [None] * 3
