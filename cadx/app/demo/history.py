"""A simulated clinic's past, so that the demo's lists and charts have something to show. None of it is real."""

import random
from datetime import date, datetime, time, timedelta

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.categories import Category
from cadx.domain.clinic.follow_up import Kind, Note
from cadx.domain.clinic.outcomes import CANCERS, Pathology, Result
from cadx.domain.dates import add_months
from cadx.domain.lesion import Earlier, Lesion, Side
from cadx.domain.progress import Progress
from cadx.domain.report import Indication, Report, Version
from cadx.domain.study import DEMO_ISSUER, Patient, Study, StudyHeader
from cadx.domain.templates import fibroadenoma, simple_cyst
from cadx.reports.prose import sections
from cadx.storage.records import follow_up_notes, gaps, outcomes, pathology, preferences, reports, studies
from cadx.storage.store import Store

MODEL = "simulated"
READERS = ("Demo Reader A", "Demo Reader B", "Demo Reader C")
_DONE = "simulated history"
_PATIENTS = 360
# Two years, since an exam's outcome is known only after one.
_DAYS = 730
# By category: its weight in screening, its weight in diagnosis, and its chance of cancer.
_ODDS = {
    "0": (4, 1, 0),
    "1": (58, 22, 0.004),
    "2": (26, 31, 0.004),
    "3": (7, 17, 0.01),
    "4A": (3, 11, 0.07),
    "4B": (1.5, 7, 0.3),
    "4C": (0.5, 5, 0.75),
    "5": (0.3, 5, 0.97),
    "6": (0, 1, 0),
}
_Script = tuple[str, int, Result | None]
# (category, days ago, result), with no later visit: the usual open follow-ups, and a missed cancer.
_SCRIPTED: tuple[_Script, ...] = (
    ("4B", 52, None),
    ("4A", 9, None),
    ("5", 40, Result.BENIGN),
    ("3", 240, None),
    ("3", 170, None),
    ("0", 45, None),
    ("2", 500, Result.INVASIVE),
)
_STILL_CHASED_DAYS = 45
# The follow-up that an older result left, and why it was closed.
_SETTLED_AS = {
    **dict.fromkeys(CANCERS, (Kind.MALIGNANT, "Simulated: told and referred.")),
    Result.HIGH_RISK: (Kind.HIGH_RISK, "Simulated: excision was decided against."),
}


def simulate_year(session: Session, today: date, progress: Progress) -> None:
    """Add the simulated exams in one transaction, unless they are there already."""
    session.require(Right.REPORT)
    store = session.store
    with store.transaction():
        if preferences.fact(store, _DONE):
            return
        clinic = _Clinic(store, today, Report(edition=session.settings.edition, demonstration=True))
        for number in progress.track("Simulating a clinic's history", range(_PATIENTS)):
            clinic.see(number, _SCRIPTED[number] if number < len(_SCRIPTED) else None)
        clinic.leave_gaps(_PATIENTS)
        preferences.put_fact(store, _DONE, today.isoformat())
        session.log("simulated a history")


