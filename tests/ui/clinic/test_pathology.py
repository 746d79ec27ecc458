from datetime import date

import numpy as np
from PySide6.QtTest import QTest

from cadx.app.admin.accounts import add_account
from cadx.app.clinic import concordance, lab_import, pathology
from cadx.domain.access import Role
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.progress import Progress
from support.clinic import Clinic, a_lesion
from support.cohort import add_plain_study, plain_image
from support.driver import Driver
from support.samples import a_study, with_overlay


def test_a_file_is_imported_and_its_inbox_worked_by_keys(qapp, session, tmp_path):
    clinic = Clinic(session)
    clinic.exam("001", "2024-01-10", "4B")
    two = clinic.exam("002", "2024-01-10", "4A", "4B")
    rows = [
        "MRN,Entnahme,Side,Result,Diagnosis",
        "220,2024-01-20,left,B2,Fibroadenoma",
        "001,2024-01-20,,Benign,<b>Colonic</b> polyp",
        "001,2024-01-20,left,B2,Invasive ductal carcinoma",
    ]
    (path := tmp_path / "lab.csv").write_text("\n".join(rows))
    with Driver(session) as user:
        page = user.go("Clinic")
        page.tabs.setCurrentWidget(tab := page.inbox)
        preview = tab.preview(path)
        user.settle()
        assert "biopsy date" in preview.counts.text() and not preview.store.isEnabled()
        user.push("Set up…")
        user.type(user.dialog.name, "Nord")
        user.dialog.columns.setPlainText("Entnahme = biopsy date")
        user.push("Save")
        assert preview.table.model().index(0, 7).data() == "B2 · Invasive ductal carcinoma"
        user.click(preview.store)
        assert page.tabs.tabText(1) == "Pathology inbox (3, 1 may be cancer)"

        tab.setFocus()
        QTest.keyClicks(tab.table, "2 benign y")
        user.press("Return", "Space")
        assert pathology.list_results(session) == [] and "Invasive ductal" in tab.written.toPlainText()
        user.press("Ctrl+Return")
        assert [entry.result for entry, _ in page.pathology.table.rows] == ["invasive"]

        assert "<b>Colonic</b>" in tab.written.toPlainText()
        user.press("Ctrl+D")
        user.answer("Not of the breast")

        user.press("Ctrl+Return", "Ctrl+E")
        filing = user.dialog
        assert not filing.store.isEnabled()
        user.type(filing.number, "002")
        user.push("Find")
        user.pick(filing.lesion, 2)
        user.click(filing.store)
        assert page.pathology.table.rows[0][0].track == clinic.track(two, 2)

        assert tab.table.rows == []
        user.pick(tab.which, 1)
        user.click(tab.reopen)
        assert page.tabs.tabText(1) == "Pathology inbox (1)"


def test_the_next_row_follows_and_a_double_press_leaves_it_alone(qapp, session, tmp_path, monkeypatch):
    monkeypatch.setattr("cadx.ui.clinic.pathology_table.QApplication.doubleClickInterval", lambda: 600_000)
    for who in "abc":
        Clinic(session).exam(who, "2024-01-10", "4B")
    rows = [f'{who},2024-01-20,left,B2,"Fibroadenoma\nDCIS"' for who in "abc"]
    (path := tmp_path / "lab.csv").write_text("\n".join(["MRN,Date,Side,Result,Diagnosis", *rows]))
    lab_import.import_file(session, path, Laboratory(), Progress())
    with Driver(session) as user:
        page = user.go("Clinic")
        page.tabs.setCurrentWidget(tab := page.inbox)
        user.settle()
        assert tab.table.model().index(0, 6).data() == "B2 · Fibroadenoma / DCIS"
        for key in ("Down", "Ctrl+Return", "Ctrl+Return"):
            user.press(key)
        assert len(pathology.list_results(session)) == 1 and tab.table.current[0].row["patient id"] == "c"
        tab.lists.save(tmp_path / "inbox.csv")
        user.settle()
        assert (tmp_path / "inbox.csv").read_text("utf-8-sig").count("may be cancer") == 2


def test_the_images_beside_a_result_are_in_their_true_shape_with_their_overlay(session, tmp_path):
    header = a_study()
    dataset = plain_image(header)
    dataset.pop("SequenceOfUltrasoundRegions", None)
    dataset.PixelAspectRatio = [2, 1]
    study = add_plain_study(session, tmp_path, header, with_overlay(dataset, np.ones((16, 16), np.uint8)))
    Clinic(session).sign(study.id, lesion := a_lesion("4A"))
    (shown,) = concordance.key_images(session, study.id, lesion.track)
    assert shown.pixels.shape[:2] == (2 * dataset.Rows, dataset.Columns) and shown.pixels[:24, :12].min() == 255


def test_only_a_radiologist_signs_off_with_the_key_image_in_view(qapp, session, tmp_path):
    study = add_plain_study(session, tmp_path, a_study())
    lesion = a_lesion("4A").but(key_images=[KeyImage(image=study.image, box=Box(8, 8, 20, 12))])
    Clinic(session).sign(study.id, lesion)
    pathology.enter(session, study.id, lesion.track, date(2026, 3, 9), "benign", "Fibroadenoma")
    with Driver(session) as user:
        page = user.go("Clinic")
        page.tabs.setCurrentWidget(tab := page.concordance)
        user.settle()
        assert len(tab.panel.images.images) == 1 and "Fibroadenoma" in tab.panel.words.toPlainText()
        user.press("Return", "D")
        assert len(tab.table.rows) == 1
        user.press("Ctrl+D")
        assert tab.table.rows == [] and len(page.follow_ups.table.rows) == 1

        page.tabs.setCurrentWidget(page.pathology)
        user.push("Concordance…")
        user.click(user.dialog.panel.yes)
        assert page.follow_ups.table.rows == [] and "Concordant, by" in page.pathology.details.toPlainText()
        add_account(page.session, "admin", "An Admin", Role.ADMIN, "a long enough password")
        user.push("Concordance…")
        assert not user.dialog.panel.yes.isEnabled()
