"""Whose result a laboratory's row is, and of which lesion. Where two answers fit, a person chooses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from cadx.domain.categories import NEGATIVE_OR_BENIGN
from cadx.domain.clinic.lab_words import DateOrder, read_date, read_result, read_side, readings
from cadx.domain.clinic.outcomes import LesionRow, Pathology
from cadx.domain.dates import add_months
from cadx.domain.errors import BadInputError
from cadx.domain.study import Patient, folded

_LOOK_BACK_MONTHS = 24


class Fit(StrEnum):
    MATCHED = "matched"
    KNOWN = "already entered"
    AMBIGUOUS = "ambiguous"
    UNMATCHED = "unmatched"
    UNREADABLE = "unreadable"


class Reported(NamedTuple):
    date: date
    accession: str
    lesion: LesionRow

    def __str__(self) -> str:
        return f"{self.lesion.name}, category {self.lesion.category} on {self.date}"


@dataclass
class Chart:
    """What the workspace holds on one patient. Her lesions are oldest first."""

    row_id: int
    patient: Patient
    lesions: list[Reported] = field(default_factory=list)
    results: list[Pathology] = field(default_factory=list)


@dataclass(frozen=True)
class Match:
    row: str
    cells: Mapping[str, str]
    fit: Fit
    why: str
    # Set once the patient is certain. An ambiguous row then offers the lesions that it could belong to.
    patient: Patient | None = None
    result: Pathology | None = None
    choices: Sequence[Reported] = ()

    @property
    def settled(self) -> bool:
        return self.fit in (Fit.MATCHED, Fit.KNOWN)

    def filed_under(self, choice: Reported | None) -> "Match":
        assert self.result
        if choice is None:
            return replace(self, fit=Fit.MATCHED, why="no reported lesion", result=self.result._replace(track=None))
        result = self.result._replace(track=choice.lesion.track, side=choice.lesion.side or self.result.side)
        return replace(self, fit=Fit.MATCHED, why=str(choice), result=result)


def loose_id(patient_id: str) -> str:
    """Reduce an ID to what a spreadsheet leaves of it: no case and no leading zeros."""
    return patient_id.casefold().lstrip("0")


class Matcher:
    """Matches the rows of one file, in order, to patients and lesions."""

    def __init__(self, charts: Mapping[str, Sequence[Chart]], order: DateOrder | None, today: date) -> None:
        self._charts, self._order, self._today = charts, order, today
        self._claimed: set[int] = set()
        self._new: set[Pathology] = set()

    def match(self, row: str, cells: Mapping[str, str]) -> Match:
        try:
            result, side = read_result(cells["result"], cells["diagnosis"]), read_side(cells["side"])
            if (day := read_date(cells["biopsy date"], self._order)) > self._today:
                raise BadInputError(f"The date {day} is in the future.")
        except BadInputError as error:
            unsure = len(readings(cells["biopsy date"], self._order)) > 1
            return Match(row, cells, Fit.AMBIGUOUS if unsure else Fit.UNREADABLE, str(error))
        chart = self._whose(cells)
        if not isinstance(chart, Chart):
            return Match(row, cells, *chart)
        entry = Pathology(chart.row_id, day, result, None, side, cells["diagnosis"] or cells["result"])
        match = _which_lesion(Match(row, cells, Fit.AMBIGUOUS, "", chart.patient, entry), entry, chart)
        return replace(match, fit=Fit.KNOWN, why="") if self._is_known(match, chart) else match

    def _whose(self, cells: Mapping[str, str]) -> Chart | tuple[Fit, str]:
        wanted = cells["patient id"]
        near = self._charts.get(loose_id(wanted), ()) if wanted else ()
        if not near:
            return Fit.UNMATCHED, "No patient has this ID." if wanted else "It has no patient ID."
        fitting = [chart for chart in near if self._could_be(chart.patient, cells)]
        if not fitting:
            return Fit.UNMATCHED, "The patient with this ID has another name, birth date or issuer."
        exact = [chart for chart in fitting if chart.patient.patient_id == wanted]
        if not exact:
            return Fit.AMBIGUOUS, f"No patient has this ID, but one has {fitting[0].patient.patient_id}. Correct it."
        # An ID that may have lost its zeros could be the longer one.
        if sum(len(chart.patient.patient_id) >= len(wanted) for chart in fitting) > 1:
            return Fit.AMBIGUOUS, "Several patients fit this ID. Add a name, birth date or issuer column."
        return exact[0]

    def _could_be(self, patient: Patient, cells: Mapping[str, str]) -> bool:
        if cells["issuer"] and patient.issuer and folded(cells["issuer"]) != folded(patient.issuer):
            return False
        dated = bool(cells["birth date"] and patient.born)
        if dated and patient.born not in readings(cells["birth date"], None):
            return False
        given = set(folded(f"{cells['name']} {cells['last name']} {cells['first name']}").split())
        known = set(folded(patient.name).split())
        return given <= known or known <= given or (dated and bool(given & known))

    def _is_known(self, match: Match, chart: Chart) -> bool:
        entry = match.result
        assert entry
        same = [
            old
            for old in chart.results
            if (old.date, old.result) == (entry.date, entry.result) and entry.side in (None, old.side)
        ]
        if match.fit is Fit.MATCHED:
            repeated = (gist := entry._replace(diagnosis="")) in self._new
            self._new.add(gist)
            same = [old for old in same if entry.track in (None, old.track)]
            self._claimed.update(old.id for old in same[:1])
            return repeated or bool(same)
        # Settled by hand before. Each entry answers for one row, since two lesions can have the same result.
        unclaimed = [old.id for old in same if old.id not in self._claimed]
        self._claimed.update(unclaimed[:1])
        return bool(unclaimed)


def _which_lesion(match: Match, entry: Pathology, chart: Chart) -> Match:
    since = add_months(entry.date, -_LOOK_BACK_MONTHS)
    reported = [r for r in chart.lesions if r.date <= entry.date and (r.date >= since or r.lesion.needs_tissue)]
    latest = {r.lesion.track: r for r in reported}.values()
    choices = [r for r in latest if entry.side is None or r.lesion.side in (None, entry.side)]
    match = replace(match, choices=choices)
    # A laboratory's accession number is often its own, so one that is not hers says nothing.
    named = [r for r in reported if r.accession and r.accession == match.cells["accession"]]
    if number := match.cells["lesion"].removesuffix(".0"):
        fitting = {r.lesion.track: r for r in named or reported if str(r.lesion.number) == number}
        if len(fitting) == 1 and entry.side in (None, (only := fitting.popitem()[1]).lesion.side):
            return match.filed_under(only)
        return replace(match, why=f'"{number[:20]}" is not the number of exactly one of her lesions on that side.')
    answered = {result.track for result in chart.results}
    if not choices and any(r.lesion.needs_tissue and r.lesion.track not in answered for r in latest):
        return replace(match, why=f"Her lesion that awaits pathology is not on the {entry.side}. Check the side.")
    if named:
        choices = [r for r in named if entry.side is None or r.lesion.side in (None, entry.side)] or choices
    if not any(r.lesion.needs_tissue or r.lesion.category not in NEGATIVE_OR_BENIGN for r in choices):
        return match.filed_under(None)
    if len(choices) > 1:
        return replace(match, why=f"It could be any of {len(choices)} lesions. Choose one, or add a lesion column.")
    if not (entry.side and choices[0].lesion.side) and not choices[0].lesion.needs_tissue:
        return replace(match, why="The side is not known, and no biopsy was advised. Choose the lesion, or none.")
    return match.filed_under(choices[0])
