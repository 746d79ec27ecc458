"""Import past reports from a table, so that a new site has its recalls and its audit from the first day."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from cadx.app.session import Session
from cadx.app.tables import read_table
from cadx.domain.access import Right
from cadx.domain.clinic.past_reports import PastReport, Standing, TableRow, read_reports, says_the_same
from cadx.domain.errors import BadInputError, NotFoundError
from cadx.domain.placeholders import loose_id
from cadx.domain.progress import Progress
from cadx.domain.report import Indication
from cadx.domain.study import Patient
from cadx.domain.written_dates import DateOrder
from cadx.storage.records import merges, past_reports, patients
from cadx.storage.records.erasure import Erased
from cadx.storage.records.past_reports import Import
from cadx.storage.store import Store

__all__ = ["Import", "import_reports", "list_imports", "preview", "remove_import"]

COLUMNS = {
    "patient id": ("MRN", "hospital number", "medical record number", "patient number", "patient no", "pat id", "ID"),
    "name": ("patient name", "full name", "patient"),
    "last name": ("surname", "family name"),
    "first name": ("given name", "forename"),
    "birth date": ("date of birth", "DOB", "born", "patient birth date"),
    "issuer": ("issuer of patient id",),
    "exam date": ("study date", "date of exam", "examination date", "date of examination", "scan date", "date"),
    "accession": ("accession number", "accession no"),
    "side": ("laterality", "breast", "breast side", "L/R", "R/L"),
    "category": ("BI-RADS", "BI-RADS category", "BI-RADS assessment", "final assessment", "assessment"),
    "indication": ("exam type", "reason for exam", "type"),
    "reader": ("radiologist", "reported by", "signed by", "read by"),
    "management": ("recommendation", "advice"),
    "recheck date": ("follow-up date", "recall date", "due date", "recheck on", "recheck"),
    "place": ("location", "position", "clock", "clock position", "quadrant"),
    "size": ("size mm", "size cm", "lesion size", "diameter", "diameter mm", "diameter cm"),
}
# Other workstations wait while one transaction runs.
_AT_ONCE = 200


def preview(
    session: Session, path: Path, order: DateOrder | None, indication: Indication | None, progress: Progress
) -> list[PastReport]:
    """Say what an import would do with each exam. Nothing is stored. `indication` is for the rows that give none."""
    session.require(Right.FOLLOW_UP)
    rows = read_table(path, COLUMNS, required=("patient id", "exam date", "category"))
    if not rows:
        raise BadInputError(f"{path.name} has no rows under its header.")
    table = [TableRow(row.label, _on_one_line(row.cells), row.headings.get("size", "")) for row in rows]
    reports, register = read_reports(table, order, indication, date.today()), _Register(session.store)
    with session.store.database.read():
        return [register.checked(report)[0] for report in progress.track("Matching past reports", reports)]


def _on_one_line(cells: dict[str, str]) -> dict[str, str]:
    return {name: " ".join(cell.replace("\0", " ").split()) for name, cell in cells.items()}


def import_reports(session: Session, reports: Sequence[PastReport], progress: Progress) -> list[PastReport]:
    """Store a preview's new reports, and say what became of each. What an interrupted import stored stays."""
    session.require(Right.FOLLOW_UP)
    store, done = session.store, list(reports)
    register, moment = _Register(store), past_reports.next_moment(store)
    # Oldest first, so that each lesion can be linked to its last sighting.
    new = sorted((one.exam.date, at) for at, one in enumerate(done) if one.exam and one.standing is Standing.NEW)
    for start in progress.track("Importing past reports", range(0, len(new), _AT_ONCE)):
        with store.database.write() as db:
            added = 0
            for _, at in new[start : start + _AT_ONCE]:
                done[at], named = register.checked(done[at])
                if (exam := done[at].exam) and done[at].standing is Standing.NEW:
                    named = named or patients.find_or_add_patient(db, done[at].patient)
                    study = past_reports.add(db, patients.kept(db, named), done[at], exam, moment)
                    merges.came_through(store, named, "studies", study)
                    added += 1
            if added:
                session.log("imported past reports", detail=f"{added} reports")
    return done


