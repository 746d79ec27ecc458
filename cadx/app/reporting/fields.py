"""Set a draft's fields as a script gives them. This checks no right: the use case that calls it does."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.lexicon import NODE_CASES
from cadx.domain.linking import counterparts
from cadx.domain.report import Report
from cadx.reports.prose import reworded


def with_fields(
    report: Report, given: Mapping[str, Any], exam_date: date | None, earlier: Sequence[tuple[Lesion, Earlier]]
) -> Report:
    """`earlier` are the lesions of the patient's priors, whose tracks a script names to link to them."""
    fields = {name: value for name, value in given.items() if name != "inferred"}
    lesions = report.lesions
    if "lesions" in fields:
        lexicon = Report.parse({"edition": fields.get("edition", report.edition)}).lexicon
        if not isinstance(fields["lesions"], list | tuple):
            raise BadInputError("lesions: give a list, in square brackets")
        parsed = [_lesion(number, one) for number, one in enumerate(fields["lesions"], 1)]
        lesions = tuple(one.fitted(lexicon) if _is_node_case(one) else one for one in _tracked(parsed, report, earlier))
        tracks = {lesion.track for lesion in lesions}
        kept = [separation for separation in report.separations if tracks.issuperset(separation.tracks)]
        unassessed = {"category": None, "management": None} if lesions else {}
        fields = {"separations": kept, **unassessed, **fields, "lesions": lesions}
    if isinstance(given.get("axillae"), dict):
        fields["axillae"] = {**report.axillae, **given["axillae"]}
    if isinstance(given.get("separations"), list):
        fields["separations"] = [_by_track(separation, lesions) for separation in given["separations"]]
    if isinstance(wording := given.get("rewordings"), dict):
        fields["rewordings"] = {name: {"text": own} if isinstance(own, str) else own for name, own in wording.items()}
    report = report.but(**fields)
    for heading, rewording in report.rewordings.items():
        if rewording.basis is None:
            report = reworded(report, exam_date, heading, rewording.text)
    return report


def _lesion(number: int, given: Any) -> Lesion:
    """Takes fewer than three sizes, a lone term for a list of one, and a category without its quotes."""
    if isinstance(given, dict):
        given = dict(given)
        if isinstance(sizes := given.get("size_mm"), list):
            given["size_mm"] = sizes + [None] * (3 - len(sizes))
        if isinstance(terms := given.get("descriptors"), dict):
            given["descriptors"] = {name: [own] if isinstance(own, str) else own for name, own in terms.items()}
        if type(given.get("category")) is int:
            given["category"] = str(given["category"])
    try:
        return Lesion.parse(given)
    except BadInputError as error:
        raise BadInputError(f"Lesion {number}: {error}") from None


def _is_node_case(lesion: Lesion) -> bool:
    return lesion.kind == "mass" and any(case in NODE_CASES for case in lesion.descriptors.get("special", ()))


def _tracked(lesions: Sequence[Lesion], report: Report, earlier: Sequence[tuple[Lesion, Earlier]]) -> list[Lesion]:
    """A lesion that names no track stays the draft's lesion that it replaces. One that names a prior's is linked."""
    latest = {old.track: (old, then) for old, then in sorted(earlier, key=lambda pair: pair[1].date)}
    pairs, tracked = counterparts(report.lesions, lesions), []
    for index, lesion in enumerate(lesions):
        old, named = pairs.get(index), lesion.model_fields_set
        # A link to a prior does not follow a lesion into the other breast.
        is_crossed = old and old.earlier and lesion.side not in (None, old.side)
        if old and not is_crossed and ("track" not in named or lesion.track == old.track):
            lesion = lesion.but(track=old.track, earlier=lesion.earlier if "earlier" in named else old.earlier)
        if lesion.earlier is None and lesion.track in latest:
            lesion = lesion.linked_to(*latest[lesion.track])
        tracked.append(lesion)
    return tracked


def _by_track(separation: Any, lesions: Sequence[Lesion]) -> Any:
    """A script may name the two lesions by their numbers."""
    if not (isinstance(separation, dict) and "lesions" in separation):
        return separation
    numbers = separation["lesions"]
    if not isinstance(numbers, list) or any(type(n) is not int or not 0 < n <= len(lesions) for n in numbers):
        raise BadInputError(f"separations: the lesions are two numbers from 1 to {len(lesions)}")
    others = {name: value for name, value in separation.items() if name != "lesions"}
    return {**others, "tracks": [lesions[number - 1].track for number in numbers]}
