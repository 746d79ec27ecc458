"""Typing and dictation change no coded field, and confirm nothing."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QWidget

from cadx.app.reporting import drafts
from cadx.domain.lesion import Side
from support.reading import a_lesion, drafted, imported, signed
from support.report_form import ask, dictate, turn_to

PROSE = "r2\t 5\n"


def coded(report):
    lesions = [lesion.but(note="") for lesion in report.lesions]
    return report.but(lesions=lesions, history="", comparison="", remarks="", told=None, rewordings={})


def test_text_changes_no_coded_field_wherever_the_focus_is_or_tab_takes_it(user, session, study):
    drafted(session, study, a_lesion(category="5"), a_lesion(clock=4))
    user.open(study)
    page, before = user.reading, coded(user.reading.draft.report)
    tried = 0
    for tab in (0, 1, -1):
        turn_to(user, tab)
        for widget in [*page.report.findChildren(QWidget), *page.bar.findChildren(QWidget)]:
            if widget.isVisible() and widget.focusPolicy() != Qt.FocusPolicy.NoFocus:
                widget.setFocus()
                dictate(user, PROSE)
                assert coded(page.draft.report) == before
                if page.report.tabs.currentIndex() != tab % page.report.tabs.count():
                    turn_to(user, tab)
                tried += 1
    assert tried > 10
    assert drafts.report_state(session, study).versions == ()


def test_text_closes_an_open_list_or_menu_and_goes_on_in_the_note(user, session, study):
    drafted(session, study, a_lesion(category="5"))
    user.open(study)
    form, before = user.reading.report.lesion_form, coded(user.reading.draft.report)
    user.click(form.note)
    margin = form.terms.buttons["margin"].entries
    for open_it in (form.side.showPopup, form.management.showPopup, lambda: margin.popup(QPoint())):
        open_it()
        QTest.keyClick(QApplication.activePopupWidget().focusWidget() or margin, Qt.Key.Key_Down)
        dictate(user, "r\n")
        assert QApplication.activePopupWidget() is None
    assert (coded(user.reading.draft.report), user.reading.draft.lesion.note) == (before, "r\n" * 3)

    wheel = QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, -120), Qt.MouseButton.NoButton
    for choice in form.findChildren(QComboBox):
        event = QWheelEvent(*wheel, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(choice, event)
    assert coded(user.reading.draft.report) == before

    form.side.showPopup()
    for key in (Qt.Key.Key_Up, Qt.Key.Key_Return):
        QTest.keyClick(form.side.view(), key)
    assert user.reading.draft.lesion.side == "right"


def test_a_number_takes_digits_only_until_other_text_a_pause_or_another_lesion(user, session, study):
    drafted(session, study, a_lesion(category="5"), a_lesion(clock=4))
    user.open(study)
    form, draft = user.reading.report.lesion_form, user.reading.draft
    user.click(form.clock_face, form.clock_face.point(Side.RIGHT, 10, 6))
    dictate(user, "2,5 cm, 6 mm")
    assert (draft.lesion.side, draft.lesion.clock, draft.lesion.distance_cm) == ("right", 10, 2.5)
    assert draft.lesion.category == "5"

    user.type(form.sizes[0], "1")
    dictate(user, "2\t0.8\t9\t7")
    assert draft.lesion.size_mm == (12, 0.8, 9)

    for interruption in (lambda: form.sizes[0].guard.rest.start(0), lambda: draft.select(1)):
        user.type(form.sizes[0], "14")
        interruption()
        user.until(lambda: not form.sizes[0].hasFocus())
        dictate(user, "3")
        assert [lesion.size_mm[0] for lesion in draft.report.lesions] == [14, 10]


def test_text_goes_on_in_the_note_of_the_lesion_in_view_and_never_in_the_next_study(user, session, study):
    other = imported(session)
    drafted(session, study, a_lesion(), a_lesion(clock=4))
    user.open(study)
    draft = user.reading.draft
    user.click(user.reading.report.lesion_form.note)
    dictate(user, "no")
    user.click(user.pane.canvas)
    dictate(user, " skin")
    turn_to(user, 2)
    dictate(user, "soft")
    assert [lesion.note for lesion in draft.report.lesions] == ["no skin", "soft"]
    user.open(other)
    dictate(user, " thickening")
    assert drafts.report_state(session, other).draft is None
    assert drafts.report_state(session, study).draft.lesions[0].note == "no skin"


def test_only_a_click_or_the_chord_confirms_a_withdrawal_or_a_deletion(user, session, study):
    signed(session, study)
    user.open(study)
    bar = user.reading.bar
    ask(user, bar.acts["withdraw"].trigger)
    dictate(user, "wrong one\n\t \n")
    assert drafts.report_state(session, study).status == "signed"
    user.press("Ctrl+Return")
    assert drafts.report_state(session, study).latest.reason == "wrong one"
    assert "Testerová" in user.message

    user.click(bar.addendum)
    dialog = ask(user, bar.acts["delete"].trigger)
    dictate(user, " \n\t \n\t\t \n")
    assert drafts.report_state(session, study).draft
    user.click(dialog.yes)
    assert drafts.report_state(session, study).locked
