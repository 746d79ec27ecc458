"""Keep a lesion with its pathology through an addendum.

Pathology is filed under a lesion's track. A lesion gets another track when it is linked to a prior, entered again, or
written by a script that names none.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from cadx.domain.checks import Notice
from cadx.domain.clinic.outcomes import Pathology
from cadx.domain.lesion import Lesion
from cadx.domain.linking import counterparts
from cadx.domain.report import Report, ReportState, Version
from cadx.domain.study import Study


@dataclass
class Continued:
    # The report to sign.
    report: Report
    # Tracks whose pathology and notes go to another: the old one, and the new.
    moved: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    # Why it cannot be signed.
    refusals: list[str] = field(default_factory=list)


def continued(
    report: Report,
    study: Study,
    versions: Sequence[Version],
    others: Iterable[tuple[Study, ReportState]],
    pathology: Sequence[Pathology],
) -> Continued:
    """Work out the tracks of a report that follows these versions. `others` are the patient's other studies."""
    result, day = Continued(report), study.date or date.min
    elsewhere = [(other, track) for other, state in others for track in _tracks(state)]
    shared = {track for _, track in elsewhere}
    carried_on = {track for other, track in elsewhere if (other.date or date.min, other.id) > (day, study.id)}
    # What was taken before this exam stays with the earlier exam that shares the track.
    biopsied = {one.track for one in pathology if one.track not in shared or one.date >= day}
    pairs = _pairs(report, versions)
    for index, old in pairs.items():
        new = report.lesions[index]
        if new.track == old.track:
            continue
        if old.track not in shared and new.track in shared:
            result.moved[old.track] = new.track
        elif old.track not in shared or old.track in carried_on | biopsied:
            # Signed reports never change, so a track that another one names cannot be renamed.
            kept = new.but(track=old.track, earlier=new.earlier or old.earlier)
            result.report = result.report.with_lesion(index, kept)
            if new.track in shared:
                said = "is compared with the prior, but stays on the track that another exam shares"
                result.notices.append(Notice(f"Lesion {index + 1} {said}. Close the prior's follow-up by hand."))
        if old.track in biopsied:
            result.notices.append(Notice(f"Lesion {index + 1} keeps the pathology that it had in the signed report."))
    for number, old in enumerate(versions[-1].report.lesions if versions else (), 1):
        if old.track in biopsied and all(paired.track != old.track for paired in pairs.values()):
            result.refusals.append(
                f"Lesion {number} of the signed report has pathology, and is not in this one. Put it back "
                f"(its track is {old.track}), or remove its result first."
            )
    return result


def _tracks(state: ReportState) -> Iterator[str]:
    """A draft or a withdrawn report may yet be signed, so its tracks count too."""
    for report in filter(None, [state.draft, state.latest.report if state.latest else None]):
        yield from (lesion.track for lesion in report.lesions)


def _pairs(report: Report, versions: Sequence[Version]) -> dict[int, Lesion]:
    """Find each lesion in the latest version that had it."""
    pairs: dict[int, Lesion] = {}
    for version in reversed(versions):
        taken = {lesion.track for lesion in pairs.values()} | {report.lesions[index].track for index in pairs}
        free = [index for index in range(len(report.lesions)) if index not in pairs]
        old = [lesion for lesion in version.report.lesions if lesion.track not in taken]
        found = counterparts(old, [report.lesions[index] for index in free])
        pairs |= {free[position]: lesion for position, lesion in found.items()}
    return pairs
