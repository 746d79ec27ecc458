import pytest
from PySide6.QtCore import QPoint, Qt

from cadx.ui.clinic.cases_dialog import CasesDialog
from cadx.ui.clinic.page import ClinicPage
from cadx.ui.clinic.pathology_dialog import PathologyDialog
from cadx.ui.clinic.statistics_page import StatisticsPage
from cadx.ui.widgets.dialogs import Question
from support.clinic import Clinic, a_lesion


@pytest.fixture
def shown(qtbot, session, jobs, settle):
    def show(kind):
        qtbot.addWidget(page := kind(session, jobs))
        page.resize(1366, 700)
        page.show()
        page.refresh()
        settle()
        return page

    return show


def answer(parent, text=""):
    (question,) = [found for found in parent.findChildren(Question) if found.isVisible()]
    question.answer.setText(text)
    question.yes.click()


def test_a_follow_up_is_noted_closed_by_its_result_and_opened_by_removing_it(session, shown, settle):
    Clinic(session).exam("007", "2024-01-10", "4B")
    tab = shown(ClinicPage).follow_ups
    tab.contact.click()
    answer(tab, "<b>Rang</b>")
    settle()
    assert "<b>Rang</b>" in tab.notes.toPlainText()

    tab.pathology.click()
    settle()
    dialog = tab.findChild(PathologyDialog)
    assert "007" in dialog.patient.text() and not dialog.add.isEnabled()
    dialog.form.outcome.choose("benign")
    for typed in ("02/03/2024", "2024-02-03"):
        dialog.form.day.setText(typed)
        dialog.add.click()
        settle()
        assert ("could be" in dialog.problem.text()) == ("/" in typed)
    dialog.accept()
    settle()
    assert list(tab.table.rows) == []

    tab.page.tabs.setCurrentWidget(tab.page.pathology)
    settle()
    tab.page.pathology.remove.click()
    answer(tab.page.pathology)
    settle()
    assert len(tab.table.rows) == 1


def test_a_count_filters_the_missing_data_and_a_row_opens_its_study(qtbot, session, shown):
    clinic = Clinic(session)
    clinic.study("unread", "2024-01-10")
    study = clinic.exam("007", "2024-01-10", a_lesion("2").described("margin", ()))
    page = shown(ClinicPage)
    assert len(page.missing.table.rows) == 2
    page.missing.counts.selectRow(page.missing.counts.rows.index(("Field", "margin", "1")))
    with qtbot.waitSignal(page.study_chosen) as chosen:
        qtbot.keyClick(page.missing.table, Qt.Key.Key_Return)
    assert chosen.args == [study]


def test_a_bar_lists_its_cases_and_a_run_is_saved(qtbot, session, shown, settle, tmp_path):
    clinic = Clinic(session)
    clinic.exam("a", "2024-01-10", "1")
    study = clinic.exam("b", "2024-03-10", "1", reader="Reader B")
    page = shown(StatisticsPage)
    qtbot.waitUntil(lambda: len(page.chart.spots) == 2, timeout=60_000)
    rightmost = max(spot.box.centre for spot in page.chart.spots)
    qtbot.mouseClick(page.chart, Qt.MouseButton.LeftButton, pos=QPoint(*map(int, rightmost)))
    settle()
    with qtbot.waitSignal(page.study_chosen) as chosen:
        qtbot.keyClick(page.findChild(CasesDialog).table, Qt.Key.Key_Return)
    assert chosen.args == [study]

    page.reader.choose("Reader B")
    page.reader.activated.emit(2)
    settle()
    page.save.click()
    answer(page, "Annual")
    settle()
    assert page.summary.text().startswith("As saved: 1 signed exams") and not page.reader.isEnabled()
    page.export_to(tmp_path / "a.csv")
    settle()
    assert "Reader B" in (tmp_path / "a.csv").read_text(encoding="utf-8")
