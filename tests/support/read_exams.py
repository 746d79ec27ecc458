"""Stored exams whose labels and opinions a test writes itself. No network runs; all that follows from them is real."""

from dataclasses import dataclass

from cadx.app.studies import suggestions, viewing
from cadx.domain.calibration import Region
from cadx.domain.exam import ExamImage
from cadx.domain.geometry import Box
from cadx.domain.markup import Label, Markup, Measurement
from cadx.domain.suggestion import Analysis, Opinion
from cadx.imaging.markup.reader import VERSION
from cadx.storage.records import findings
from support.reading import imported
from support.samples import a_study, an_image

SCAN, BOX, ASIDE = Box(0, 0, 128, 96), Box(20, 20, 48, 32), Box(84, 50, 32, 24)
MM_PER_PIXEL = 0.25
_TERMS = {"shape": "irregular", "orientation": "not parallel", "margin": "spiculated", "posterior": "shadowing"}


@dataclass(frozen=True)
class Still:
    label: Label
    opinions: tuple[Opinion, ...] = ()
    measurements: tuple[Measurement, ...] = ()


def at(side, clock, distance_cm=3):
    return Label(side=side, site="breast", clock=clock, distance_cm=distance_cm)


def opinion(malignancy, box=BOX, presence=0.99, **more):
    category = "4/5" if malignancy > 0.1 else "2"
    return Opinion(
        box=box,
        scan=SCAN,
        contour=((box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom)),
        category=category,
        probabilities={name: 0.96 if name == category else 0.02 for name in ("2", "3", "4/5")},
        malignancy=malignancy,
        raised=False,
        members={},
        heat_window=box,
        presence=presence,
        descriptors=_TERMS if category == "4/5" else {},
        size_mm=(box.w * MM_PER_PIXEL, box.h * MM_PER_PIXEL),
        **more,
    )


def two_views(label, malignancy, *, measured=True):
    """A lesion in two planes, which the sonographer measured as 12 × 8 × 11 mm."""
    x, y = BOX.centre
    across, down = ((BOX.x, y), (BOX.right, y)), ((x, BOX.y), (x, BOX.bottom))
    planes = {"radial": [(12, across), (8, down)], "antiradial": [(11, across)]}
    return [
        Still(
            label.but(plane=plane),
            (opinion(malignancy),),
            tuple(Measurement(mm=mm, ends=ends, source="printed value") for mm, ends in lengths if measured),
        )
        for plane, lengths in planes.items()
    ]


def read_exam(session, stills, header=None, first=1):
    """Store a study, or more of one, as if it had been read. Gives its id."""
    header, region = header or a_study(), Region(SCAN, MM_PER_PIXEL, MM_PER_PIXEL)
    numbers = range(first, first + len(stills))
    study = imported(session, *(an_image(header, number, region=region) for number in numbers))
    model, images = suggestions.model_of(session), viewing.list_images(session, study)[first - 1 :]
    with session.store.transaction():
        for image, still in zip(images, stills, strict=True):
            markup = Markup(label=still.label, measurements=still.measurements)
            read = ExamImage(id=image.id, number=image.number, width=SCAN.w, height=SCAN.h, markup=markup)
            analysis = Analysis(status="ok" if still.opinions else "no_lesion", lesions=still.opinions)
            findings.put_suggestion(session.store, image.id, "markup", VERSION, read.model_dump_json())
            findings.put_suggestion(session.store, image.id, findings.WHOLE_IMAGE, model, analysis.model_dump_json())
    return study