def list_imports(session: Session) -> list[Import]:
    session.require(Right.FOLLOW_UP)
    return past_reports.imports(session.store)


def remove_import(session: Session, import_id: int) -> tuple[int, int]:
    """Remove an import's reports, with their follow-ups. Count them, and the pathology results left with no lesion."""
    session.require(Right.ADMINISTER)
    with session.store.transaction():
        chosen = next((one for one in past_reports.imports(session.store) if one.id == import_id), None)
        if chosen is None:
            raise NotFoundError(f"There is no import {import_id}. `cadx past-reports list` lists them.")
        unlinked = past_reports.remove(session.store, chosen)
        session.log("removed past reports", detail=f"import {import_id}, {chosen.reports} reports")
    return chosen.reports, unlinked


class _Register:
    """The patients who are held here, and those whom the table has named so far."""

    def __init__(self, store: Store) -> None:
        self.store, self.erased = store, Erased(store)
        self.people: dict[str, list[Patient]] = {}
        self.newcomers: set[Patient] = set()
        for person in past_reports.people(store):
            self.people.setdefault(loose_id(person.patient_id), []).append(person)

    def checked(self, report: PastReport) -> tuple[PastReport, int | None]:
        """Give the report with its standing, and the record that names its patient if one is held."""
        if not report.exam:
            return report, None
        try:
            person, named = self._find(report.patient)
        except BadInputError as error:
            return report.failed(str(error)), None
        if not named and self.erased.had_id(person.patient_id, report.exam.date):
            return report.failed("The patient with this ID was erased, so her report is not kept."), None
        report = replace(report, patient=person, remark="" if named else "new patient")
        return (self._beside_her_exams(report, report.exam.date, named) if named and report.exam else report), named

    def _find(self, patient: Patient) -> tuple[Patient, int | None]:
        """A table has no issuer as a rule. An ID that lost its zeros needs the birth date as well as the name."""
        alike = self.people.setdefault(loose_id(patient.patient_id), [])
        known = [person for person in alike if not patient.issuer or person.issuer in ("", patient.issuer)]
        exact = [person for person in known if person.patient_id == patient.patient_id]
        vouched = [person for person in known if patient.real_birth_date and person.real_birth_date]
        with self.store.database.read() as db:
            for candidates in (exact, vouched):
                spelt = {replace(patient, patient_id=one.patient_id, issuer=one.issuer): one for one in candidates}
                held = [(one, named) for one in spelt if (named := patients.named_record(db, one))]
                if len({patients.kept(db, named) for _, named in held}) > 1:
                    raise BadInputError("Several patients' records fit. Merge them, or add the issuer of the ID.")
                if held:
                    return min(held, key=lambda found: found[1])
                if named_before := [one for one, person in spelt.items() if self._is_new(person, one)]:
                    return named_before[0], None
        if clash := exact or [person for person in known if person.has_name_and_birth_of(patient)]:
            other = f"{clash[0].display_name}, born {clash[0].real_birth_date or 'on an unknown day'}"
            raise BadInputError(f"The ID {clash[0].patient_id} is that of {other}. Check the ID, name and birth date.")
        alike.append(patient)
        self.newcomers.add(patient)
        return patient, None

    def _is_new(self, person: Patient, patient: Patient) -> bool:
        return person in self.newcomers and person.is_same_person(patient)

    def _beside_her_exams(self, report: PastReport, day: date, named: int) -> PastReport:
        with self.store.database.read() as db:
            hers = past_reports.reported(db, patients.kept(db, named))
            twins = [one for one in hers if past_reports.is_one_exam(day, report.accession, one)]
            if signed := next((one for one in twins if not one.from_table), None):
                return replace(report, standing=Standing.SIGNED_HERE, remark=f"study {signed.study}")
            # Two accessions on one day are two exams.
            same = [one for one in twins if one.accession == report.accession]
            if twin := next(iter(same or [one for one in twins if not (one.accession and report.accession)]), None):
                if says_the_same(report, *past_reports.rows_of(db, twin.study)):
                    return replace(report, standing=Standing.KNOWN, remark=f"study {twin.study}")
                return report.failed(f"It was imported before with other values, as study {twin.study}.")
        return report
