"""An opt-out holds for the person: through other records, erasure, merges and a restore."""

import json
from dataclasses import replace
from datetime import date, timedelta

import pytest
from sqlalchemy import update

from cadx.app.admin import backup, identities, opt_out_register, site_labels
from cadx.app.session import Session
from cadx.app.studies import patients
from cadx.domain.clinic.lab_rows import LabRow
from cadx.domain.dates import local_minute, now
from cadx.domain.errors import RefusedError
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.storage import tables
from cadx.storage.records import images, opt_outs, pathology_inbox, preferences, studies
from cadx.storage.workspace import strays
from support.clinic import Clinic
from support.samples import ANNA, a_study
from support.shared import ROOT
from support.workspaces import PASSWORD, all_rows, imported

BERTA = Patient("99", "Sample^Berta", born=date(1961, 2, 3))


@pytest.fixture
def add(session):
    return lambda patient: Clinic(session).study(patient, "2026-03-02")


def barred(session):
    return opt_outs.barred_studies(session.store)


def test_it_covers_every_record_that_may_be_hers_and_no_other(session, add):
    hers = [
        add(replace(ANNA, issuer="HOSPITAL")),
        add(ANNA),
        add(Patient(" 12 345", "Other^Name")),
        add(replace(ANNA, patient_id="0")),
        add(replace(ANNA, patient_id="B7", name="TESTEROVA^ANNA^MARIA")),
        add(Patient("", ANNA.name)),
    ]
    for other in (BERTA, Patient("0", "Roy^Anna", born=ANNA.born), Patient("8", ANNA.name, born=date(1950, 1, 2))):
        add(other)
    patients.set_opted_out(session, hers[0], True)
    assert barred(session) == set(hers)
    assert patients.set_opted_out(session, hers[0], False) == []
    assert barred(session) == set()


def test_lifting_one_womans_opt_out_leaves_that_of_another_with_her_number(session, add, cadx):
    hers, other = add(ANNA), add(replace(BERTA, patient_id=ANNA.patient_id, issuer="OTHER"))
    for study in (hers, other):
        patients.set_opted_out(session, study, True)
    result = cadx("patient", "opt-out", hers, "--undo")
    assert (result.code, "P2 Sample, Berta" in result.err, barred(session)) == (1, True, {hers, other})


def test_an_erased_womans_opt_out_is_lifted_by_her_alone(session, add, cadx):
    erased, twin = add(ANNA), add(ANNA.named("Testerova^Eva"))
    assert "P1 Tester" in cadx("patient", "opt-out", erased).err
    listed = json.loads(cadx("patient", "list", "--opted-out", "--json").out)
    assert [(one["opted_out"], one["out_of_research"]) for one in listed] == [(False, True), (True, True)]
    patients.erase_patient(session, erased)
    assert "record is gone" in patients.set_opted_out(session, twin, False)[0]
    again = add(ANNA.named("Married^Anna"))
    assert barred(session) == {twin, again}
    assert (patients.set_opted_out(session, again, False), barred(session)) == ([], set())


@pytest.mark.parametrize("by_old_release", [False, True])
def test_it_holds_when_she_is_erased_and_comes_again(session, add, by_old_release):
    first = add(ANNA)
    if by_old_release:
        with session.store.database.write() as db:
            db.execute(update(tables.patients).values(opted_out=True))
        assert {first, add(replace(ANNA, issuer="HOSPITAL"))} == barred(session)
    else:
        patients.set_opted_out(session, first, True)
    patients.erase_patient(session, first)
    assert ANNA.patient_id[2:] not in str(all_rows(session.store, but=("opt_outs", "erased")))
    again, _ = add(replace(ANNA, name="Married^Anna")), add(BERTA)
    assert (barred(session), studies.get(session.store, again).opted_out) == ({again}, True)


def test_no_merge_undo_or_correction_lifts_it(session, add):
    hers, other = add(ANNA), add(BERTA)
    patients.set_opted_out(session, other, True)
    identities.merge(session, hers, other)
    assert barred(session) == {hers, other}
    identities.undo_merge(session, hers)
    identities.correct(session, other, patient_id="98", born=date(1961, 3, 2))
    assert barred(session) == {hers, other} and add(BERTA) in barred(session)


