"""What to do with each row of a laboratory's table: store it, or propose to a person how it might be stored."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from cadx.domain.clinic.lab_lesions import which_lesion
from cadx.domain.clinic.lab_patients import Chart, Register, Whose
from cadx.domain.clinic.lab_results import POSSIBLE_CANCERS, LabResult, specimen_key
from cadx.domain.clinic.lab_rows import Specimen
from cadx.domain.clinic.outcomes import MALIGNANT, Result
from cadx.domain.errors import BadInputError


class Fit(StrEnum):
    MATCHED = "matched"
    AMENDED = "amended"
    KNOWN = "already entered"
    DISMISSED = "dismissed"
    DOUBTFUL = "doubtful"
    AMBIGUOUS = "ambiguous"
    UNMATCHED = "unmatched"
    UNREADABLE = "unreadable"

    @property
    def waits(self) -> bool:
        return self not in (Fit.MATCHED, Fit.AMENDED, Fit.KNOWN, Fit.DISMISSED)


@dataclass(frozen=True)
class Filing:
    """How a row is to be stored. In a proposal, None is what a person has yet to choose."""

    patient: int | None = None
    date: datetime.date | None = None
    result: str | None = None
    # Empty for no reported lesion.
    track: str | None = None
    side: str | None = None
    size_mm: float | None = None
    positive_nodes: int | None = None
    # The result that it amends, if any.
    replaces: int | None = None

    @property
    def lacking(self) -> list[str]:
        chosen = {"patient": self.patient, "date": self.date, "result": self.result, "lesion": self.track}
        return [name for name, value in chosen.items() if value is None]

    def of(self, specimen: Specimen, chart: Chart) -> LabResult:
        """Make the result that it would store."""
        if self.date is None or self.result is None:
            raise BadInputError(f"Choose its {' and '.join(self.lacking)}.")
        row, is_cancer = specimen.row, self.result in MALIGNANT
        # A laboratory's accession number is often its own.
        is_own = sum(map(str.isdigit, row["accession"])) > 2 and row["accession"] not in chart.accessions
        return LabResult(
            patient=chart.row_id,
            date=self.date,
            result=self.result,
            track=self.track or None,
            side=self.side,
            diagnosis=specimen.diagnosis,
            specimen=row["specimen number"] or row["accession"] * is_own,
            procedure=specimen.procedure,
            size_mm=self.size_mm if is_cancer else None,
            positive_nodes=self.positive_nodes if is_cancer else None,
            code=specimen.reading.code,
            site=row["site"],
            reported_on=specimen.reported_on,
        )


@dataclass(frozen=True)
class Match:
    specimen: Specimen
    fit: Fit
    why: str
    filing: Filing
    whose: Whose
    # What to store, unless the row waits. With an id, it takes the place of that result.
    stored: LabResult | None = None


class Matcher:
    """Matches the rows of one file, or of the inbox, to patients, lesions and earlier results."""

    def __init__(self, charts: Sequence[Chart], numbered: Iterable[LabResult], today: datetime.date) -> None:
        """`numbered` has every patient's results that bear a specimen number."""
        self._register, self._today = Register(charts), today
        self._numbered: dict[str, list[LabResult]] = {}
        for result in numbered:
            self._numbered.setdefault(specimen_key(result.specimen), []).append(result)
        self._doubted: dict[int, list[Specimen]] = {}
        self._claimed: set[int] = set()
        self._new = 0

    def take(self, specimens: Sequence[Specimen]) -> Iterator[tuple[int, Match]]:
        """Match rows as if each were stored in turn, and give each with its place. New results have ids below 0.

        Benign rows come last, so that they meet whatever else was said of their lesion. Those that share a specimen
        number keep their order, since a later one may amend an earlier.
        """
        numbers = Counter(one.row.number_key for one in specimens)

        def is_last(place: int) -> bool:
            one = specimens[place]
            number = one.row.number_key
            return one.reading.result is Result.BENIGN and not (one.is_amendment or (number and numbers[number] > 1))

        for one in specimens:
            if one.reading.doubt or one.faults:
                self.note_doubt(one)
        for place in sorted(range(len(specimens)), key=is_last):
            match = self.match(specimens[place])
            if match.stored and match.whose.chart:
                match = replace(match, stored=self._keep(match.stored, match.whose.chart))
            else:
                self.note_doubt(match.specimen)
            yield place, match

    def note_doubt(self, specimen: Specimen) -> None:
        """Remember a row that waits, so that no benign row closes what it may yet prove to be a cancer."""
        if specimen.reading.may_be_cancer and not specimen.is_other_organ:
            for chart in self._register.whose(specimen.row).candidates:
                self._doubted.setdefault(chart.row_id, []).append(specimen)

    def claim(self, result: int) -> None:
        """Note that a stored result answers for a row. Two lesions can have the same result, so it answers for one."""
        self._claimed.add(result)

    def _keep(self, result: LabResult, chart: Chart) -> LabResult:
        if not result.id:
            self._new -= 1
            result = replace(result, id=self._new)
        chart.results = [*(old for old in chart.results if old.id != result.id), result]
        self._numbered.setdefault(specimen_key(result.specimen), []).append(result)
        self.claim(result.id)
        return result

    def match(self, specimen: Specimen, chosen: Chart | None = None) -> Match:
        """Match one row, and store nothing. `chosen` is the patient whom a person has named for it."""
        whose = Whose(chosen, "", [chosen]) if chosen else self._register.whose(specimen.row)
        reading = specimen.reading
        chart = None if specimen.is_other_organ and not chosen else whose.chart
        filing = Filing(
            chart.row_id if chart else None,
            *(specimen.date, reading.result, None, specimen.side, specimen.size_mm, specimen.positive_nodes),
        )
        doubts = [(Fit.DOUBTFUL, reading.doubt), *((Fit.UNREADABLE, fault) for fault in specimen.faults)]
        doubts.append((Fit.UNMATCHED if whose.is_unmatched else Fit.AMBIGUOUS, whose.doubt))
        if chart is None:
            return _waiting(specimen, filing, whose, doubts)
        track, doubt = which_lesion(specimen, chart)
        lesion = next((one for one in chart.latest if one.lesion.track == track), None)
        filing = replace(filing, track=track, side=specimen.side or (lesion and lesion.lesion.side) or None)
        if filing.date is None or filing.result is None:
            return _waiting(specimen, filing, whose, [*doubts, (Fit.AMBIGUOUS, doubt)])
        new = filing.of(specimen, chart)
        is_plain = not any(why for _, why in doubts)
        earlier = self._same_biopsy(new, chart, is_placed=not doubt)
        same = [old for old in earlier if new.says_the_same_as(old) and not new.has_other_measures_than(old)]
        copies = [old for old in same if not _amends(specimen, new, old)]
        if copies := [old for old in copies if not doubt or old.id not in self._claimed]:
            if is_plain:
                copy = replace(new, track=None) if doubt else new
                return Match(specimen, Fit.KNOWN, "", filing, whose, copies[0].completed_by(copy))
            return _waiting(specimen, filing, whose, [*doubts, (Fit.AMBIGUOUS, doubt)])
        amended = self._amended(specimen, new, chart, earlier) if specimen.is_amendment or not doubt else []
        if len(amended) == 1:
            old = amended[0]
            if doubt and old.side == new.side and not chart.has_blocked_study:
                filing, doubt = replace(filing, track=old.track or ""), ""
            filing = replace(filing, replaces=old.id)
            new = filing.of(specimen, chart)
        doubts += [
            (Fit.AMBIGUOUS, doubt),
            *((Fit.DOUBTFUL, why) for why in self._conflicts(specimen, new, earlier, amended)),
        ]
        if any(why for _, why in doubts):
            return _waiting(specimen, filing, whose, doubts)
        if amended:
            why = f"It replaces {amended[0].result} of {amended[0].date}."
            return Match(specimen, Fit.AMENDED, why, filing, whose, amended[0].amended_by(new, self._today))
        return Match(specimen, Fit.MATCHED, str(lesion or "no reported lesion"), filing, whose, new)

    def _same_biopsy(self, new: LabResult, chart: Chart, *, is_placed: bool) -> list[LabResult]:
        """Find her results that may be of the same tissue, the row's own lesion's first."""
        same_side = [old for old in chart.results if None in (old.side, new.side) or old.side == new.side]
        same_lesion = [old for old in same_side if not is_placed or old.track in (None, new.track) or not new.track]
        return sorted((old for old in same_lesion if new.is_same_biopsy(old)), key=lambda old: old.track != new.track)

    def _amended(self, specimen: Specimen, new: LabResult, chart: Chart, earlier: list[LabResult]) -> list[LabResult]:
        """Find the results that a row may amend. One that says so may also mend the side or the lesion."""
        found = [old for old in earlier if _amends(specimen, new, old)]
        if specimen.is_amendment and not found:
            unnumbered = [
                old for old in chart.results if old.track == new.track and not (old.specimen and new.specimen)
            ]
            # What a laboratory corrects may be the side.
            moved = [old for old in chart.results if new.is_same_biopsy(old) and old.id not in self._claimed]
            return [old for old in chart.results if new.has_specimen_of(old)] or unnumbered or moved
        return found

    def _conflicts(
        self, specimen: Specimen, new: LabResult, earlier: list[LabResult], amended: list[LabResult]
    ) -> Iterator[str]:
        if len(amended) > 1:
            yield f"It could amend any of {len(amended)} results. Choose one."
        for old in amended[:1]:
            if (old.side or new.side, old.track or new.track) != (new.side, new.track):
                yield f"It moves the result of {old.date} to another side or lesion."
            if not new.is_same_biopsy(old):
                yield f"It is marked as amended, and may be of the biopsy of {old.date}."
            if old.reported_on and new.reported_on and new.reported_on < old.reported_on:
                yield f"It was reported before the result that is stored, which is {old.result}."
            if new.is_milder_than(old) and (old.result in POSSIBLE_CANCERS or not specimen.is_amendment):
                yield f"It would lower the result of {old.date} from {old.result} to {new.result}."
        if worse := [old for old in earlier if old not in amended and new.is_milder_than(old)]:
            yield f"The same biopsy is on record as {worse[0].result}."
        if any(new.says_the_same_as(old) and new.has_other_measures_than(old) for old in earlier if old not in amended):
            yield "The same biopsy is on record with another size or nodes."
        others = self._numbered.get(specimen_key(new.specimen), ()) if new.specimen else ()
        if taken := [old.id for old in others if old.patient != new.patient and new.has_specimen_of(old)]:
            yield f"Its specimen number is on record for another patient{f', as result {taken[0]}' * (taken[0] > 0)}."
        if new.result == Result.BENIGN and any(one.is_near(new) for one in self._doubted.get(new.patient, ())):
            yield "Another row, which may be a cancer of this breast, waits in the inbox."


def _amends(specimen: Specimen, new: LabResult, old: LabResult) -> bool:
    """Tell whether a row changes an earlier result of the same biopsy, and is not another part of that specimen."""
    is_changed = not new.says_the_same_as(old) or new.has_other_measures_than(old)
    if specimen.is_amendment:
        return is_changed or new.diagnosis != old.diagnosis
    return is_changed and new.has_specimen_of(old) and (old.site in ("", new.site) or not new.site)


def _waiting(specimen: Specimen, filing: Filing, whose: Whose, doubts: list[tuple[Fit, str]]) -> Match:
    found = [(fit, why) for fit, why in doubts if why]
    return Match(specimen, found[0][0], " ".join(why for _, why in found), filing, whose)