class _Clinic:
    def __init__(self, store: Store, today: date, blank: Report) -> None:
        self.blank = blank
        self.store, self.today, self.chance = store, today, random.Random(4200)
        self.exams = 0

    def see(self, number: int, script: _Script | None) -> None:
        chance, patient = self.chance, self._patient(number)
        indication = chance.choice(list(Indication))
        weights = [odds[indication is Indication.DIAGNOSTIC] for odds in _ODDS.values()]
        name = script[0] if script else chance.choices(list(_ODDS), weights)[0]
        category, day = Category(name), self.today - timedelta(script[1] if script else chance.randint(8, _DAYS))
        cancer = script[2] is Result.INVASIVE if script else chance.random() < _ODDS[name][2]
        lesion = self._lesion(category)
        study = self._exam(patient, day, indication, category, lesion, cancer)
        if script:
            self._scripted(study, day, lesion, script[2])
        elif lesion and category.suspicious:
            self._biopsy(study, day, lesion, cancer)
        elif cancer:
            self._result(study, day + timedelta(chance.randint(120, 330)), Result.INVASIVE, None)
        elif category is Category.INCOMPLETE and (back := day + timedelta(14)) < self.today - timedelta(7):
            self._work_up(patient, back)
        elif lesion and category is Category.PROBABLY_BENIGN:
            self._recheck(patient, day, lesion)

    def leave_gaps(self, first: int) -> None:
        """Add studies with no report, a partial one, and forgotten drafts."""
        for offset in range(5):
            study = self._study(self._patient(first + offset), self.today - timedelta(6 + 5 * offset), "")
            if offset == 0:
                studies.change(self.store, study.id, complete=False, expected=12)
            elif offset > 2:
                draft = self.blank.but(indication=Indication.DIAGNOSTIC)
                reports.put_draft(self.store, study.id, 0, draft, READERS[offset % 3])
                gaps.backdate_draft(self.store, study.id, self._moment(self.today - timedelta(5 * offset), 16))

    def _scripted(self, study: Study, day: date, lesion: Lesion | None, result: Result | None) -> None:
        if result:
            missed = result is Result.INVASIVE
            self._result(study, day + timedelta(300 if missed else 10), result, None if missed else lesion)
        elif lesion and lesion.category is Category.MODERATE_SUSPICION:
            text, at = "Simulated: left a message with the patient.", self._moment(day + timedelta(35), 11)
            follow_up_notes.add(
                self.store, Note(study.id, "biopsy", lesion.track, "4B", "contact", text, READERS[0], at)
            )

    def _work_up(self, patient: Patient, day: date) -> None:
        category = Category(self.chance.choice(["2", "2", "4A", "4C"]))
        lesion, cancer = self._lesion(category), self.chance.random() < _ODDS[category][2]
        study = self._exam(patient, day, Indication.DIAGNOSTIC, category, lesion, cancer)
        if lesion and category.suspicious:
            self._biopsy(study, day, lesion, cancer)

    def _biopsy(self, study: Study, day: date, lesion: Lesion, cancer: bool) -> None:
        found = [Result.INVASIVE] * 4 + [Result.DCIS] if cancer else [Result.BENIGN] * 9 + [Result.HIGH_RISK]
        if self.chance.random() < 0.95:
            self._result(study, day + timedelta(self.chance.randint(4, 25)), self.chance.choice(found), lesion)

    def _recheck(self, patient: Patient, first: date, lesion: Lesion) -> None:
        before = first
        for months in (6, 12):
            day = add_months(first, months) + timedelta(self.chance.randint(-10, 25))
            if day > self.today - timedelta(7) or self.chance.random() < 0.08:
                return
            category = Category.PROBABLY_BENIGN if self.chance.random() < 0.5 else Category.BENIGN
            earlier = Earlier(date=before, diameter_mm=lesion.diameter_mm, category=Category.PROBABLY_BENIGN)
            lesion, before = lesion.but(category=category).linked_to(lesion, earlier), day
            self._exam(patient, day, Indication.DIAGNOSTIC, category, lesion, False)
            if category is Category.BENIGN:
                return

    def _patient(self, number: int) -> Patient:
        born = self.today - timedelta(int(365.25 * self.chance.triangular(24, 88, 52)))
        return Patient(f"SIM{number + 1:04}", f"Simulated^Patient {number + 1:03}", DEMO_ISSUER, born, "F")

    def _lesion(self, category: Category) -> Lesion | None:
        chance = self.chance
        if category in (Category.INCOMPLETE, Category.NEGATIVE):
            return None
        size = round(min(60, max(3, chance.lognormvariate(2.7 if category.suspicious else 2.2, 0.45))))
        side = chance.choice(list(Side))
        outer = (9, 10, 10, 11) if side is Side.RIGHT else (1, 2, 2, 3)
        lesion = Lesion(
            track=f"{chance.getrandbits(128):032x}",
            side=side,
            clock=chance.choice([*range(1, 13), *outer, *outer]),
            distance_cm=chance.randint(1, 8),
            size_mm=(size, round(size * 0.6), round(size * 0.8)),
        )
        if category is Category.BENIGN:
            return simple_cyst(lesion)
        lesion = fibroadenoma(lesion).but(category=category)
        worry = {"3": 0, "4A": 0.25, "4B": 0.5}.get(category, 0.85)
        for descriptor in self.blank.lexicon.of(lesion.kind):
            if descriptor.suspicious and chance.random() < (worry if descriptor.required else worry / 4):
                lesion = lesion.described(descriptor.name, (chance.choice(descriptor.suspicious),))
        if chance.random() < 0.12:
            lesion = lesion.described(chance.choice(["posterior", "posterior", "orientation", "margin"]), ())
        return lesion

    def _study(self, patient: Patient, day: date, scanner: str) -> Study:
        self.exams += 1
        uid = f"2.25.{self.chance.getrandbits(120)}"
        header = StudyHeader(uid, patient, day, "090000", f"SIM-{self.exams:04}", "Simulated exam, no images")
        study = studies.find_or_add(self.store, header, scanner=scanner)
        studies.change(self.store, study, complete=True)
        return studies.get(self.store, study)

    def _exam(
        self,
        patient: Patient,
        day: date,
        indication: Indication,
        category: Category,
        lesion: Lesion | None,
        cancer: bool,
    ) -> Study:
        chance = self.chance
        study = self._study(patient, day, f"Simulated scanner {chance.randint(1, 2)}")
        report = self.blank.but(
            indication=indication,
            composition=chance.choice(self.blank.lexicon.compositions),
            lesions=(lesion,) if lesion else (),
            category=None if lesion else category,
        )
        leaning = (1, 1, 18) if cancer else (2, 4, 5) if category.suspicious else (6, 3, 1)
        version = Version(
            number=1,
            kind="original",
            report=report,
            sections=sections(report, day),
            signer=chance.choice(READERS),
            signed_at=self._moment(day, 9 + min(150, chance.lognormvariate(1.2, 1.2))),
            first_category=category if chance.random() < 0.94 else Category.PROBABLY_BENIGN,
            ai_category=chance.choices(("2", "3", "4/5"), leaning)[0] if lesion else None,
            ai_model=MODEL if lesion else None,
            document_key=f"{chance.getrandbits(128):032x}",
        )
        reports.add_version(self.store, study, 0, version)
        return study

    def _result(self, study: Study, day: date, result: Result, lesion: Lesion | None) -> None:
        if day > self.today:
            return
        track, side = (lesion.track, lesion.side) if lesion else (None, Side.LEFT)
        entry = Pathology(study.patient_row_id, day, result, track, side, "Simulated result")
        if result is Result.INVASIVE and lesion:
            entry = entry._replace(size_mm=lesion.diameter_mm, positive_nodes=self.chance.choice([0, 0, 0, 1, None]))
        pathology.add(self.store, entry)
        if result in _SETTLED_AS and (self.today - day).days > _STILL_CHASED_DAYS:
            kind, text = _SETTLED_AS[result]
            stored = max(one.id for one in outcomes.of_patient(self.store, entry.patient).pathology)
            at = self._moment(day + timedelta(7), 11)
            follow_up_notes.add(self.store, Note(None, kind, "", result, "closed", text, READERS[0], at, result=stored))

    @staticmethod
    def _moment(day: date, hours: float) -> datetime:
        return (datetime.combine(day, time()) + timedelta(minutes=round(hours * 60))).astimezone()
