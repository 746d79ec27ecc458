"""Signed reports to render."""

from datetime import UTC, date, datetime

from cadx.domain.geometry import Box
from cadx.domain.lesion import Earlier, KeyImage, Lesion
from cadx.domain.report import Report, Status, Version
from cadx.domain.study import Study
from cadx.reports.document import Document
from cadx.reports.prose import sections
from support.samples import ANNA

EXAM = date(2026, 3, 2)
CANCER = Lesion(
    track="cancer",
    side="left",
    clock=2,
    distance_cm=4.5,
    size_mm=(18.24, 14, 12.5),
    descriptors={
        "shape": ("irregular",),
        "orientation": ("not parallel",),
        "margin": ("angular", "spiculated"),
        "echo_pattern": ("hypoechoic",),
        "posterior": ("shadowing",),
        "calcifications": ("in a mass", "intraductal"),
        "associated": ("architectural distortion", "skin retraction"),
        "vascularity": ("internal",),
        "elasticity": ("hard",),
    },
    category="4C",
    key_images=(KeyImage(image=1, box=Box(30, 20, 50, 40)),),
)
GROWN = Lesion(
    track="grown",
    side="right",
    clock=10,
    distance_cm=3,
    size_mm=(13, 7, None),
    descriptors={
        "shape": ("oval",),
        "orientation": ("parallel",),
        "margin": ("circumscribed",),
        "echo_pattern": ("hypoechoic",),
        "posterior": ("none",),
    },
    category="3",
    earlier=Earlier(date=date(2025, 9, 1), diameter_mm=10, category="3"),
    key_images=(KeyImage(image=2, frame=1, contour=((40, 30), (80, 25), (95, 50), (70, 70), (42, 60))),),
)
TWO_LESIONS = Report(
    indication="diagnostic", history="Palpable lump on the left.", composition="heterogeneous", lesions=(CANCER, GROWN)
)
NORMAL = Report(indication="screening", category="1")


def a_document(*reports, patient=ANNA, uid="1.2.3.4", withdrawn=False, signer="Test Reader"):
    kinds = ["original", *["addendum"] * (len(reports) - 1), *["withdrawal"] * withdrawn]
    versions = tuple(
        Version(
            number=number,
            kind=kind,
            report=report,
            sections=sections(report, EXAM),
            signer=signer,
            signed_at=datetime(2026, 3, 1 + number, 12, tzinfo=UTC),
            reason={"original": "", "addendum": "Prior images arrived.", "withdrawal": "Wrong patient."}[kind],
            document_key=f"key{number}",
        )
        for number, (kind, report) in enumerate(zip(kinds, [*reports, reports[-1]], strict=False), 1)
    )
    study = Study(1, 1, patient, uid, EXAM, "ACC7731", "", "", None, 2, 2, True, Status.SIGNED, None, None, None, False)
    return Document(study, versions, "Test Clinic")
