from dataclasses import replace
from datetime import date

import pytest

from cadx.domain.dates import now
from cadx.domain.study import Patient
from cadx.storage.records import opt_outs, preferences, studies
from cadx.ui import theme
from cadx.ui.admin import patients_page, record_panel
from cadx.ui.pages import Title
from support.clinic import Clinic
from support.driver import Driver
from support.samples import ANNA

BERTA = Patient("99", "<b>Sample</b>^Berta", born=date(1961, 2, 3))


@pytest.fixture
def user(qtbot, session):
    clinic = Clinic(session)
    for patient in (ANNA, replace(ANNA, issuer="HOSPITAL"), BERTA, replace(BERTA, patient_id="98")):
        clinic.study(patient, "2026-03-02")
    preferences.put_fact(session.store, opt_outs.RESTORED, now().isoformat())
    with Driver(session) as driver:
        yield driver


def records(session):
    return [studies.get(session.store, study).patient_row_id for study in (1, 2, 3, 4)]


def test_duplicates_are_settled_by_keys_and_a_merge_is_undone(user, session):
    page = user.go(Title.PATIENTS)
    user.pick(page.view, page.view.values.index(patients_page.DUPLICATES))
    assert (page.left.file.record.id, page.right.file.record.id) == (1, 2)
    assert [page.right.facts[name].property("look") for name in ("ID", "Issuer")] == ["", "warning"]
    user.press("Ctrl+M", "Return", "Space")
    assert records(session) == [1, 2, 3, 4]
    user.click(user.dialog.yes)
    assert records(session) == [1, 1, 3, 4]
    assert "<b>Sample</b>, Berta" in page.left.name.text()
    user.press("Ctrl+D")
    assert (page.table.rows, page.left.file) == ([], None)

    user.go(Title.WORKLIST).patient_chosen.emit(2)
    user.settle()
    user.push(record_panel.UNDO, page.left)
    user.click(user.dialog.yes)
    assert records(session) == [1, 2, 3, 4]


def test_a_study_is_moved_to_a_held_record_which_is_corrected_opted_out_and_erased(user, session):
    assert user.go(Title.RESEARCH).restored.isVisible()
    user.go(Title.PATIENTS)
    user.push("Confirm…")
    user.answer()
    assert not user.go(Title.RESEARCH).restored.isVisible()
    page = user.go(Title.PATIENTS)
    assert (opt_outs.unconfirmed_restore(session.store), page.restored.isVisible()) == (None, False)

    user.press("Ctrl+K")
    user.type(page.search, "testerova")
    user.press("Return")
    assert theme.WARNING in page.left.name.styleSheet()
    user.push(record_panel.MOVE, page.left)
    user.click(user.dialog.yes)
    assert "Choose whose" in user.dialog.fault.text()
    user.pick(user.dialog.fields["To"], 0)
    user.click(user.dialog.yes)
    assert (records(session), len(page.right.file.studies)) == ([1, 4, 3, 4], 2)

    user.push(record_panel.CORRECT, page.right)
    user.type(user.dialog.fields["Born"], "2 March 1961")
    user.click(user.dialog.yes)
    assert page.right.facts["Born"].text() == "1961-03-02"
    user.push(record_panel.OPT_OUT, page.right)
    assert opt_outs.barred_studies(session.store) == {2, 4}
    user.push(record_panel.ERASE, page.right)
    assert "P3 <b>Sample</b>, Berta" in user.dialog.text.text()
    user.answer("erase")
    assert ("may be hers too" in user.dialog.text.toPlainText(), page.right.file) == (True, None)