def test_a_table_opts_out_ids_as_a_spreadsheet_leaves_them(session, add, cadx, tmp_path):
    hers, _ = add(ANNA), add(BERTA)
    rows = ["Opt-outs, March", "", "Name;MRN;Opted out", "A;12345.0;yes", "B;99;No", "C;ab 7;", "D;1.2E+11;y", "E;0;y"]
    (tmp_path / "list.csv").write_text("\n".join(rows))
    result = cadx("patient", "import-opt-outs", tmp_path / "list.csv", "--json")
    loaded = json.loads(result.out)
    assert (result.code, loaded["ids"], loaded["patients"], loaded["declined"]) == (1, 2, 1, 1)
    assert [failure[:6] for failure in loaded["failures"]] == ["Row 7:", "Row 8:"]
    assert cadx("patient", "opt-out", "--patient-id", "0042").code == 0
    later = {add(Patient("AB7", "Roy^Eve")), add(Patient("42", "Ng^Mia"))}
    assert barred(session) == {hers, *later}
    assert len(json.loads(cadx("patient", "list", "--opted-out", "--json").out)) == 3


def test_erasure_takes_her_sure_records_and_strays_and_names_the_rest(session, add, cadx, tmp_path):
    store = session.store
    hers, other = (imported(session, tmp_path / "in", a_study(person))[0] for person in (ANNA, BERTA))
    add(replace(ANNA, issuer="HOSPITAL"))
    identities.merge(session, hers, add(Patient("777", "Maiden^Anna")))
    maybe = add(replace(ANNA, patient_id="B7"))
    lost = [images.of_study(store, study)[0] for study in (hers, other)]
    with store.database.write() as db:
        for image in lost:
            strays.set_aside(store.vault.path(image.file))
            db.execute(tables.images.delete().filter_by(id=image.id))
        for number in ("12345", "777", "99"):
            row = LabRow(f"lab row {number}", {"patient id": number})
            pathology_inbox.receive(store, number, row, None, may_be_cancer=False)

    result = cadx("patient", "erase", hers, "--yes")
    assert (result.code, "3 studies" in result.err, "ID B7, born 1970-05-17) may be hers" in result.err) == (0, 1, 1)
    assert [path.name for path in (store.vault.folder / strays.SET_ASIDE).glob("??/*")] == [lost[1].file]
    patients.erase_patient(session, maybe)
    left = str(all_rows(store, but=("erased",)))
    assert "lab row 99" in left and not any(word in left for word in ("ester", "Maiden", "row 12345", "row 777"))


def test_a_restore_says_its_date_and_holds_research_until_an_admin_confirms(session, add, cadx, tmp_path, monkeypatch):
    add(ANNA)
    monkeypatch.setenv("CADX_BACKUP_PASSPHRASE", PASSWORD)
    backup.make_backup(session, tmp_path / "backup", PASSWORD, Progress())
    there = ("--workspace", tmp_path / "new")
    said = cadx(*there, "restore", tmp_path / "backup").err
    with Session.open(tmp_path / "new") as restored:
        made = opt_out_register.register(restored).restored_from
        assert local_minute(made) in said and made <= backup.last_backup(session)
        with pytest.raises(RefusedError, match="confirm-opt-outs"):
            site_labels.site_labels(restored, Progress())
    refused = cadx(*there, "export", tmp_path / "out")
    assert (refused.code, local_minute(made) in refused.err) == (1, True)
    assert cadx(*there, "patient", "confirm-opt-outs").code == cadx(*there, "patient", "confirm-opt-outs").code == 0
    assert "confirm-opt-outs" not in cadx(*there, "export", tmp_path / "out").err


def test_an_older_backups_date_comes_from_its_log(tmp_path):
    release = ROOT / "tests" / "fixtures" / "release-0.1.0"
    folder = backup.restore(release / "backup", tmp_path / "old", "passphrase of the first release", Progress())
    with Session.open(folder) as restored:
        began = [row for row in all_rows(restored.store, but=()) if "began a backup" in row]
        assert opt_outs.unconfirmed_restore(restored.store).replace(tzinfo=None) in began[-1]


def test_a_clock_that_was_ahead_does_not_silence_the_backup_warning(session, add):
    add(ANNA)
    for ahead, warns in ((timedelta(days=400), True), (timedelta(minutes=5), False), (timedelta(days=-8), True)):
        preferences.put_fact(session.store, "last backup", (now() + ahead).isoformat())
        assert bool(backup.backup_warning(session)) is warns
