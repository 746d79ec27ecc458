"""Running the clinic: follow-ups, missing data and pathology."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QTabWidget, QWidget

from cadx.app.clinic import missing, pathology
from cadx.app.session import Session
from cadx.domain.clinic.outcomes import MALIGNANT
from cadx.ui import theme
from cadx.ui.clinic.follow_up_tab import FollowUpTab
from cadx.ui.clinic.pathology_dialog import PathologyDialog
from cadx.ui.clinic.pathology_import import PathologyImport
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import button, column, label, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns, Table

_GAP_COLUMNS: Columns = {
    "Kind": lambda gap: gap.kind,
    "Exam": lambda gap: gap.case.date,
    "Patient": lambda gap: gap.case.patient_name,
    "ID": lambda gap: gap.case.patient_id,
    "Accession": lambda gap: gap.case.accession,
    "Reader": lambda gap: gap.case.reader,
    "What is missing": lambda gap: gap.detail,
}
_RESULT_COLUMNS: Columns = {
    "Taken": lambda found: found[0].date,
    "Patient": lambda found: found[1].display_name,
    "ID": lambda found: found[1].patient_id,
    "Side": lambda found: found[0].side,
    "Result": lambda found: found[0].result,
    "Filed under": lambda found: "a lesion" if found[0].track else "no lesion",
    "Diagnosis": lambda found: found[0].diagnosis,
}


class ClinicPage(Page):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.follow_ups, self.missing, self.pathology = FollowUpTab(self), MissingTab(self), PathologyTab(self)
        self.tabs = QTabWidget()
        self._parts = (self.follow_ups, self.missing, self.pathology)
        for part, title in zip(self._parts, ("Follow-ups", "Missing data", "Pathology"), strict=True):
            self.tabs.addTab(part, title)
        self.follow_ups.counted.connect(lambda count: self.tabs.setTabText(0, f"Follow-ups ({count:,})"))
        self.missing.counted.connect(lambda count: self.tabs.setTabText(1, f"Missing data ({count:,})"))
        self.tabs.currentChanged.connect(lambda index: self._parts[index].refresh())
        self.setLayout(column(self.tabs))

    def refresh(self) -> None:
        for part in self._parts:
            part.refresh()


class MissingTab(QWidget):
    counted = Signal(int)

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        self._gaps: list[missing.Gap] = []
        self.table = Table(_GAP_COLUMNS, "Nothing is missing.")
        self.table.opened.connect(lambda gap: page.study_chosen.emit(gap.case.study))
        # Each count is also a filter.
        self.counts = Table({"Count": lambda count: count[2], "Show": lambda count: ": ".join(filter(None, count[:2]))})
        self.counts.setFixedWidth(310)
        self.counts.selected.connect(self._filter)
        hint = label('Enter or a double click opens the study. "Absent" is an answer, and is never listed.', "muted")
        self.setLayout(column(row(self.counts, self.table, spacing=10), hint, margin=10))

    def refresh(self) -> None:
        self.page.jobs.run(self, lambda _: missing.check(self.page.session), self._show, lane=Lane.LONG)

    def _show(self, found: missing.Missing) -> None:
        self._gaps = found.gaps
        groups = {"": found.by_kind, "Field": found.by_field, "Reader": found.by_reader}
        counts = [(group, name, str(n)) for group, numbers in groups.items() for name, n in numbers.items()]
        self.counts.show_rows([("Everything", "", str(len(found.gaps))), *counts], row_id=lambda count: count[:2])
        self.counted.emit(len(found.gaps))

    def _filter(self) -> None:
        group, name, _ = self.counts.current or ("Everything", "", "")

        def wanted(gap: missing.Gap) -> bool:
            if group == "Reader":
                return name == (gap.case.reader or missing.NO_READER)
            return name in gap.fields if group == "Field" else name in ("", gap.kind)

        self.table.show_rows(list(filter(wanted, self._gaps)), row_id=lambda gap: (gap.case.study, gap.detail))


class PathologyTab(QWidget):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        empty = "No pathology yet. Import a laboratory's file, or enter a result from a follow-up or a signed lesion."
        self.table = Table(_RESULT_COLUMNS, empty, lambda found: theme.DANGER if found[0].result in MALIGNANT else None)
        self.remove = button("Remove…", self._ask_remove, "danger")
        self.table.selected.connect(lambda: self.remove.setEnabled(self.table.current is not None))
        self.remove.setEnabled(False)
        elsewhere = button("Enter a result found elsewhere…", self._ask_patient)
        top = row(button("Import a laboratory's file…", self._ask_file, "primary"), elsewhere, None, self.remove)
        self.setLayout(column(top, self.table, margin=10))

    def refresh(self) -> None:
        self.page.jobs.run(
            self, lambda _: pathology.list_results(self.page.session), self.table.show_rows, lane=Lane.LONG
        )

    def _ask_file(self) -> None:
        dialog = QFileDialog(self, "Import pathology", "", "Tables (*.csv *.xlsx *.tsv *.txt)")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(lambda name: self.preview(Path(name)))
        dialog.open()

    def preview(self, path: Path) -> PathologyImport:
        dialog = PathologyImport(self, self.page.session, self.page.jobs, path)
        dialog.imported.connect(lambda added: self.page.said.emit(f"Imported {added:,} pathology results."))
        dialog.accepted.connect(self.page.refresh)
        return dialog

    def _ask_patient(self) -> None:
        session, jobs = self.page.session, self.page.jobs

        def enter(study: int) -> None:
            PathologyDialog(self, session, jobs, study, "").finished.connect(self.page.refresh)

        def find(number: str) -> None:
            jobs.run(self, lambda _: pathology.study_of(session, number), enter)

        text = "A cancer that no report here described still counts in the audit, as a false negative. Whose is it?"
        Question(self, "A result found elsewhere", text, "Continue", find, prompt="Patient ID or accession number")

    def _ask_remove(self) -> None:
        entry, patient = self.table.current

        def remove(_: str) -> None:
            write = Write(f"{patient.display_name}: the result was not removed", None, entry, repeatable=False)
            self.page.jobs.run(
                self,
                lambda _: pathology.remove(self.page.session, entry.id),
                lambda _: self.page.refresh(),
                write=write,
            )

        text = f"{patient.display_name}: {entry.result}, taken on {entry.date}. A follow-up that it closed opens again."
        Question(self, "Remove this result?", text, "Remove", remove)
