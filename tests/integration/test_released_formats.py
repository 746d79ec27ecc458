"""What release 0.1.0 stored opens whole in today's code, on both databases.

answers.json holds what that release itself printed. Today's answers may say more, and never less or other.
"""

import hashlib
import json
import shutil
import zipfile
from datetime import date

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from cadx.app.session import Session
from cadx.app.studies.stored import original_file
from cadx.dicom_services.embedded import EmbeddedArchive
from cadx.domain.geometry import Box
from cadx.domain.marks import Mark
from cadx.domain.study import Patient, StudyFilter
from cadx.domain.suggestion import Analysis
from cadx.imaging.joined import Span
from cadx.imaging.picture import Still
from cadx.models.analyser import Analyser
from cadx.models.card import SHIPPED
from cadx.storage.records import findings, images, patients, studies
from support import postgres
from support.cohort import labels
from support.phantoms import BENIGN, scan
from support.releases import like
from support.samples import a_study, an_image, saved
from support.shared import ROOT

RELEASE = ROOT / "tests" / "fixtures" / "release-0.1.0"
ANSWERS = json.loads((RELEASE / "answers.json").read_bytes())
PASSWORD, PASSPHRASE = "password of the first release", "passphrase of the first release"
ANNA = Patient("0012345", "Testerová^Anna", "SIMULATED", date(1970, 5, 17), "F")
LINKED_STUDY, LAST_STUDY = 2, 15


