"""An exam as the audit takes it: as last amended before the tissue diagnosis."""

import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from cadx.domain.categories import URGENCY, Category, Management
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology
from cadx.domain.report import Version

_BOTH = ("right", "left")
# Looked up once, since these run over every exam that asks for something.
_NEGATIVE, _PROVEN = Category.NEGATIVE.value, Category.PROVEN.value
RANK: dict[str, int] = {category: rank for rank, category in enumerate(URGENCY)}


class Finding(NamedTuple):
    # Empty for the category of an exam that has no lesion.
    track: str
    side: str | None
    category: str
    biopsy_advised: bool


class Assessment(NamedTuple):
    exam: Exam
    findings: list[Finding]
    # The category of each breast that was examined.
    calls: dict[str, str]

    @property
    def tracks(self) -> set[str]:
        return {finding.track for finding in self.findings}


def gravest(categories: Iterable[str]) -> str:
    return max(categories, key=RANK.__getitem__)


def history_of(versions: Sequence[Version], before: str | None, last_result: int) -> str | None:
    """Write what each version assessed, or None for a report that was never amended.

    `before` is the history so far. `last_result` is the id of the newest pathology result now on file: it tells
    whether the latest version came after a result, where their dates cannot.
    """
    signed = [version for version in versions if version.kind != "withdrawal"]
    if len(signed) < 2:
        return None
    kept = {entry["version"]: entry for entry in json.loads(before or "[]")}
    return json.dumps([kept.get(one.number) or _entry(one, last_result if one is signed[-1] else 0) for one in signed])


def _entry(version: Version, last_result: int) -> dict[str, Any]:
    report = version.report
    return {
        "version": version.number,
        "signed_at": version.signed_at.isoformat(),
        "last_result": last_result,
        "reader": version.signer,
        "login": version.login,
        "category": report.overall,
        "indication": report.indication,
        "biopsy_advised": report.advice is Management.BIOPSY,
        "examined": report.examined,
        "lesions": [[one.track, one.side, one.category, one.advice is Management.BIOPSY] for one in report.lesions],
    }


def signers(history: str) -> set[tuple[str, str]]:
    """Give the login and name of everyone who signed a version."""
    return {(entry["login"], entry["reader"]) for entry in json.loads(history)}


def as_audited(exam: Exam, lesions: Iterable[LesionRow], results: Sequence[Pathology]) -> Assessment:
    """Give the exam's assessment as it stood before the tissue diagnosis. `results` are all of the patient's."""
    findings = [Finding(row.track, row.side, row.category, row.biopsy_advised) for row in lesions]
    latest = _assessment(exam, findings)
    if not exam.history:
        return latest
    first, *addenda = json.loads(exam.history)
    original = standing = _as_signed(exam, first)
    sides, tracks = {None, *original.calls, *latest.calls}, original.tracks | latest.tracks
    proven = {finding.track for finding in original.findings if finding.category == _PROVEN}
    tissue = [
        result
        for result in results
        if result.date >= exam.date and result.track not in proven and (result.side in sides or result.track in tracks)
    ]
    for entry in addenda if first["category"] != _PROVEN else ():
        # Category 6 says that there is a tissue diagnosis, even if nobody has entered it.
        proves = [category for _, _, category, _ in entry["lesions"]].count(_PROVEN) > len(proven)
        if proves or any(_came_after(entry, result, first) for result in tissue):
            break
        standing = _as_signed(exam, entry)
    return standing


def _came_after(addendum: dict[str, Any], result: Pathology, first: dict[str, Any]) -> bool:
    """Tell whether an addendum followed a result.

    On the day of the biopsy, or of a first signature that came after it, it did only if the result was on file.
    """
    was_on_file: bool = 0 < result.id <= addendum["last_result"]
    return was_on_file or _day(addendum) > max(result.date, _day(first))


def _day(entry: dict[str, Any]) -> date:
    return datetime.fromisoformat(entry["signed_at"]).astimezone().date()


def _as_signed(exam: Exam, entry: dict[str, Any]) -> Assessment:
    fields = {name: entry[name] for name in ("category", "biopsy_advised", "examined", "reader", "login")}
    # An addendum may supply the indication that the report lacked.
    then = exam._replace(**fields, indication=entry["indication"] or exam.indication)
    return _assessment(then, [Finding(*lesion) for lesion in entry["lesions"]])


def _assessment(exam: Exam, findings: list[Finding]) -> Assessment:
    """An exam that does not say which breasts it examined counts for both, and so does a lesion with no side."""
    one_side = exam.examined if exam.examined in _BOTH else None
    calls = {one_side: _NEGATIVE} if one_side else {"right": _NEGATIVE, "left": _NEGATIVE}
    findings = findings or [Finding("", one_side, exam.category, exam.biopsy_advised)]
    for finding in findings:
        for side in [finding.side] if finding.side else list(calls):
            if side not in calls or RANK[finding.category] > RANK[calls[side]]:
                calls[side] = finding.category
    return Assessment(exam, findings, calls)
