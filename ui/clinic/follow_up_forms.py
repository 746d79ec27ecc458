"""The small forms of the follow-up list. Each calls `changed` once it has stored something."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from cadx.app.clinic import contacts, follow_ups, pathology
from cadx.app.clinic.follow_ups import Entry
from cadx.app.studies import worklist
from cadx.domain.clinic.contact_details import ContactDetails
from cadx.domain.clinic.follow_up import Kind
from cadx.domain.progress import Progress
from cadx.domain.study import Study
from cadx.domain.written_dates import read_date
from cadx.ui.failures import Write
from cadx.ui.widgets.blocks import Choice
from cadx.ui.widgets.dialogs import Question, show_failures
from cadx.ui.widgets.form_dialog import FormDialog, Typed
from cadx.ui.widgets.page import Page

KINDS = {
    Kind.MALIGNANT: "Malignant: tell and refer",
    Kind.SUSPICIOUS: "Suspicious result",
    Kind.DISCORDANT: "Discordant result",
    Kind.HIGH_RISK: "High-risk result",
    Kind.INADEQUATE: "Inadequate sample",
    Kind.BIOPSY: "Awaiting pathology",
    Kind.INCOMPLETE: "More imaging",
    Kind.RECHECK: "Recheck",
    Kind.MANUAL: "Opened by hand",
}
_DAY = "YYYY-MM-DD"
_Changed = Callable[[], object]


def naming(entry: Entry) -> str:
    asked = entry.follow_up
    about = f"Category {asked.category}, {asked.about}" if asked.category else asked.about.capitalize()
    return f"{entry.case.patient_name} · {entry.case.patient_id}\n{about}: awaits {asked.awaited}."


def book(page: Page, entry: Entry, changed: _Changed) -> None:
    def work(typed: Typed, _: Progress) -> None:
        day = read_date(typed["Day"]) if typed["Day"].strip() else None
        follow_ups.book(page.session, entry.follow_up.id, day, typed["Note"])

    booked = entry.standing.booked
    form = FormDialog(page, page.jobs, "Book", naming(entry))
    form.text("Day", str(booked or ""), "Empty cancels the booking" if booked else _DAY, needed=not booked)
    form.text("Note", hint="Such as where", needed=False).run("Save", work, lambda _: changed())


def open_by_hand(page: Page, changed: _Changed) -> None:
    session = page.session

    def ask(study: Study) -> None:
        def work(typed: Typed, _: Progress) -> None:
            follow_ups.open_follow_up(session, study.id, typed["Awaited"], read_date(typed["Due"]))

        whose = f"{study.patient.display_name} · {study.patient.patient_id}\nExam of {study.date or 'an unknown day'}"
        form = FormDialog(page, page.jobs, "Open a follow-up", whose).text("Awaited", hint="Such as an MRI")
        form.text("Due", hint=_DAY).run("Open", work, lambda _: changed())

    def find(number: str) -> None:
        page.jobs.run(page, lambda _: worklist.get_study(session, pathology.study_of(session, number)), ask)

    Question(page, "Open a follow-up", "Whose is it?", "Continue", find, prompt="Patient ID or accession number")


def close_old(page: Page, changed: _Changed) -> None:
    session = page.session

    def confirm(entries: list[Entry]) -> None:
        def close(reason: str) -> None:
            write = Write("The old follow-ups were not closed", None, "close old follow-ups", repeatable=False)
            page.jobs.run(
                page, lambda _: follow_ups.close_all(session, entries, reason), lambda _: changed(), write=write
            )

        if not entries:
            page.said.emit("No open follow-up of that kind is so old.")
            return
        text = f"{len(entries):,} fell due from {entries[0].follow_up.due} to {entries[-1].follow_up.due}."
        Question(page, "Close them all?", f"{text} Each can be reopened.", "Close them", close, prompt="Reason")

    def find(typed: Typed, _: Progress) -> list[Entry]:
        return follow_ups.due_before(session, typed["Kind"], read_date(typed["Due before"]))

    form = FormDialog(page, page.jobs, "Close old follow-ups", "For past years, whose patients were seen to long ago.")
    form.choice("Kind", Choice((words, kind) for kind, words in KINDS.items()), Kind.RECHECK)
    form.text("Due before", hint=f"{_DAY}, at least a year ago").run("Count them", find, confirm, long=True)


def edit_details(page: Page, entry: Entry, details: ContactDetails, changed: _Changed) -> None:
    def work(typed: Typed, _: Progress) -> None:
        fields = {caption.lower(): text for caption, text in typed.items()}
        contacts.set_details(page.session, entry.follow_up.patient, fields)

    form = FormDialog(page, page.jobs, "Contact details", f"{entry.case.patient_name} · {entry.case.patient_id}")
    form.paragraph("Address", details.address, "As it goes on the envelope, without her name")
    form.text("Phone", details.phone, needed=False).text("Email", details.email, needed=False)
    form.run("Save", work, lambda _: changed())


def import_details(page: Page, changed: _Changed) -> None:
    def done(imported: contacts.Imported) -> None:
        page.said.emit(f"Patients whose details changed: {imported.changed:,}. The same: {imported.unchanged:,}.")
        show_failures(page, "These rows were not taken", imported.skipped)
        changed()

    text = "A CSV or xlsx table. A row is taken if its patient ID, name and birth date are those of a patient here."
    form = FormDialog(page, page.jobs, "Import contact details", text).path("File", QFileDialog.FileMode.ExistingFile)
    form.run("Import", lambda typed, _: contacts.import_details(page.session, Path(typed["File"])), done, long=True)
