"""Discs, zips and folders as people bring them: all that they hold arrives, or the study says that it is partial."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from pydicom.fileset import FileSet

from cadx.app.studies import worklist
from cadx.app.studies.importing import import_paths
from cadx.domain.progress import Progress
from cadx.domain.study import StudyFilter
from support.samples import a_study, an_image, changed, encoded, saved


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return stream.getvalue()


def outcome(session, *paths):
    """What was set aside, by name, and then the one study's count of instances and whether it is whole."""
    failures = [line.split(": ", 1) for line in import_paths(session, paths, Progress()).failures]
    (study,) = worklist.list_studies(session, StudyFilter())
    return {Path(path).name: cause for path, cause in failures}, study.instances, study.complete


def a_disc(folder, study):
    disc = FileSet()
    for number in (1, 2):
        disc.add(changed(an_image(study, number), StudyID="1"))
    disc.write(folder)
    return folder


def test_an_unreadable_folder_leaves_the_study_partial_until_it_is_read(session, tmp_path, monkeypatch):
    stick, study, locked = tmp_path / "stick", a_study(), {"more", "System Volume Information"}

    def iterdir(folder, real=Path.iterdir):
        # Permissions do not stop root, who may be running the tests.
        if folder.name in locked:
            raise PermissionError(13, "Permission denied")
        return real(folder)

    for name in locked:
        (stick / name).mkdir(parents=True)
    first = saved(an_image(study, 1), stick / "1")
    saved(an_image(study, 2), stick / "more" / "2")
    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert outcome(session, stick) == ({"more": "The folder cannot be read: Permission denied."}, 1, False)
    assert outcome(session, first) == ({}, 1, False)
    locked.remove("more")
    assert outcome(session, stick) == ({}, 2, True)


@pytest.mark.parametrize(
    ("name", "content", "is_whole"),
    [
        ("IM2", bytes(4096), False),
        ("IM2", b"", False),
        ("more.zip", zipped({"IM2": encoded(an_image())}), False),
        ("viewer.log", b"", True),
        ("letter.docx", zipped({"word/document.xml": b"<w/>"}), True),
        ("viewer.zip", zipped({"viewer.exe": b"MZ"}), True),
    ],
    ids=["zeros", "empty", "zip", "log", "letter", "viewer"],
)
def test_only_what_could_be_an_image_leaves_a_zipped_study_partial(session, tmp_path, name, content, is_whole):
    (tmp_path / "exam.zip").write_bytes(zipped({"IM1": encoded(an_image()), name: content}))
    failures, instances, complete = outcome(session, tmp_path / "exam.zip")
    assert (list(failures), instances, complete) == ([name], 1, is_whole)


def test_a_zip_of_images_on_a_disc_is_read_and_its_zipped_viewer_is_passed_over(session, tmp_path):
    study = a_study()
    disc = a_disc(tmp_path / "disc", study)
    (disc / "more.zip").write_bytes(zipped({"IM3": encoded(an_image(study, 3))}))
    (disc / "viewer.zip").write_bytes(zipped({"viewer.exe": b"MZ"}))
    assert outcome(session, disc) == ({}, 3, True)


def test_a_file_that_a_disc_lacks_makes_the_study_whole_from_anywhere(session, tmp_path):
    disc = a_disc(tmp_path / "disc", a_study())
    sent_later = next(disc.rglob("IM000001")).rename(tmp_path / "attachment")
    assert outcome(session, disc)[1:] == (1, False)
    assert outcome(session, sent_later) == ({}, 2, True)


def test_a_file_of_another_kind_is_named_with_what_takes_it(session, tmp_path):
    exam = tmp_path / "exam"
    exam.mkdir()
    saved(an_image(), exam / "1.dcm")
    for kind in ("TIFF", "PNG", "JPEG", "PDF"):
        Image.new("L", (8, 8)).save(exam / kind, kind)
    (exam / "MP4").write_bytes(b"\0\0\0\x18ftypisom")
    (exam / "7z").write_bytes(b"7z\xbc\xaf'\x1c")
    failures, _, _ = outcome(session, exam)
    takes = dict.fromkeys(("TIFF", "PNG", "JPEG", "MP4"), "`cadx analyse`") | {"PDF": "--photo", "7z": "Unpack"}
    assert all(kind in failures[kind] and advice in failures[kind] for kind, advice in takes.items())
    (tmp_path / "list.xlsx").write_bytes(zipped({"a.xml": b"<a/>", "b.xml": b"<b/>"}))
    assert outcome(session, tmp_path / "list.xlsx")[0] == {"list.xlsx": "This is not a DICOM file."}


def test_a_garbled_name_is_mended_by_importing_again_under_the_sites_character_set(cadx, tmp_path):
    garbled = "王小丽".encode("gb18030").decode("latin-1")
    path = saved(changed(an_image(), SpecificCharacterSet="ISO_IR 100", PatientName=garbled), tmp_path / "1.dcm")

    def names():
        assert cadx("import", path).code == 0
        return [study["patient_name"] for study in json.loads(cadx("studies", "--json").out)]

    assert names() == [garbled]
    assert cadx("settings", "character_set=GB18030").code == 0
    assert names() == ["王小丽"]
