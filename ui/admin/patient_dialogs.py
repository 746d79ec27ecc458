"""The forms and questions of the Patients page. Each acts on the record as it was shown when it was opened."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QFileDialog

from cadx.app.admin import identities, opt_out_register
from cadx.app.admin.identities import Mended
from cadx.app.admin.patient_search import PatientFile
from cadx.app.studies import patients
from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.domain.study import Patient, Study
from cadx.domain.written_dates import read_date
from cadx.ui.failures import Write
from cadx.ui.widgets.blocks import Choice
from cadx.ui.widgets.dialogs import Notice, Question
from cadx.ui.widgets.form_dialog import FormDialog, Typed

if TYPE_CHECKING:
    from cadx.ui.admin.patients_page import PatientsPage

_TEXTS = {"Name": "name", "ID": "patient_id", "Issuer": "issuer", "Sex": "sex"}
_AS_FILED, _TYPED = "as filed", "typed"


def _who(file: PatientFile) -> str:
    return f"P{file.record.id}"


def _ask_identity(form: FormDialog, person: Patient) -> FormDialog:
    form.text("Name", person.name, "Family, Given", needed=False).text("ID", person.patient_id, needed=False)
    form.text("Issuer", person.issuer, needed=False).text(
        "Born", str(person.born or ""), "Year-month-day", needed=False
    )
    return form.text("Sex", person.sex, "F, M or O", needed=False)


def _identity(typed: Typed, was: Patient) -> dict[str, Any]:
    """Give the fields of `Patient` that were changed in the form."""
    fields = {name: typed[caption] for caption, name in _TEXTS.items() if typed[caption] != getattr(was, name)}
    born = typed["Born"].strip()
    return fields if born == str(was.born or "") else {**fields, "born": read_date(born) if born else None}


class PatientDialogs:
    def __init__(self, page: "PatientsPage") -> None:
        self._page, self._session = page, page.session

    def _store(self, failure: str, work: Callable[[], Any], done: Callable[[Any], object]) -> None:
        write = Write(failure, None, (failure, "patients"), repeatable=False)
        self._page.jobs.run(self._page, lambda _: work(), done, write=write)

    def _tell(self, said: str, to_do: Sequence[str] = ()) -> None:
        self._page.said.emit(said)
        self._page.refresh()
        if to_do:
            Notice(self._page, "There is more to see to", "\n\n".join([said, *to_do]))

    def _mended(self, mended: Mended) -> None:
        self._tell(mended.done, mended.to_do)

    def _close_studies(self, *files: PatientFile) -> None:
        for file in files:
            self._page.changing.emit(file.record.id)

    def merge(self, kept: PatientFile, other: PatientFile) -> None:
        def merge(_: str) -> None:
            self._close_studies(kept, other)
            self._page.let_go()
            work = partial(identities.merge, self._session, _who(kept), _who(other))
            self._store("The records were not merged", work, self._mended)

        text = (
            f"{other.record.label} will be filed under {kept.record.label}, with her studies, reports, pathology and "
            "follow-ups. The merge can be undone."
        )
        Question(self._page, "Are these one person?", text, "Merge", merge)

    def mark_distinct(self, one: PatientFile, other: PatientFile) -> None:
        self._page.let_go()
        self._store(
            "The records were not marked as different people",
            partial(identities.mark_distinct, self._session, _who(one), _who(other)),
            lambda _: self._tell(f"{_who(one)} and {_who(other)} are no longer listed as duplicates."),
        )

    def undo_merge(self, file: PatientFile) -> None:
        self._close_studies(file)
        merged = [(f"P{m.merged} {m.patient.display_name}, ID {m.patient.patient_id}", m.merged) for m in file.merges]
        text = f"The record gets back its studies and results from {file.record.label}, also those that came since."
        form = FormDialog(self._page, self._page.jobs, "Undo a merge", text)
        form.choice("Record", Choice(merged), merged[-1][1]).run(
            "Undo", lambda typed, _: identities.undo_merge(self._session, f"P{typed['Record']}"), self._mended
        )

    def correct(self, file: PatientFile, study: Study | None) -> None:
        """Correct the record, with the name of the study that is selected in it."""
        self._close_studies(file)
        person, who = (study.patient, study.id) if study else (file.record.patient, _who(file))
        text = (
            "For a slip in this woman's own details. The name changes in each of her studies that has it. A signed "
            "report that names her wrongly must then be reissued. If a study is another woman's, move it instead."
        )
        _ask_identity(FormDialog(self._page, self._page.jobs, f"Correct {file.record.label}", text), person).run(
            "Correct", lambda typed, _: identities.correct(self._session, who, **_identity(typed, person)), self._mended
        )

    def move(self, file: PatientFile, study: Study, beside: PatientFile | None) -> None:
        nobody = Patient("", "")

        def move(typed: Typed, _: Progress) -> Mended:
            to, fields = typed["To"], _identity(typed, nobody)
            if to is None or bool(fields) != (to == _TYPED):
                raise BadInputError(
                    "Choose whose study it is. Fill in the details only for someone who is not offered."
                )
            chosen = replace(nobody, **fields) if fields else None if to == _AS_FILED else to
            return identities.move_study(self._session, study.id, chosen)

        self._close_studies(file)
        offered = [(beside.record.label, _who(beside))] if beside else []
        offered += [("The patient whom its own files name", _AS_FILED), ("The patient given below", _TYPED)]
        text = (
            f"The exam of {study.date or 'no date'} leaves {file.record.label}, with its report, follow-ups and "
            "pathology. A signed report must then be withdrawn or reissued."
        )
        form = FormDialog(self._page, self._page.jobs, f"Move study {study.id}", text)
        _ask_identity(form.choice("To", Choice(offered), None), nobody).run("Move", move, self._mended)

    def remove(self, file: PatientFile, study: Study) -> None:
        def remove(_: str) -> None:
            self._close_studies(file)
            work = partial(patients.remove_study, self._session, study.id)
            self._store("The study was not removed", work, lambda _: self._tell(f"Removed study {study.id}."))

        text = (
            f"The exam of {study.patient.display_name} on {study.date or 'no date'} will be deleted for good, with its "
            "images and any draft. Her pathology stays."
        )
        Question(self._page, f"Remove study {study.id}?", text, "Remove", remove)

    def erase(self, file: PatientFile) -> None:
        def ask(plan: patients.Erasure) -> None:
            text = (
                f"{' and '.join(record.label for record in plan.records)}: all her studies, images, reports and "
                "pathology will be erased from this workspace for good. Archives, backups and exports keep theirs."
            )
            words = "\n\n".join([text, *plan.left[:5]])
            Question(self._page, "Erase this patient?", words, "Erase", partial(erase, plan), prompt="Type ERASE")

        def erase(plan: patients.Erasure, typed: str) -> None:
            if typed.casefold() != "erase":
                self._page.complained.emit("Nothing was erased: the word typed was not ERASE.")
                return
            for record in plan.records:
                self._page.erasing.emit(record.id)
            work = partial(patients.erase_patient, self._session, _who(file))
            self._store("The patient was not erased", work, lambda erased: self._tell(str(erased), erased.left))

        self._page.jobs.run(self._page, lambda _: patients.plan_erasure(self._session, _who(file)), ask)

    def switch_opt_out(self, file: PatientFile) -> None:
        is_out, label = file.record.opted_out, file.record.label

        def switch(_: str = "") -> None:
            said = f"The opt-out of {label} is lifted." if is_out else f"{label} has opted out of research."
            work = partial(patients.set_opted_out, self._session, _who(file), not is_out)
            self._store("The opt-out was not changed", work, partial(self._tell, said))

        if is_out:
            Question(self._page, "Lift the opt-out?", f"{label} may then be exported for research.", "Lift", switch)
        else:
            switch()

    def load_opt_outs(self) -> None:
        def load(typed: Typed, _: Progress) -> opt_out_register.Loaded:
            table, number = typed["Table"].strip(), typed["Or one ID"].strip()
            if bool(table) == bool(number):
                raise BadInputError("Give either a table or one ID.")
            if number:
                return opt_out_register.add_id(self._session, number)
            return opt_out_register.load_table(self._session, Path(table).expanduser())

        text = 'A CSV or xlsx table with a "patient ID" column. An ID that is not here yet is left out once it comes.'
        form = FormDialog(self._page, self._page.jobs, "Add opt-outs", text)
        form.path("Table", QFileDialog.FileMode.ExistingFile, needed=False).text("Or one ID", needed=False)
        form.run("Add", load, lambda loaded: self._tell(str(loaded), loaded.failures), long=True)

    def confirm_opt_outs(self) -> None:
        def confirm(_: str) -> None:
            work = partial(opt_out_register.confirm, self._session)
            self._store("The opt-outs were not confirmed", work, lambda _: self._tell("Exports may go on."))

        text = "Confirm only once every opt-out and erasure since the backup has been entered here again."
        Question(self._page, "Are the opt-outs and erasures up to date?", text, "Confirm", confirm)
