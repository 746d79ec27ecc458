"""The labels table of an export, and the dictionary that explains it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cadx.app.research import cohort
from cadx.app.research.project import Project
from cadx.deid.headers import OLDEST_AGE
from cadx.deid.profile import Options
from cadx.domain.categories import Category
from cadx.domain.clinic.outcomes import Pathology, Result, grouped
from cadx.domain.clinic.verdicts import ExamOutcome, Verdict
from cadx.domain.dates import age_on
from cadx.domain.lesion import AREAS, KeyImage, Lesion
from cadx.domain.lexicon import LEXICONS, Descriptor, Kind
from cadx.domain.report import Report
from cadx.domain.study import Study
from cadx.reports.spreadsheets import Cell
from cadx.storage.records.research import Seeds

READER, ACCEPTED = "reader", "accepted suggestion"
_SOURCE = f"{READER}, or {ACCEPTED} where the reader kept the AI's."
ANSWERS = {True: "yes", False: "no", None: ""}

_FIXED = {
    "patient": "The patient's pseudonym in this project.",
    "split": "train, validation or test: about 70, 15 and 15% of patients. A patient never changes split.",
    "study": "The study's pseudonym.",
    "date": "The exam's date, moved back by 1 to 10 years, the same for all of one patient's. Empty if plain.",
    "age": f"Years at the exam. {OLDEST_AGE} means {OLDEST_AGE} or over. Empty if plain.",
    "study_category": "The signed report's overall BI-RADS category. Empty without a signed report.",
    "report": "The signed report as a DICOM structured report.",
    "dicom": "The cleaned image or clip. Empty for a lesion that is marked on no released image.",
    "frame": "The frame that the row is about, from 0.",
    "png": "That frame as displayed, in 8 bits and in its true shape.",
    "lesion": "The lesion's pseudonym, the same in every study that follows it. Empty for an unmarked image, "
    "which may still show a lesion.",
    "x": "The left edge of the lesion's box, in the PNG's pixels.",
    "y": "The top edge of the box.",
    "w": "The box's width.",
    "h": "The box's height.",
    "crop": "The box with a margin of a tenth on each side.",
    "mask": "255 inside the lesion's outline and 0 outside, at the PNG's size. Empty without an outline.",
    "outline_source": f"Of the box and the mask: {_SOURCE}",
    "erased_share": "The share of the box that was erased as text, from 0 to 1.",
    "mm_per_pixel": "The PNG's scale at the lesion. Empty if the file has none.",
    "side": "right or left.",
    "clock": "The clock position, 1 to 12.",
    "area": f"A place with no clock position. Of: {', '.join(AREAS)}.",
    "distance_cm": "From the nipple.",
    "diameter_mm": "The largest diameter.",
    "diameter_source": _SOURCE,
    "category": "The lesion's BI-RADS category in the signed report, as last amended.",
    "category_source": "Always reader: the AI never fills in a category.",
    "pathology": "benign or malignant, by tissue taken within a year after the exam, or by an earlier result for a "
    "lesion now read as 2, 3 or 6. Empty without one, and for an inadequate, discordant, high-risk or suspicious one.",
    "pathology_result": f"Of: {', '.join(Result)}. Several are joined by |.",
    "pathology_source": "Always pathology: no outcome is inferred from follow-up.",
}
_ADDED = {
    "edition": "The BI-RADS edition of the signed report, whose terms its descriptors are in.",
    "examined": "The breasts that the report covers: left, right, both, neither (the axilla alone) or unstated.",
    "kind": f"Of: {', '.join(Kind)}.",
    "skin_mm": "From the skin to the lesion.",
    "cortex_mm": "A lymph node's cortex, where it is thickest.",
    "size_by_readers_scale": "yes where the file has no scale, and the size rests on one that the reader set.",
    "indication": "screening or diagnostic, as the signed report states it.",
    "outcome": f"The audit's verdict on the exam's episode. Of: {', '.join(Verdict)}. A false negative is a missed "
    "cancer, which unmarked images may show. Empty without a signed report.",
    "outcome_left": "The same verdict for the left breast alone. Empty if it was not examined.",
    "outcome_right": "The same for the right breast.",
    "cancer_within_year": "yes if a breast that was examined had a cancer diagnosed within a year, and no if that is "
    "known not to be so. Otherwise empty.",
    "episode": "The study that began the episode. An exam and its work-up share it, and their outcome.",
    "scanner": "The manufacturer and model.",
    "doppler": "yes or no, by the header and the frame's colours. Empty where they do not tell.",
    "calipers": "yes if a pair of calipers was found on the frame, and no if no cross was. Otherwise empty.",
    "width": "The PNG's width in pixels.",
    "height": "The PNG's height.",
    "stretch_x": "1, unless the DICOM file's pixels are not square. Divide x and w by it to get that file's own.",
    "stretch_y": "The same for y and h.",
}

Row = dict[str, Cell]


def columns() -> dict[str, str]:
    """Give each column with its meaning. The descriptors of every edition have one, so that exports can be joined."""
    meanings = dict(_FIXED)
    of_lesions = [(edition, one) for edition, lexicon in LEXICONS.items() for one in lexicon.descriptors.values()]
    for name, alike in grouped(of_lesions, lambda pair: pair[1].name).items():
        meanings |= {name: _meaning(alike), f"{name}_source": _SOURCE}
    of_studies = [(edition, one) for edition, lexicon in LEXICONS.items() for one in lexicon.study_descriptors]
    for name, alike in grouped(of_studies, lambda pair: pair[1].name).items():
        meanings[f"study_{name}"] = _meaning(alike)
    return meanings | _ADDED


def _meaning(by_edition: list[tuple[str, Descriptor]]) -> str:
    each = (
        f"In edition {' and '.join(edition for edition, _ in same)}, of: {', '.join(values)}."
        for values, same in grouped(by_edition, lambda pair: pair[1].values).items()
    )
    return f"{' '.join(each)} Several are joined by |. Empty if not assessed, or not asked of this kind or edition."


@dataclass(frozen=True)
class LabelledStudy:
    """A study with its patient's pathology and, if it is signed, its report and its outcome."""

    study: Study
    seeds: Seeds
    report: Report | None
    results: Sequence[Pathology]
    outcome: ExamOutcome | None
    # Of the study that began its episode.
    episode: Seeds | None

    @property
    def is_normal(self) -> bool:
        """Whether every image was signed as negative, and no cancer has followed."""
        is_negative = self.report is not None and self.report.overall is Category.NEGATIVE
        is_as_signed = not (self.study.late_images or self.study.corrected_images)
        return is_negative and is_as_signed and not (self.outcome and self.outcome.cancer)

    def marks(self, image: int) -> list[tuple[Lesion, KeyImage]]:
        lesions = self.report.lesions if self.report else ()
        return [
            (lesion, key_image) for lesion in lesions for key_image in lesion.key_images if key_image.image == image
        ]


