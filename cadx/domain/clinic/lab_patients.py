"""Whose result a laboratory's row is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from cadx.domain import names
from cadx.domain.clinic.lab_results import LabResult
from cadx.domain.clinic.lab_rows import LabRow
from cadx.domain.clinic.outcomes import LesionRow
from cadx.domain.placeholders import loose_id
from cadx.domain.study import Patient, folded
from cadx.domain.written_dates import could_mean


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
    # The records that were merged into hers, and the other names of her studies, each with its record's id.
    aliases: list[tuple[int, Patient]] = field(default_factory=list)
    lesions: list[Reported] = field(default_factory=list)
    results: list[LabResult] = field(default_factory=list)
    # The dates of her studies that are still to be reported.
    unsigned: list[date] = field(default_factory=list)
    accessions: set[str] = field(default_factory=set)
    has_blocked_study: bool = False

    @property
    def latest(self) -> list[Reported]:
        """Each of her lesions as it was last reported."""
        return list({reported.lesion.track: reported for reported in self.lesions}.values())

    def awaits_tissue(self, track: str) -> bool:
        asked = [one.date for one in self.lesions if one.lesion.track == track and one.lesion.needs_tissue]
        return bool(asked) and not any(result.track == track and result.date >= asked[-1] for result in self.results)

    def seen_for(self, result: LabResult) -> Reported | None:
        """Give a result's lesion as it was last reported before the biopsy, or else as it was first reported."""
        sightings = [one for one in self.lesions if one.lesion.track == result.track]
        return next(iter([one for one in reversed(sightings) if one.date <= result.date] or sightings), None)

    def record_of(self, row: LabRow) -> int:
        """Give the record, her own or one that was merged into it, whose ID a row bears."""
        records = [(self.row_id, self.patient), *self.aliases]
        named = (record for record, person in records if loose_id(person.patient_id) == loose_id(written_id(row)))
        return next(named, self.row_id)

    def __str__(self) -> str:
        born = self.patient.real_birth_date
        return f"{self.patient.display_name} · {self.patient.patient_id or 'no ID'}{f' · born {born}' * bool(born)}"


class Whose(NamedTuple):
    # The patient, or with a doubt the one to propose.
    chart: Chart | None
    doubt: str = ""
    # All whom a person may want to choose.
    candidates: Sequence[Chart] = ()
    is_unmatched: bool = False


def written_id(row: LabRow) -> str:
    """Give a row's patient ID without what a spreadsheet adds to a number."""
    return row["patient id"].lstrip("'").removesuffix(".0")


def name_key(name: str) -> frozenset[str]:
    return next((spelling.words for spelling in names.spellings(name)), frozenset())


class Register:
    """Finds patients by ID, or failing that by name and birth date."""

    def __init__(self, charts: Iterable[Chart]) -> None:
        self._by_id: dict[str, list[tuple[Chart, Patient]]] = {}
        self._by_name: dict[frozenset[str], list[Chart]] = {}
        for chart in charts:
            self._by_name.setdefault(name_key(chart.patient.name), []).append(chart)
            for record in (chart.patient, *(alias for _, alias in chart.aliases)):
                self._by_id.setdefault(loose_id(record.patient_id), []).append((chart, record))

    def whose(self, row: LabRow) -> Whose:
        wanted = written_id(row)
        near = self._by_id.get(loose_id(wanted), []) if loose_id(wanted) else []
        fitting = [(chart, record) for chart, record in near if _could_be(record, row)]
        if not fitting:
            return self._by_name_and_birth(row, _distinct(near))
        # An ID may have lost its zeros, so the same digits do not rule out a longer one.
        charts = _distinct(one for one in fitting if len(one[1].patient_id) >= len(wanted)) or _distinct(fitting)
        proven = _distinct(one for one in fitting if _has_name_and_birth(one[1], row))
        if len(charts) > 1 and len(proven) != 1:
            return Whose(None, "Several patients fit this ID. Choose one.", charts)
        chart = (proven or charts)[0]
        if proven or any(one is chart and record.patient_id == wanted for one, record in fitting):
            return Whose(chart, "", [chart])
        doubt = f"No patient has this ID. One has {chart.patient.patient_id}, but no name and birth date confirm her."
        return Whose(chart, doubt, [chart])

    def _by_name_and_birth(self, row: LabRow, near: list[Chart]) -> Whose:
        namesakes = [one for one in self._by_name.get(name_key(row.name), []) if _has_name_and_birth(one.patient, row)]
        if near:
            doubt = "The patient with this ID has another name, birth date or issuer."
            return Whose(None, doubt, [*namesakes, *near], is_unmatched=True)
        doubt = "No patient has this ID." if row["patient id"] else "It has no patient ID."
        if len(namesakes) == 1:
            return Whose(namesakes[0], f"{doubt} One has this name and birth date.", namesakes)
        return Whose(None, doubt, namesakes, is_unmatched=True)


def _distinct(found: Iterable[tuple[Chart, Patient]]) -> list[Chart]:
    return list({chart.row_id: chart for chart, _ in found}.values())


def _is_born_then(patient: Patient, row: LabRow) -> bool | None:
    born = patient.real_birth_date
    return could_mean(row["birth date"], born) if born and row["birth date"] else None


def _is_shorter_or_longer(one: str, other: str) -> bool:
    return names.are_equal(one, other) or names.is_part_of(one, other) or names.is_part_of(other, one)


def _could_be(patient: Patient, row: LabRow) -> bool:
    if row["issuer"] and patient.issuer and folded(row["issuer"]) != folded(patient.issuer):
        return False
    if (is_born_then := _is_born_then(patient, row)) is False:
        return False
    if not (name_key(row.name) and name_key(patient.name)) or _is_shorter_or_longer(row.name, patient.name):
        return True
    # A surname may change, but then the birth date must vouch for her.
    keeps_surname = folded(row.name.split("^")[0]) == folded(patient.name.split("^")[0])
    return bool(is_born_then or keeps_surname) and names.fit_one_woman(row.name, patient.name)


def _has_name_and_birth(patient: Patient, row: LabRow) -> bool:
    is_whole = min(len(name_key(row.name)), len(name_key(patient.name))) > 1
    agrees = _is_shorter_or_longer if is_whole else names.are_equal
    return bool(name_key(row.name) and _is_born_then(patient, row)) and agrees(row.name, patient.name)
