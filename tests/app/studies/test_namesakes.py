"""Files that arrive under a SOP Instance UID that the study already has, and studies that lack some."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from sqlalchemy import update

from cadx.app.studies import archives, corrections, namesakes, viewing, worklist
from cadx.app.studies.importing import import_paths
from cadx.app.studies.stored import original_header
from cadx.domain.errors import CancelledError
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.study import StudyFilter
from cadx.storage import tables
from cadx.storage.records import findings, images
from cadx.storage.workspace import inventory
from support.corrections import BERTA, rejection_note, with_other_pixels
from support.reading import imported
from support.samples import a_study, an_image, changed, encoded, saved
from support.scripted import scripted

CALIPER = Mark(kind="caliper", points=((1, 1), (9, 9)))


def marked(session, *datasets):
    study = imported(session, *datasets)
    image = viewing.list_images(session, study)[0]
    viewing.save_mark(session, image.id, CALIPER)
    findings.put_suggestion(session.store, image.id, "", "a model", "0.024")
    return study, image


def kinds(session):
    return [correction.kind for correction in corrections.list_corrections(session)]


def as_jpeg(dataset):
    """The data set in JPEG, and the pixels that another decoder might make of that."""
    stream = io.BytesIO()
    Image.fromarray(dataset.pixel_array).save(stream, "JPEG", quality=90)
    decoded = np.asarray(Image.open(stream))
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([stream.getvalue()]), uid.JPEGBaseline8Bit
    dataset["PixelData"].is_undefined_length = True
    return dataset, decoded + 1


@pytest.mark.parametrize("legacy", [False, True])
def test_other_pixels_take_the_place_of_the_old_which_still_open_and_do_not_come_back(session, legacy):
    header = a_study()
    study, old = marked(session, an_image(header))
    if legacy:
        with session.store.database.write() as db:
            db.execute(update(tables.images).values(digest=None))
            db.execute(update(tables.studies).values(filed_as=None))
    imported(session, an_image(header))
    assert kinds(session) == []
    imported(session, with_other_pixels(header))
    imported(session, an_image(header))
    (new,) = viewing.list_images(session, study)
    assert (viewing.list_marks(session, new.id), findings.suggestion(session.store, new.id, "", "a model")) == (
        [],
        None,
    )
    for image, dataset in ((old, an_image(header)), (new, with_other_pixels(header))):
        with viewing.open_image(session, image.id) as picture:
            assert (picture.frame(0) == dataset.pixel_array).all()
    assert (kinds(session), viewing.list_marks(session, old.id)) == (["replaced"], [CALIPER])
    assert inventory.database_faults(session.store) == []


def test_a_stamped_or_recoded_copy_changes_nothing_but_a_changed_letter_does(session):
    header = a_study()
    study, image = marked(session, an_image(header))
    stamped = changed(an_image(header), InstitutionName="Elsewhere", PatientName=header.patient.name.upper())
    stamped.add_new(0x00090010, "LO", "An archive")
    stamped.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    packed = an_image(header)
    packed.compress(uid.RLELossless, generate_instance_uid=False)
    lossy, decoded = as_jpeg(an_image(header, 2))
    for dataset in (stamped, packed, lossy, an_image(header, 2, pixels=decoded)):
        imported(session, dataset)
    assert (viewing.list_images(session, study)[0], kinds(session)) == (image, [])
    cv2.putText(decoded, "L", (5, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255)
    imported(session, an_image(header, 2, pixels=decoded))
    assert kinds(session) == ["replaced"]


def test_a_corrected_side_keeps_the_marks_and_the_old_header_and_is_read_again(session):
    header = a_study()
    study, image = marked(session, changed(an_image(header), ImageLaterality="R"))
    for side in "LR":
        imported(session, changed(an_image(header), ImageLaterality=side))
    held = images.of_study(session.store, study, retired=True)
    assert [(one.id == image.id, original_header(session.store, one).ImageLaterality) for one in held] == [
        (True, "L"),
        (False, "R"),
    ]
    assert (held[0].side, kinds(session), viewing.list_marks(session, image.id)) == ("left", ["amended"], [CALIPER])
    assert findings.suggestion(session.store, image.id, "", "a model") is None


def test_another_report_under_a_known_uid_is_taken(session):
    header = a_study()
    study = imported(session, an_image(header), rejection_note(header, an_image(header), title="113000"))
    imported(session, rejection_note(header, an_image(header), title="113004"))
    _, document = images.of_study(session.store, study)
    assert original_header(session.store, document).ConceptNameCodeSequence[0].CodeValue == "113004"
    assert kinds(session) == ["amended"]


def test_the_same_image_imported_under_another_woman_blocks_its_study(session):
    header = a_study()
    study = imported(session, an_image(header))
    assert imported(session, an_image(replace(header, patient=BERTA))) == study
    assert corrections.follow_archive(session, study).patient == BERTA
    imported(session, an_image(header))
    assert [(one.patient, one.blocked) for one in worklist.list_studies(session, StudyFilter())] == [(BERTA, None)]


def test_a_rejected_image_stays_out_in_any_order_and_a_study_with_none_left_is_blocked(session, tmp_path):
    header = a_study()
    first, second = an_image(header, 1), an_image(header, 2)
    study = imported(session, first, second, rejection_note(header, first, an_image(header, 3)))
    again = import_paths(session, [saved(an_image(header, n), tmp_path / f"{n}.dcm") for n in (1, 3)], Progress())
    assert (len(again.failures), kinds(session)) == (2, [])
    assert [image.number for image in viewing.list_images(session, study)] == [2]
    imported(session, changed(rejection_note(header, second), SOPInstanceUID="1.2.3"))
    assert kinds(session) == ["rejected", "emptied"]


def test_files_that_share_a_uid_are_all_kept_and_each_is_read_a_fixed_number_of_times(session, monkeypatch):
    header, reads = a_study(), []
    monkeypatch.setattr(namesakes, "original_header", lambda *given: reads.append(1) or original_header(*given))
    monkeypatch.setattr(namesakes, "original_file", None)
    datasets = [with_other_pixels(header, seed=seed) for seed in range(12)]
    study = imported(session, *datasets)
    imported(session, *reversed(datasets))
    assert (worklist.get_study(session, study).instances, kinds(session)) == (12, [])
    assert len(reads) <= 3 * 12


def test_two_images_of_a_retrieve_that_share_a_uid_are_both_kept(session):
    header = a_study()
    with scripted([an_image(header), with_other_pixels(header)]) as archive:
        archives.save_archive(session, archive)
        for _ in range(2):
            (study,) = archives.retrieve(session, archive.name, [header.uid], Progress()).studies
            assert (len(viewing.list_images(session, study)), kinds(session)) == (2, [])


def test_a_partial_study_is_whole_only_once_all_that_it_lacks_has_come(session, tmp_path):
    header = a_study()
    paths = [saved(an_image(header, number), tmp_path / "in" / f"{number}.dcm") for number in (1, 2, 3)]
    for path in paths[1:]:
        path.write_bytes(path.read_bytes()[:-500])
    (study,) = import_paths(session, [tmp_path / "in"], Progress()).studies
    for number, is_whole in ((1, False), (2, False), (4, False), (3, True)):
        imported(session, an_image(header, number))
        assert worklist.get_study(session, study).complete == is_whole
    (tmp_path / "late.dcm").write_bytes(encoded(an_image(header, 5))[:-500])
    import_paths(session, [tmp_path / "late.dcm"], Progress())
    assert not worklist.get_study(session, study).complete


def test_an_import_that_was_cancelled_is_not_finished_by_the_files_that_it_had_read(session, tmp_path):
    header = a_study()
    paths = [saved(an_image(header, number), tmp_path / f"{number}.dcm") for number in (1, 2, 3, 4)]
    progress = Progress(lambda _, done, total: done == 1 and progress.cancel())
    with pytest.raises(CancelledError):
        import_paths(session, [tmp_path], progress)
    for chosen, is_whole in ((paths[:2], False), (paths[:3], False), ([tmp_path], True)):
        (study,) = import_paths(session, chosen, Progress()).studies
        assert worklist.get_study(session, study).complete == is_whole
