import hashlib
import json
from datetime import date

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from cadx import dicom_services
from cadx.app.admin import accounts
from cadx.app.reporting import drafts
from cadx.app.research import cohort, releasing, reviewing
from cadx.app.research.cohort import Cohort
from cadx.app.studies import archives, patients
from cadx.deid import Options
from cadx.domain.access import Role
from cadx.domain.clinic.outcomes import Pathology
from cadx.domain.errors import RefusedError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.training.datasets import read_samples
from support.archives import orthanc
from support.cleaned import validator_errors
from support.cohort import BETH, add_study, labels, named_image, two_patients
from support.reports import CANCER, NORMAL, a_document
from support.samples import a_study

PASSWORD = "correct horse battery"


@pytest.fixture
def held(session, tmp_path):
    return two_patients(session, tmp_path / "in")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(cadx, out):
    def run(*options, folder=out):
        done = cadx("export", folder, "--json", *options)
        assert done.code == 0, done.err
        return json.loads(done.out)

    return run


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_export_is_labelled_valid_free_of_identities_and_ready_to_train_on(held, export, out):
    result = export()
    assert [result[count] for count in ("patients", "images", "reports")] == [2, 2, 1]
    beth, anna = sorted(labels(out), key=lambda row: row["category"])
    assert (beth["age"], beth["category"], anna["age"], anna["mm_per_pixel"]) == ("90", "", "55", "0.1")
    sources = [anna[f"{name}_source"] for name in ("category", "shape", "margin", "outline", "pathology")]
    assert sources == ["reader", "accepted suggestion", "reader", "accepted suggestion", "pathology"]

    (sample,) = read_samples([out])
    assert (sample.box, sample.birads, sample.malignant) == (Box(60, 50, 41, 31), 4, True)
    assert np.count_nonzero(Image.open(sample.mask)) == 41 * 31
    image, report = dcmread(out / anna["dicom"]), dcmread(out / anna["report"])
    assert not image.pixel_array[held[0].ink].any()
    assert np.array_equal(image.pixel_array, Image.open(sample.image))
    assert (report.PatientID, report.StudyInstanceUID) == (anna["patient"], image.StudyInstanceUID)
    assert image.StudyDate == anna["date"].replace("-", "")
    assert image.SOPInstanceUID.encode() in (out / anna["report"]).read_bytes()
    assert not any(map(validator_errors, out.rglob("*.dcm")))

    everything = files(out)
    secrets = ["Tester", "Anna", "Samplewoman", "0012345", "ACC7731", "20260302", "2026-03", "Quill", held[0].uid]
    assert not [secret for secret in secrets if secret in str(everything)]
    sums = dict(line.split("  ")[::-1] for line in everything.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in everything.items()}
    assert "contact-sheets/sheet-0001.png" in sums
    assert all(f"\n{column},".encode() in everything["dictionary.csv"] for column in anna)


def test_a_repeat_adds_only_what_is_new_even_in_a_moved_folder(held, export, out, session, tmp_path):
    export("--category", "4")
    first = files(out)
    assert export()["written"] == 1
    moved = out.rename(tmp_path / "moved")
    add_study(session, tmp_path / "in", a_study(day=date(2026, 9, 2)))
    result = export("--date", "20260901-", folder=moved)
    assert (result["written"], result["patients"], result["studies"]) == (1, 2, 3)
    assert all(files(moved)[name] == content for name, content in first.items() if name.endswith(".dcm"))
    before = files(moved)
    assert (export(folder=moved)["written"], files(moved)) == (0, before)


def test_projects_cannot_be_joined_or_mixed(held, export, cadx, tmp_path):
    for folder, project in zip("abc", "PPQ", strict=True):
        export("--project", project, folder=tmp_path / folder)
    assert files(tmp_path / "a") == files(tmp_path / "b")
    names = [{row[key] for row in labels(tmp_path / f) for key in ("patient", "study", "lesion")} for f in "ac"]
    assert names[0] & names[1] == {""}
    assert "another project" in cadx("export", tmp_path / "a", "--project", "Q").err
    assert "holds other files" in cadx("export", tmp_path / "in").err


def test_an_opt_out_an_erasure_and_a_withdrawal_reach_an_earlier_export(held, export, out, session):
    anna, beth = held
    export()
    drafts.withdraw(session, anna.id, drafts.report_state(session, anna.id).revision, "Wrong patient.")
    patients.set_opted_out(session, beth.id, True)
    assert (export()["removed"], [row["category"] for row in labels(out)]) == (2, [""])
    assert not [name for name in files(out) if name.startswith(("masks", "crops", "reports"))]
    patients.erase_patient(session, anna.id)
    export()
    assert set(files(out)) == {"labels.csv", "dictionary.csv", "export.json", "SHA256SUMS"}


def test_an_opt_out_during_the_review_counts_and_covers_her_other_spelling(held, out, session, tmp_path):
    add_study(session, tmp_path / "in", a_study(Patient(BETH.patient_id, "Sampelwoman^B")))
    review = reviewing.prepare(session, out, None, Cohort(), Options(), Progress())
    patients.set_opted_out(session, held[1].id, True)
    assert releasing.release(session, review, Progress()).studies == 1