def lesion_name(project: Project, lesion: Lesion) -> str:
    return project.pseudonyms.code("lesion", lesion.track)


def rows(
    project: Project, options: Options, labelled: LabelledStudy, pictured: Sequence[Row], report_file: str
) -> Iterator[Row]:
    """Yield a study's rows. `pictured` has their file columns: a row for each mark, and for each unmarked image."""
    study, alias = labelled.study, project.alias(labelled.seeds)
    age = age_on(study.date, study.patient.real_birth_date) if options.patient_characteristics else None
    common: Row = {
        "patient": alias.name,
        "split": project.split(labelled.seeds),
        "study": project.study_name(labelled.seeds),
        "date": study.date and alias.shifted(study.date) if options.modified_dates else None,
        "age": age and min(age, OLDEST_AGE),
        "study_category": labelled.report.overall if labelled.report else None,
        "report": report_file,
        "scanner": pictured[0]["scanner"] if pictured else None,
        "episode": labelled.episode and project.study_name(labelled.episode),
    }
    if outcome := labelled.outcome:
        common |= {"outcome": outcome.verdict, "cancer_within_year": ANSWERS[outcome.cancer]}
        common |= {f"outcome_{side}": verdict for side, verdict in outcome.breasts.items()}
    if report := labelled.report:
        asked = [one.name for one in report.lexicon.of_study(report.overall)]
        common |= {"edition": report.edition, "examined": report.examined or "both", "indication": report.indication}
        common |= {f"study_{name}": "|".join(report.descriptors.get(name, ())) for name in asked}
    lesions = {
        lesion_name(project, lesion): _described(lesion, labelled)
        for lesion in (labelled.report.lesions if labelled.report else ())
    }
    for row in pictured:
        yield common | row | lesions.get(str(row.get("lesion")), {})
    for name, labels in lesions.items():
        if not any(row.get("lesion") == name for row in pictured):
            yield common | {"lesion": name} | labels


def _described(lesion: Lesion, labelled: LabelledStudy) -> Row:
    def source(field: str, value: object) -> str:
        return "" if not value else ACCEPTED if field in lesion.accepted else READER

    results = cohort.of(lesion, labelled.study, labelled.results)
    return {
        **{name: getattr(lesion, name) for name in ("side", "clock", "area", "distance_cm", "diameter_mm", "category")},
        "kind": Kind.NODE if lesion.is_node else lesion.kind,
        "station": lesion.station,
        "station_source": source("station", lesion.station),
        "skin_mm": lesion.skin_mm,
        "cortex_mm": lesion.cortex_mm if lesion.is_node else None,
        "diameter_source": source("size", lesion.diameter_mm),
        "size_by_readers_scale": ANSWERS[lesion.by_readers_scale if lesion.diameter_mm else None],
        "category_source": READER,
        "pathology": cohort.outcome(results),
        "pathology_result": "|".join(sorted({result.result for result in results})),
        "pathology_source": "pathology" if results else "",
        **{name: "|".join(values) for name, values in lesion.descriptors.items()},
        **{f"{name}_source": source(name, values) for name, values in lesion.descriptors.items()},
    }
