"""Stored images as they are shown: mended rows, key images for the page, and a reader's own scale."""

import json

import numpy as np
import pytest
from sqlalchemy import update

from cadx.app.reporting import fixed
from cadx.app.studies import pictures, viewed, viewing
from cadx.domain.calibration import Calibration, Region
from cadx.domain.exam import ExamImage
from cadx.domain.findings import findings_of
from cadx.domain.geometry import Box, Stretch
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.marks import Mark
from cadx.domain.sightings import ReadImage
from cadx.domain.suggestion import Analysis, Opinion
from cadx.reports.document import Document
from cadx.reports.wording import size_phrase
from cadx.storage import tables
from cadx.storage.records import studies
from support.reading import a_lesion, imported, signed
from support.samples import a_study, an_image, changed, with_overlay


def test_a_clip_that_was_stored_with_too_few_frames_gets_them_all_and_is_unviewed(session):
    study = imported(session, changed(an_image(frames=6), NumberOfFrames=2))
    (image,) = viewing.list_images(session, study)
    viewed.record_viewing(session, image.id)
    with session.store.database.write() as db:
        db.execute(update(tables.images).values(frames=2, digest=None))
    assert [one.frames for one in (image, *viewing.open_study(session, study).images)] == [6, 6]
    assert not viewed.viewed_images(session, study)
    viewing.save_mark(session, image.id, Mark.around(Box(5, 5, 20, 20), frame=5))


def test_a_key_image_is_printed_in_its_true_shape_with_its_overlay(session):
    dataset = changed(an_image(pixels=np.full((96, 128), 60, np.uint8)), PixelAspectRatio=[3, 2])
    study = imported(session, with_overlay(dataset, np.ones((10, 10), np.uint8), (61, 1)))
    (image,) = viewing.list_images(session, study)
    key_image = KeyImage(image=image.id, box=Box(10, 20, 30, 40), contour=((10, 20), (40, 20), (40, 60)))
    versions = signed(session, study, a_lesion(key_images=[key_image], scaled_axes=[0])).versions
    document, frames = pictures.illustrated(session.store, Document(studies.get(session.store, study), versions, ""))
    (drawn,), frame = document.version.report.lesions[0].key_images, frames[image.id, 0]
    assert (frame.shape, frame[97, 5], frame[65, 5]) == ((144, 128), 255, 60)
    assert (drawn.box, drawn.contour[2]) == (Box(10, 30, 30, 60), (40, 90))
    assert "measured by the reader's scale" in dict(document.body)["Impression"]
    assert b"Set by the reader" in fixed.content(session.store, study, 1, "sr", "")


def test_a_scale_is_set_by_command_only_where_the_file_has_none(session, cadx):
    header = a_study()
    study = imported(session, an_image(header), an_image(header, 2, region=Region(Box(0, 0, 128, 96), 0.1, 0.1)))
    bare, calibrated = (image.id for image in viewing.list_images(session, study))

    def caliper():
        answer = json.loads(cadx("mark", "add", bare, "caliper", "10,10", "60,10").out)
        return answer["length"]["mm"], answer["by_readers_scale"]

    assert caliper() == (None, False)
    for mm in (10, 20):
        assert cadx("mark", "add", bare, "scale", "5,0", "5,80", "--mm", mm).code == 0
        assert caliper() == (pytest.approx(mm * 50 / 80), True)
    (scale,) = (mark for mark in viewing.list_marks(session, bare) if mark.kind == "scale")
    cadx("mark", "remove", bare, scale.key)
    assert caliper() == (None, False)
    assert "of its own" in cadx("mark", "add", calibrated, "scale", "5,0", "5,80", "--mm", 10).err
    assert "at least 20 pixels" in cadx("mark", "add", bare, "scale", "5,0", "5,8", "--mm", 10).err
    assert cadx("mark", "add", bare, "scale", "5,0", "5,80").code == 2


def test_a_size_by_the_readers_scale_says_so_until_she_replaces_it():
    box = Box(20, 20, 50, 20)
    figures = {"category": "3", "malignancy": 0.1, "probabilities": {}, "raised": False, "members": {}}
    analysis = Analysis(status="ok", lesions=[Opinion(box=box, heat_window=box, size_px=(50, 20), **figures)])
    image = ExamImage(id=1, number=1, width=128, height=96, calibration=Calibration(stretch=Stretch(1, 1.5)))
    read = ReadImage(image, analysis, [Mark(kind="scale", points=((0, 0), (0, 40)), mm=12)])
    (finding,), _, _ = findings_of([read], lambda opinions: opinions[0].verdict)
    lesion = finding.accepted_into(Lesion())
    assert size_phrase(lesion) == "10 × 6 mm by the reader's scale"
    assert size_phrase(lesion.sized(0, 11)) == "11 × 6 mm by the reader's scale"
    assert size_phrase(lesion.sized(0, 11).sized(1, 7)) == "11 × 7 mm"