def test_a_review_releases_nothing_and_its_corrections_apply_to_every_project(held, export, cadx, out, tmp_path):
    names = export("--review", tmp_path / "sheets", "--category", "4C")["items"]
    assert (out.exists(), list(files(tmp_path / "sheets"))) == (False, ["sheet-0001.png"])
    assert cadx("review", "box", out, names[0], "150,60,20,20").code == 0
    assert "covers nothing" in cadx("review", "box", out, names[0], "500,0,9,9").err
    export("--pathology", "malignant", folder=tmp_path / "other")
    (row,) = labels(tmp_path / "other")
    assert not dcmread(tmp_path / "other" / row["dicom"]).pixel_array[60:80, 150:170].any()
    assert cadx("review", "hold", tmp_path / "other", row["png"]).code == 0
    assert export("--pathology", "malignant", folder=tmp_path / "other")["removed"] == 1
    assert [(row["png"], row["category"]) for row in labels(tmp_path / "other")] == [("", "4C")]
    assert not list((tmp_path / "other").rglob("*.png"))


def test_free_text_leaves_only_after_it_was_shown(held, export, cadx, out):
    def leaked(text):
        return [name for name in ("Quillfeather", "Featherstonehaugh", "Wobblethorpe", "Zebedee") if name in text]

    asked = cadx("export", out, "--free-text")
    assert (asked.code, out.exists()) == (1, False)
    assert "[removed] felt a lump, and her neighbour Quillfeather" in asked.out
    export("--free-text", "--reviewed")
    assert "felt a lump" in str(files(out))
    assert leaked(str(files(out))) == leaked(asked.out) == ["Quillfeather", "Featherstonehaugh", "Wobblethorpe"]
    export()
    assert "felt a lump" not in str(files(out))
    assert leaked(str(files(out)) + cadx("log", "--json", "--limit", 0).out) == []


def test_listed_studies_are_pulled_from_the_archive(cadx, session, out, tmp_path):
    headers = [
        a_study(accession="007"),
        a_study(accession="0071"),
        a_study(accession="9"),
        a_study(BETH, accession="9"),
    ]
    (tmp_path / "list.csv").write_text("Cohort\n\nName;Accession No.\nx;007\nx;7\nx;9\nx;*\n")
    with orthanc(tmp_path) as archive:
        archives.save_archive(session, archive)
        dicom_services.store(archive, [named_image(header)[0] for header in headers])
        run = cadx("export", out, "--accessions", tmp_path / "list.csv", "--pacs", archive.name, "--json")
    failures = json.loads(run.out)["failures"]
    assert (run.code, len(labels(out)), len(cohort.every_study(session.store))) == (1, 1, 1)
    assert [failure[:5] for failure in failures] == ["row 5", "row 6", "row 7"]
    assert "several patients" in failures[1]


def test_a_researcher_cannot_uncover_what_another_covered_and_a_radiologist_cannot_export(held, session, out):
    accounts.add_account(session, "admin", "Test Admin", Role.ADMIN, PASSWORD)
    session.log_in("admin", PASSWORD)
    for role in (Role.RESEARCHER, Role.RADIOLOGIST):
        accounts.add_account(session, role, f"Test {role}", role, PASSWORD)
    review = reviewing.prepare(session, out, None, Cohort(), Options(), Progress())
    first, second = (item for item in review.items if item.frames)
    reviewing.hold_back(session, first)
    reviewing.add_box(session, second, Box(0, 50, 9, 9))
    session.log_in("researcher", PASSWORD)
    assert not reviewing.preview(session, review, second)[0][50:59, :9].any()
    for refused in (lambda: reviewing.preview(session, review, first), lambda: reviewing.undo(session, second)):
        with pytest.raises(RefusedError):
            refused()
    assert releasing.release(session, review, Progress()).images == 1
    session.log_in("radiologist", PASSWORD)
    with pytest.raises(RefusedError):
        reviewing.prepare(session, out, None, Cohort(), Options(), Progress())


@pytest.mark.parametrize(
    ("category", "results", "label"),
    [
        ("4A", {(2026, 3, 9): "benign", (2026, 5, 1): "dcis"}, "malignant"),
        ("4A", {(2026, 3, 9): "high risk"}, ""),
        ("4A", {(2025, 1, 1): "benign"}, ""),
        ("2", {(2025, 1, 1): "benign"}, "benign"),
        ("6", {(2026, 2, 1): "invasive"}, "malignant"),
        ("3", {(2029, 1, 1): "invasive"}, ""),
    ],
)
def test_pathology_labels_the_exam_that_it_belongs_to(category, results, label):
    found = [Pathology(1, date(*day), result, CANCER.track) for day, result in results.items()]
    found.append(Pathology(1, date(2026, 3, 9), "invasive", "another lesion"))
    study = a_document(NORMAL).study
    assert cohort.outcome(cohort.of(CANCER.but(category=category), study, found)) == label


def test_an_export_cannot_lie_in_an_image_folder_on_another_disk(session, cadx, tmp_path):
    two_patients(session, tmp_path / "in")
    images = session.store.vault.folder
    images.rename(tmp_path / "disk")
    images.symlink_to(tmp_path / "disk")
    done = cadx("export", tmp_path / "disk" / "out")
    assert done.code == 1 and "inside the workspace" in done.err
