import cProfile
import json
import pstats
import re
from datetime import date, timedelta

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from cadx import dicom_services
from cadx.app.reporting import drafts
from cadx.app.research import cohort, releasing, reviewing
from cadx.app.research.cohort import Cohort
from cadx.app.studies import archives, patients
from cadx.deid import Options
from cadx.domain.clinic.outcomes import Pathology
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.domain.study import Patient
from cadx.storage import tables
from cadx.storage.records import studies
from cadx.training.datasets import read_samples
from support.archives import orthanc
from support.cleaned import validator_errors
from support.cohort import BETH, add_plain_study, files, is_whole, labels, named_image, plain_image, two_patients
from support.reports import CANCER, GROWN, NORMAL, a_document
from support.samples import a_study
from support.workspaces import signed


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
    assert is_whole(out) and "contact-sheets/sheet-0001.png" in everything
    assert all(f"\n{column},".encode() in everything["dictionary.csv"] for column in anna)


def test_an_opt_out_an_erasure_and_a_withdrawal_reach_an_earlier_export(searched, export, out, session):
    anna, beth = searched
    export()
    drafts.withdraw(session, anna.id, drafts.report_state(session, anna.id).revision, "Wrong patient.")
    patients.set_opted_out(session, beth.id, True)
    assert (export()["removed"], [row["category"] for row in labels(out)]) == (2, [""])
    assert not [name for name in files(out) if name.startswith(("masks", "crops", "reports"))]
    patients.erase_patient(session, anna.id)
    export()
    assert set(files(out)) == {"labels.csv", "dictionary.csv", "export.json", "SHA256SUMS"}


def test_an_opt_out_during_the_review_counts_and_covers_her_other_spelling(searched, out, session, tmp_path):
    add_plain_study(session, tmp_path / "in", a_study(Patient(BETH.patient_id, "Sampelwoman^B")))
    review = reviewing.prepare(session, out, None, Cohort(), Options(), Progress())
    patients.set_opted_out(session, searched[1].id, True)
    assert releasing.release(session, review, Progress()).studies == 1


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


@pytest.mark.parametrize(
    ("category", "results", "label"),
    [
        ("4A", {(2026, 3, 9): "benign", (2026, 5, 1): "dcis"}, "malignant"),
        ("4A", {(2026, 3, 9): "high risk"}, ""),
        ("4A", {(2026, 3, 9): "inadequate"}, ""),
        ("4A", {(2026, 3, 9): "inadequate", (2026, 4, 1): "benign"}, "benign"),
        ("4A", {(2026, 3, 9): "benign", (2026, 4, 1): "suspicious"}, ""),
        ("4A", {(2026, 3, 9): "malignant"}, "malignant"),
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


def test_a_benign_result_that_does_not_explain_the_finding_is_no_label():
    assert cohort.outcome([Pathology(1, date(2026, 3, 9), "benign", concordant=False)]) == ""


def test_a_long_accession_list_costs_no_more_calls_than_it_has_rows(session, out, tmp_path):
    def calls(rows):
        (tmp_path / "list.csv").write_text("Accession\n" + "\n".join(f"A{number}" for number in range(rows)))
        with cProfile.Profile() as profile:
            listed = Cohort(accessions=str(tmp_path / "list.csv"))
            assert len(reviewing.prepare(session, str(out), None, listed, None, Progress()).failures) == rows
        return pstats.Stats(profile).total_calls

    calls(1)
    assert calls(1000) < 5 * calls(250)


def test_no_date_but_the_exams_own_is_left_to_give_away_the_shift(session, export, out, tmp_path):
    header = a_study(day=date(2021, 3, 2))
    image = plain_image(header)
    image.AcquisitionDateTime, image.InstanceCreationDate = "20210303000500", f"{date.today():%Y%m%d}"
    image.DateOfLastCalibration = ["20210302", "20201224"]
    study = add_plain_study(session, tmp_path / "in", header, image)
    watched = GROWN.but(key_images=[], earlier=None)
    signed(session, study.id, Report(indication="diagnostic", lesions=[watched]))
    drafts.start_addendum(session, study.id, drafts.report_state(session, study.id).revision)
    amended = Report(indication="diagnostic", lesions=[watched.but(recheck_on=date.today() + timedelta(180))])
    state = drafts.save_draft(session, study.id, drafts.report_state(session, study.id).revision, amended)
    drafts.sign(session, study.id, state.revision, reason="Later.", override="A test.")
    export("--free-text", "--reviewed")

    (row,) = (row for row in labels(out) if row["dicom"])
    exam = date.fromisoformat(row["date"])
    for name, others in (("dicom", {"19000101", f"{exam + timedelta(1):%Y%m%d}"}), ("report", set())):
        dataset = dcmread(out / row[name])
        days = {str(one.value)[:8] for one in dataset.iterall() if one.VR in ("DA", "DT") and one.value}
        assert days == {f"{exam:%Y%m%d}", *others}
    prose = " ".join(one.value for one in dataset.iterall() if one.keyword == "TextValue")
    assert "replaces the version" in prose and not re.search(r"20\d\d", prose)
    assert (dataset.ContentTime, validator_errors(out / row["report"])) == ("000000", set())
    times = {date.fromtimestamp(path.stat().st_mtime).year for path in out.rglob("*") if path.name != "SHA256SUMS"}
    assert times == {2000}


def test_files_follow_a_merge_and_blocked_studies_and_retired_images_go(searched, export, cadx, out, session):
    anna, beth = searched
    export()
    hers = next(row["patient"] for row in labels(out) if row["category"])
    assert cadx("patient", "merge", anna.id, beth.id, "--yes").code == 0
    export()
    assert {row["patient"] for row in labels(out)} == {path.name for path in out.glob("*/*/")} == {hers}
    assert {dcmread(path).PatientID for path in out.rglob("*.dcm")} == {hers}

    studies.change(session.store, beth.id, blocked="The archive names Samplewoman.")
    with session.store.database.write() as db:
        db.execute(tables.images.update().filter_by(id=anna.image).values(retired="replaced"))
    done = cadx("export", out)
    assert (done.code, "patient is in doubt" in done.err, "Samplewoman" in done.err) == (1, True, False)
    assert ([(row["category"], row["png"]) for row in labels(out)], list(out.rglob("*.png"))) == ([("4C", "")], [])


def test_an_export_cannot_lie_in_an_image_folder_on_another_disk(session, cadx, tmp_path):
    two_patients(session, tmp_path / "in")
    images = session.store.vault.folder
    images.rename(tmp_path / "disk")
    images.symlink_to(tmp_path / "disk")
    done = cadx("export", tmp_path / "disk" / "out")
    assert done.code == 1 and "inside the workspace" in done.err
