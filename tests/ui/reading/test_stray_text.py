"""Random prose, typed at random moments and places into the real window, is only ever text."""

import random
from datetime import date

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from cadx.app.reporting import drafts
from cadx.app.studies import exam, viewing
from cadx.domain.marks import Mark
from cadx.domain.study import Patient
from cadx.ui.reading.report.fields import Number
from support.driver import Driver
from support.read_exams import Still, at, read_exam, two_views
from support.reading import drafted
from support.samples import a_study

Key = Qt.Key
WORDS = "no skin thickening Suspicious cyst Fibroadenoma 5 4A 2 cm. 10:00 0,8 SS yes OK (left) ?".split()  # noqa: SIM905
BETWEEN = [Key.Key_Space] * 4 + [Key.Key_Return, Key.Key_Enter, Key.Key_Tab, Key.Key_Backtab] * 2
BETWEEN += [Key.Key_Backspace, Key.Key_Delete, Key.Key_Escape]
PROSE = {
    "history": True,
    "comparison": True,
    "remarks": True,
    "benign_findings": True,
    "rewordings": True,
    "told": True,
}


def dictate(user, rng):
    for _ in range(rng.randint(1, 4)):
        for key in (*rng.choice(WORDS), *rng.choices(BETWEEN, k=rng.randint(1, 3))):
            QTest.keyClick(QApplication.activePopupWidget() or QApplication.focusWidget() or user.window, key)
            QApplication.processEvents()
    user.settle()


def all_but_prose(session, study):
    state = drafts.report_state(session, study)
    fields = state.draft.model_dump(exclude={**PROSE, "lesions": {"__all__": {"note"}}})
    marks = [viewing.list_marks(session, image.id) for image in viewing.list_images(session, study)]
    return fields, len(state.versions), marks, exam.exam_answer(session, study).groups


def places_to_type(user, rng):
    """What a reader may have done just before she speaks. None of it changes the report."""
    page = user.reading

    def focus_anything():
        # She means the digits that she types into a number that she clicked.
        widgets = [one for one in user.window.findChildren(QWidget) if one.isVisible() and not isinstance(one, Number)]
        rng.choice([one for one in widgets if one.focusPolicy() & Qt.FocusPolicy.ClickFocus]).setFocus()

    def open_a_list():
        lists = [page.report.lesion_form.side, page.report.lesion_form.management, page.report.study_form.composition]
        next(one for one in rng.sample(lists, 3) if one.isVisible()).showPopup()

    def turn_a_tab():
        tabs = page.report.tabs
        user.click(tabs, tabs.tabRect(rng.randrange(tabs.count())).center().toPointF())

    return [
        focus_anything,
        focus_anything,
        lambda: (turn_a_tab(), focus_anything()),
        lambda: (user.press("F3"), open_a_list()),
        lambda: user.drag((44, 36)),
        lambda: user.press("F3"),
        lambda: user.press("Ctrl+Return"),
        lambda: page.bar.acts["delete"].trigger(),
        lambda: user.press("F1"),
    ]


def put_away(user):
    while popup := QApplication.activePopupWidget():
        popup.close()
    for dialog in user.window.findChildren(QDialog):
        dialog.reject()
    user.reading.bar.sheet.hide()
    user.settle()


def test_no_stream_of_text_signs_recategorises_or_overwrites(qapp, session):
    rng = random.Random(15)
    session.change_settings(signer="Dr Reader")
    stills = [*two_views(at("left", 2), 0.9), *two_views(at("right", 10), 0.01), *two_views(at("right", 4), 0.01)]
    hers = read_exam(session, stills)
    following = read_exam(session, [Still(at("left", 3))], a_study(Patient("2", "Test^Next"), date(2026, 3, 1)))
    # This draft would sign without a warning.
    drafted(session, following)
    caliper = Mark(kind="caliper", points=((24, 36), (64, 36)))
    viewing.save_mark(session, viewing.list_images(session, hers)[0].id, caliper)
    with Driver(session) as user:
        user.open(hers)
        user.press("F5", "Ctrl+E", "Ctrl+5", "F3", "F6")
        before = [all_but_prose(session, study) for study in (hers, following)]
        for place in rng.sample(places := places_to_type(user, rng) * 3, len(places)):
            place()
            user.settle()
            dictate(user, rng)
            assert [all_but_prose(session, study) for study in (hers, following)] == before
            assert user.reading.isVisible() and user.reading.study_id == hers
            put_away(user)
        written = drafts.report_state(session, hers).draft
        assert any([written.history, written.comparison, written.remarks, *(one.note for one in written.lesions)])

        user.press("Ctrl+Return")
        user.type(user.reading.bar.sheet.override, "Seen")
        untouched = drafts.report_state(session, following)
        # She goes on speaking while the report is signed and the next study opens.
        QTest.keyClick(QApplication.focusWidget(), Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
        for _ in range(4):
            dictate(user, rng)
        assert (drafts.report_state(session, hers).status, user.reading.study_id) == ("signed", following)
        assert drafts.report_state(session, following) == untouched
