"""A small workspace to export from."""

import csv
import hashlib
from datetime import date
from types import SimpleNamespace

from cadx.app.clinic import pathology
from cadx.app.reporting import drafts
from cadx.app.research.items import basis
from cadx.app.studies import importing
from cadx.domain.calibration import Region
from cadx.domain.clinic.outcomes import Result
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.domain.study import Patient
from cadx.storage.records import images, research, studies
from cadx.storage.records.research import TextReview
from support.cleaned import tissue
from support.reports import CANCER
from support.samples import ANNA, a_study, an_image, saved
from support.stamps import write

BETH = Patient("0099887", "Samplewoman^Beth", born=date(1930, 1, 1), sex="F")
OUTLINE = ((60, 50), (100, 50), (100, 80), (60, 80))


def named_image(header):
    pixels = tissue(96, 192)
    ink = write(pixels, header.patient.name.split("^")[0], (8, 8), size=14)
    return an_image(header, pixels=pixels, region=Region(Box(0, 0, 192, 96), 0.1, 0.1)), ink


def plain_image(header, number=1):
    return an_image(header, number, pixels=tissue(96, 192, number))


def add_plain_study(session, folder, header, dataset=None):
    """A study whose one image has no text, and is recorded as searched, which spares most of an export's time."""
    study = add_study(session, folder, header, dataset or plain_image(header))
    research.put(session.store, study.id, study.image, TextReview(basis(images.get(session.store, study.image))))
    return study


def add_study(session, folder, header, dataset=None):
    dataset, ink = (dataset, None) if dataset else named_image(header)
    importing.import_paths(session, [saved(dataset, folder / f"{header.uid}.dcm")], Progress())
    study = studies.with_uid(session.store, header.uid)[0].id
    return SimpleNamespace(id=study, uid=header.uid, image=images.of_study(session.store, study)[0].id, ink=ink)


def two_patients(session, folder, add=add_study):
    """Anna has a signed cancer with its pathology. Beth's study is unread."""
    anna = add(session, folder, a_study())
    beth = add(session, folder, a_study(BETH, date(2025, 6, 1), "ACC0042"))
    key = KeyImage(image=anna.image, box=Box(60, 50, 41, 31), contour=OUTLINE, outlined_by="model")
    report = Report(
        indication="diagnostic",
        history="Anna felt a lump, and her neighbour Quillfeather drove her in.",
        told={"to": "Zebedee at the desk", "at": "2026-03-02T14:05"},
        benign_findings="Implants by Featherstonehaugh.",
        rewordings={"Technique": {"text": "Scanned by Wobblethorpe."}},
        lesions=[CANCER.but(key_images=[key], accepted=["shape"])],
    )
    drafts.sign(session, anna.id, drafts.save_draft(session, anna.id, 0, report).revision, override="A test.")
    pathology.enter(session, anna.id, CANCER.track, date(2026, 3, 9), Result.INVASIVE, f"{ANNA.name}: carcinoma")
    return anna, beth


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def is_whole(folder):
    """Whether the checksums name every file, and are right."""
    held = files(folder)
    sums = dict(line.split("  ")[::-1] for line in held.pop("SHA256SUMS").decode().splitlines())
    return sums == {name: hashlib.sha256(content).hexdigest() for name, content in held.items()}


def labels(folder):
    with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
