import json
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread

from cadx.deid import deidentify
from cadx.domain.errors import CancelledError
from cadx.domain.progress import Progress
from support.cleaned import KEY
from support.samples import a_study, an_image, saved


@pytest.fixture
def source(tmp_path):
    study = a_study()
    for number in (1, 2, 3):
        image = an_image(study, number, pixels=np.full((16, 16), number, np.uint8))
        saved(image, tmp_path / "source" / "Testerova Anna" / f"0012345-{number}.dcm")
    return tmp_path / "source"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_tree_comes_out_under_pseudonyms_and_bad_files_are_named(cadx, source, tmp_path):
    (source / "notes.txt").write_text("Anna")
    (source / "cut.dcm").write_bytes(next(source.rglob("*-1.dcm")).read_bytes()[:-20])
    before = contents(source)
    run = cadx("deid", source, tmp_path / "out")
    assert run.code == 1
    assert "notes.txt was set aside. This is not a DICOM file." in run.err
    assert "cut.dcm was set aside. The file is truncated" in run.err
    written = contents(tmp_path / "out")
    assert (len(written), len({path.parent for path in written}), contents(source)) == (3, 1, before)
    assert not [word for word in ("Tester", "0012345", "ACC7731", "20260302") if word in str(written)]


def test_a_project_repeats_itself_and_shares_nothing_with_another(cadx, source, tmp_path):
    for folder, options in {"a": ["--project", "P"], "b": ["--project", "P"], "c": [], "d": []}.items():
        assert cadx("deid", source, tmp_path / folder, *options).code == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    headers = [dcmread(next((tmp_path / folder).rglob("*.dcm"))) for folder in "acd"]
    for keyword in ("PatientID", "StudyInstanceUID", "SeriesInstanceUID"):
        assert len({header.get(keyword) for header in headers}) == 3


def test_a_second_run_writes_only_what_is_missing_damaged_or_less_clean(cadx, source, tmp_path):
    def written(*options):
        return json.loads(cadx("deid", source, tmp_path / "out", "--json", *options).out)["written"]

    assert (written("--headers-only"), written(), written()) == (3, 3, 0)
    whole = contents(tmp_path / "out")
    first, second, _ = (tmp_path / "out").rglob("*.dcm")
    first.with_suffix(".cadx-part").touch()
    first.rename(first.with_name(".0123456789abcdef.partial"))
    (tmp_path / "out" / ".another-program.partial").touch()
    second.write_bytes(second.read_bytes()[:-9])
    assert written() == 2
    (tmp_path / "out" / ".another-program.partial").unlink()
    assert contents(tmp_path / "out") == whole


def test_two_images_under_one_uid_both_come_out(source, tmp_path):
    twin = dcmread(next(source.rglob("*.dcm")))
    twin.PixelData = bytes(256)
    saved(twin, source / "twin.dcm")
    assert len({outcome.written for outcome in deidentify(source, tmp_path / "out", KEY)}) == 4


def test_a_cancelled_run_leaves_no_half_file(source, tmp_path):
    progress = Progress(lambda _, done, total: done == 1 and progress.cancel())
    with pytest.raises(CancelledError):
        list(deidentify(source, tmp_path / "out", KEY, progress=progress))
    assert all(path.suffix == ".dcm" for path in contents(tmp_path / "out"))


def test_wrong_folders_are_refused(cadx, source, tmp_path):
    assert "inside the source" in cadx("deid", source, source / "out").err
    assert "does not exist" in cadx("deid", Path("nowhere"), tmp_path / "out").err
    assert not (source / "out").exists()
