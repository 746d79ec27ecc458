"""What was examined and what was found, region by region. It claims no more than the report says was examined."""

from collections.abc import Iterator
from datetime import date

from cadx.domain.categories import Category
from cadx.domain.lesion import Lesion, Side
from cadx.domain.report import Axilla, Report
from cadx.reports.lesion_prose import description
from cadx.reports.wording import counted, ended, listed, sentence, whole_mm


def breasts_phrase(report: Report, both: str = "both breasts") -> str:
    return both if len(report.breasts) == 2 else f"the {report.breasts[0]} breast"


def examined_axillae(report: Report) -> list[Side]:
    described = {lesion.side for lesion in report.lesions if lesion.in_axilla}
    return [side for side in Side if side in described or report.axillae.get(side) is Axilla.NORMAL]


def technique(report: Report) -> str:
    axillae = examined_axillae(report)
    regions = [breasts_phrase(report)] if report.breasts else []
    regions += ["both axillae"] if len(axillae) == 2 else [f"the {side} axilla" for side in axillae]
    kind = "targeted " * report.targeted
    if report.examined == "unstated":
        return sentence(f"{kind}breast ultrasound{f', with {regions[0]}' if regions else ''}")
    return sentence(f"{kind}ultrasound of {listed(regions or ['the axilla'])}")


def findings(report: Report, exam_date: date | None) -> str:
    if not (report.lesions or report.category or report.benign_findings.strip()):
        return "None entered yet."
    lines = [ended(report.benign_findings)]
    left_over = dict(enumerate(report.lesions, 1))

    def take(region: str, numbers: list[int]) -> list[str]:
        """Each region's lesions come under a line of its own, so that none is read as the region's before."""
        lesions = [left_over.pop(number) for number in numbers]
        what = "lymph node" if all(lesion.is_node for lesion in lesions) else "lesion"
        lead = f"{region}: {counted(len(lesions)).capitalize()} {what}{'s' * (len(lesions) > 1)}, as follows."
        each = [
            f"Lesion {number}. {description(lesion, report.lexicon, exam_date)}"
            for number, lesion in zip(numbers, lesions, strict=True)
        ]
        # A distance is given once both its lesions have been described.
        apart = [words for pair, words in separations(report) if pair & set(numbers) and not pair & left_over.keys()]
        return [lead, *each, *apart]

    if report.examined == "unstated" and not report.lesions:
        lines.append(without_lesion(report, "the tissue examined"))
    for side in Side:
        here = [number for number, lesion in left_over.items() if lesion.side is side and lesion.in_breast]
        lines += take(f"{side.title()} breast", here) if here else [_breast(report, side)]
    for side in Side:
        here = [number for number, lesion in left_over.items() if lesion.side is side and lesion.in_axilla]
        lines += take(f"{side.title()} axilla", here) if here else [_axilla(report, side)]
    if here := [number for number, lesion in left_over.items() if lesion.side]:
        lines += take("Other nodes", here)
    if left_over:
        lines += take("Side not stated", list(left_over))
    return "\n".join(filter(None, lines))


def without_lesion(report: Report, where: str = "") -> str:
    """Say that tissue which was examined has no lesion, in words that fit the rest of the report."""
    where = f" in {where}" if where else " in the area examined" * report.targeted
    if report.category is Category.INCOMPLETE:
        return f"No discrete lesion is described{where}. The evaluation is incomplete."
    if report.category is Category.BENIGN or report.benign_findings.strip():
        return f"No suspicious finding is seen{where}."
    return f"No mass or other sonographic abnormality is seen{where}."


def _breast(report: Report, side: Side) -> str:
    # A lesion with no side may be in either breast, so neither is called normal.
    if report.examined == "unstated" or any(_may_be_anywhere(one) for one in report.lesions if not one.in_axilla):
        return ""
    return f"{side.title()} breast: {without_lesion(report) if side in report.breasts else 'Not examined.'}"


def _axilla(report: Report, side: Side) -> str:
    nodes = [lesion for lesion in report.lesions if lesion.is_node]
    if any((one.in_axilla and one.side is None) or (one.station is None and one.side in (None, side)) for one in nodes):
        return ""
    if not report.axillae and not examined_axillae(report):
        return "Axillae: Not reported." if side is Side.RIGHT else ""
    words = {
        Axilla.NORMAL: "No abnormal lymph node is seen.",
        Axilla.NOT_EXAMINED: "Not examined.",
        None: "Not reported.",
    }
    return f"{side.title()} axilla: {words[report.axillae.get(side)]}"


def _may_be_anywhere(lesion: Lesion) -> bool:
    return lesion.side is None and (lesion.in_breast or lesion.station is None)


def separations(report: Report) -> Iterator[tuple[set[int], str]]:
    """Yield each distance between lesions as their two numbers and a sentence."""
    numbers = {lesion.track: number for number, lesion in enumerate(report.lesions, 1)}
    for (first, second), mm in sorted((sorted(map(numbers.__getitem__, s.tracks)), s.mm) for s in report.separations):
        yield {first, second}, f"Lesions {first} and {second} lie {whole_mm(mm)} mm apart."
