"""The list of all stored results."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from cadx.app.clinic import pathology, pathology_lists
from cadx.domain.clinic.lab_rows import one_line
from cadx.domain.clinic.outcomes import MALIGNANT
from cadx.ui import theme
from cadx.ui.clinic.list_buttons import ListButtons
from cadx.ui.clinic.pathology_concordance import ConcordanceDialog, in_full
from cadx.ui.clinic.pathology_dialog import PathologyDialog
from cadx.ui.failures import Write
from cadx.ui.jobs import Lane
from cadx.ui.widgets.blocks import button, column, row
from cadx.ui.widgets.dialogs import Question
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Columns, Table

_COLUMNS: Columns = {
    "Taken": lambda found: found[0].date,
    "Patient": lambda found: found[1].display_name,
    "ID": lambda found: found[1].patient_id,
    "Side": lambda found: found[0].side,
    "Result": lambda found: found[0].result,
    "Filed under": lambda found: "a lesion" if found[0].track else "no lesion",
    "Concordant": lambda found: {True: "yes", False: "no"}.get(found[0].concordant),
    "Diagnosis": lambda found: one_line(found[0].diagnosis),
}


class ResultsTab(QWidget):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page = page
        empty = "No pathology yet. Import a laboratory's file in the inbox, or enter a result from a follow-up."
        self.table = Table(_COLUMNS, empty, lambda found: theme.DANGER if found[0].result in MALIGNANT else None)
        self.remove = button("Remove…", self._ask_remove, "danger")
        self.judge = button("Concordance…", self._open_concordance)
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setFixedHeight(110)
        self.table.selected.connect(self._describe)
        self.lists = ListButtons(page, self.table, "pathology", pathology_lists.of_results)
        entering = button("Enter a result found elsewhere…", self._ask_patient)
        top = row(entering, None, self.judge, self.remove, self.lists)
        self.setLayout(column(top, self.table, self.details, margin=10))
        self._describe()

    def refresh(self) -> None:
        self.page.jobs.run(
            self, lambda _: pathology.list_results(self.page.session), self.table.show_rows, lane=Lane.LONG
        )

    def _describe(self) -> None:
        found = self.table.current
        self.remove.setEnabled(found is not None)
        self.judge.setEnabled(bool(found and found[0].track))
        self.details.setPlainText(in_full(found[0]) if found else "")

    def _open_concordance(self) -> None:
        ConcordanceDialog(self.page, self.table.current[0].id).finished.connect(self.page.refresh)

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