def unpacked(name, folder):
    with zipfile.ZipFile(RELEASE / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def server():
    with postgres.postgres() as running:
        yield running


class Site:
    """A site that used the release. Each way of opening leaves its workspace where the commands look for it."""

    def __init__(self, cadx, home, request):
        self._cadx, self._request = cadx, request
        self.workspace, self.key, self.share = home / "workspace", home / "config" / "key", home / "share"

    def run(self, *arguments):
        done = self._cadx(*arguments)
        assert done.code == 0, done.err
        return done.out

    def ask(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def put_key(self):
        self.key.parent.mkdir()
        shutil.copy(RELEASE / "key", self.key)
        self.key.chmod(0o600)

    def local(self):
        self.put_key()
        unpacked("workspace", self.workspace)

    def restored(self):
        """On a new computer, with a key file of its own."""
        self.run("restore", RELEASE / "backup")

    def moved(self):
        self.local()
        self.run("share", "move", self._request.getfixturevalue("server").new_database(), "--images", self.share)

    def _released_server(self, folder):
        """The database and image folder as the release left them, at a new address."""
        server = self._request.getfixturevalue("server")
        url = server.new_database()
        server.execute((unpacked("shared", folder) / "database.sql").read_bytes(), url.rpartition("/")[2])
        shutil.copytree(unpacked("workspace", folder / "local") / "images", self.share)
        shutil.copy(folder / "images" / "workspace-id", self.share)
        return "--database", url, "--images", self.share

    def shared(self):
        self.put_key()
        place = self._released_server(folder := self.workspace.with_name("shared"))
        self.workspace.mkdir()
        shutil.copy(folder / "workspace.json", self.workspace)
        self.run("share", "reconnect", *place)

    def invited(self):
        self.run("share", "join", RELEASE / "invitation", *self._released_server(self.workspace.with_name("shared")))


@pytest.fixture
def site(cadx, private_home, monkeypatch, request):
    monkeypatch.setenv("CADX_USER", "ada")
    monkeypatch.setenv("CADX_PASSWORD", PASSWORD)
    monkeypatch.setenv("CADX_BACKUP_PASSPHRASE", PASSPHRASE)
    monkeypatch.setenv("CADX_SHARE_PASSPHRASE", PASSPHRASE)
    monkeypatch.setenv("CADX_DATABASE_PASSWORD", postgres.PASSWORD)
    return Site(cadx, private_home, request)


@pytest.mark.parametrize("opening", [Site.local, Site.restored, Site.moved, Site.shared, Site.invited])
def test_every_record_and_image_is_found(site, opening):
    opening(site)
    expected = dict(ANSWERS["commands"])
    if opening is Site.invited:
        # Each workstation has archives of its own.
        expected["pacs list"] = []
    for command, old in expected.items():
        assert like(old, site.ask(*command.split())) == old, command
    log = site.ask("log", "--limit", 0)[-len(ANSWERS["log"]) :]
    assert like(ANSWERS["log"], log) == ANSWERS["log"]

    with Session.open() as session:
        store, files, pixels = session.store, {}, {}
        for study in studies.matching(store, StudyFilter(limit=None)):
            for image in images.of_study(store, study.id):
                with original_file(store, image) as file:
                    files[image.uid] = hashlib.sha256(file.read(Span(0, file.size))).hexdigest()
                    pixels[image.uid] = hashlib.sha256(file.read(file.parts[0])).hexdigest()
        assert len(files) == 15
        assert ANSWERS["originals"].items() <= files.items() and ANSWERS["pixels"].items() <= pixels.items()
        assert patients.was_erased(store, ANSWERS["erased"])
        old = ANSWERS["suggestion"]
        stored = findings.suggestion(store, old["image"], findings.WHOLE_IMAGE, old["model"])
        lesions = Analysis.model_validate_json(stored).model_dump(mode="json")["lesions"]
        assert like(old["lesions"], lesions) == old["lesions"] != []


@pytest.mark.parametrize("opening", [Site.local, Site.restored, Site.shared])
def test_the_work_goes_on_where_it_stopped(site, opening, cadx, monkeypatch, tmp_path):
    opening(site)
    monkeypatch.setenv("CADX_USER", "gone")
    assert "wrong" in cadx("studies").err
    monkeypatch.setenv("CADX_USER", "rex")
    assert "may not" in cadx("studies").err

    monkeypatch.setenv("CADX_USER", "ada")
    with EmbeddedArchive([], ("CADX", 0)) as archive:
        site.run("pacs", "add", "pacs", "--host", "127.0.0.1", "--port", archive.port, "--aet", archive.aet)
        assert site.ask("report", "queue", "--retry") == []
    assert ANSWERS["queued_sr"] in [dataset.SOPInstanceUID for dataset in archive.datasets]

    monkeypatch.setenv("CADX_USER", "rada")
    site.run("report", "draft", LINKED_STUDY, "--addendum")
    site.run("import", saved(an_image(header := a_study(ANNA)), tmp_path / "new.dcm"))
    by_uid = {row["study_uid"]: row for row in site.ask("studies")}
    linked = next(row for row in by_uid.values() if row["id"] == LINKED_STUDY)
    # The last study was erased, and its number is never used again.
    assert (by_uid[header.uid]["id"] > LAST_STUDY, by_uid[header.uid]["patient"]) == (True, linked["patient"])
    (lesion,) = site.ask("report", "show", LINKED_STUDY)["draft"]["lesions"]
    assert (lesion["track"], lesion["category"], lesion["earlier"]["category"]) == ("annas-lesion", "4C", "3")


def identifiers(folder):
    names = ("PatientID", "PatientName", "StudyDate", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
    headers = {path.relative_to(folder): dcmread(path, stop_before_pixels=True) for path in folder.rglob("*.dcm")}
    return {path: [str(header[name].value) for name in names] for path, header in headers.items()}


@pytest.mark.parametrize("opening", [Site.local, Site.shared])
def test_an_export_folder_continues_with_its_pseudonyms_and_its_review(site, opening, tmp_path):
    opening(site)
    folder = unpacked("export", tmp_path / "export")
    old_rows, old_identifiers = labels(folder), identifiers(folder)
    # What is lost is written anew by today's code, and must come out under the same identifiers.
    for path in old_identifiers:
        (folder / path).unlink()
    site.run("export", folder)
    assert like(old_rows, labels(folder)) == old_rows
    assert identifiers(folder) == old_identifiers
    review = ANSWERS["review"]
    (boxed,) = folder.rglob(f"{review['boxed']}.dcm")
    assert not dcmread(boxed).pixel_array[Box(*review["box"]).slices].any()
    assert not list(folder.rglob(f"{review['held']}*"))

    site.run("import", saved(an_image(a_study(ANNA), pixels=scan(BENIGN)[0]), tmp_path / "new.dcm"))
    site.run("export", folder)
    assert len(labels(folder)) == len(old_rows)
    site.run("export", folder, "--all", "--yes")
    (added,) = (row for row in labels(folder) if row["study"] not in {old["study"] for old in old_rows})
    hers = {row["patient"] for row in old_rows if row["study_category"] == "4C"}
    assert {added["patient"]} == hers
    site.run("patient", "opt-out", LINKED_STUDY)
    site.run("export", folder)
    assert {path.name for path in (folder / "dicom").iterdir()} == {row["patient"] for row in old_rows} - hers


def test_a_named_project_keeps_its_pseudonyms_in_a_new_folder(site, tmp_path):
    site.local()
    project = ANSWERS["project"]
    site.run("export", tmp_path / "new", "--project", project["name"], "--pathology", "any")
    assert like(project["labels"], labels(tmp_path / "new")) == project["labels"]


def test_the_key_file_gives_loose_files_their_old_pseudonyms(site, tmp_path):
    site.local()
    old = ANSWERS["deid"]
    with Session.open() as session:
        held = (images.with_uid(session.store, study, old["source"]) for study in range(1, LAST_STUDY))
        with original_file(session.store, next(filter(None, held))[0]) as file:
            (tmp_path / "source.dcm").write_bytes(file.read(Span(0, file.size)))
    site.run("deid", tmp_path / "source.dcm", tmp_path / "out", "--project", "trial", "--headers-only")
    (cleaned,) = map(dcmread, (tmp_path / "out").rglob("*.dcm"))
    assert {name: str(cleaned[name].value) for name in old["header"]} == old["header"]


@pytest.fixture
def models(tmp_path):
    """The adapted folder, with the large files that the fixture leaves out taken from the package."""
    folder = unpacked("models", tmp_path / "models")
    for card in folder.glob("*/card.json"):
        for name, checksum in json.loads(card.read_bytes())["sha256"].items():
            if not (path := card.with_name(name)).exists():
                content = (SHIPPED / path.relative_to(folder)).read_bytes()
                assert hashlib.sha256(content).hexdigest() == checksum, f"The package no longer holds 0.1.0's {name}."
                path.write_bytes(content)
    return folder


def figures(lesion):
    return [lesion["malignancy"], *(member["malignancy"] for member in lesion["members"].values())]


def test_an_adapted_model_folder_answers_with_its_own_heads_and_threshold(site, models, tmp_path, monkeypatch):
    old = ANSWERS["analyse"]
    monkeypatch.chdir(unpacked("export", tmp_path / "export").parent)
    (adapted,), (unadapted,) = old["adapted"]["lesions"], old["shipped"]["lesions"]
    (lesion,) = site.ask(*old["command"], "--models", models)["lesions"]
    assert figures(lesion) == pytest.approx(figures(adapted), abs=0.02)
    assert figures(lesion) != pytest.approx(figures(unadapted), abs=0.2)
    assert lesion["category"] == adapted["category"] != unadapted["category"]

    analyser = Analyser(models)
    opinion = analyser.assess(Still(np.array(Image.open(old["command"][1]))), Mark.around(Box(*adapted["box"])))
    benign = opinion.but(category="2", probabilities=unadapted["probabilities"], raised=False)
    threshold = json.loads((models / "birads" / "card.json").read_bytes())["settings"]["threshold"]
    verdicts = [analyser.combined([benign.but(malignancy=threshold + step)]).category for step in (-0.002, 0.002)]
    assert verdicts == ["2", "4/5"]


def test_a_workspace_with_the_old_model_folder_finds_a_lesion_with_no_box(site, models):
    site.local()
    site.run("settings", f"models={models}")
    old = ANSWERS["suggestion"]
    answer = json.loads(site.run("suggest", old["image"]))
    assert Box(*answer["lesions"][0]["box"]).iou(Box(*old["lesions"][0]["box"])) > 0.5
    assert answer["lesions"][0]["category"] == "4/5" and answer["marks"].keys() == old["marks"].keys()
