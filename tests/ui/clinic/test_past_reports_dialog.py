from cadx.ui.clinic.past_reports_dialog import PastReportsDialog
from cadx.ui.clinic.statistics_page import StatisticsPage
from cadx.ui.widgets.dialogs import Question


def test_preview_import_and_remove(qtbot, session, jobs, settle, tmp_path):
    table = tmp_path / "past.csv"
    table.write_text("ID,Name,Date,Category\n7,Test^Anna,03/04/2024,3\n8,Test^Berta,2024-05-06,9\n")
    qtbot.addWidget(page := StatisticsPage(session, jobs))
    page.refresh()
    settle()
    page.past.click()
    dialog = page.findChild(PastReportsDialog)
    dialog.read(table)
    settle()
    assert "2 failed" in dialog.counts.text() and not dialog.store.isEnabled()

    dialog.order.choose("day-first")
    dialog.order.activated.emit(1)
    settle()
    dialog.store.click()
    settle()
    assert [report.rows for report in dialog.table.rows] == [("row 3",)] and "not a BI-RADS" in dialog.detail.text()
    assert "1 past reports" in page.summary.text() and "2024-04-03" in dialog.imports.currentText()

    dialog.remove.click()
    dialog.findChild(Question).yes.click()
    settle()
    assert page.statistics.exams == 0 and dialog.imports.isHidden()
