"""Adapting to a simulated scanner that shows an artefact on normal breasts, from an export and from a workspace."""

import json
from datetime import date
from pathlib import Path

from cadx.app.admin import site_labels
from cadx.app.studies import patients, viewing
from cadx.domain.lesion import KeyImage
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.study import Patient
from cadx.imaging.picture import Still
from cadx.models.analyser import Analyser
from cadx.models.card import SHIPPED, Model, version_of
from cadx.training.datasets import draw_of
from cadx.training.site.workspace import HELD_BACK
from support.clinic import Clinic, a_lesion
from support.driver import Driver
from support.labelled import simulated, write_export
from support.reading import imported
from support.samples import a_study, an_image
from support.scans import analyser

LEARNING = [("train", "artefact", "artefact")] * 4 + [("train", "cancer")] * 3


def adapted(cadx, tmp_path, *patients):
    export = write_export(tmp_path / "export", patients)
    result = cadx("train", "adapt", "--data", export, "--out", tmp_path / "site", "--json")
    return result, result.out and json.loads(result.out)


def test_models_that_find_fewer_cancers_are_not_kept(cadx, tmp_path):
    result, outcome = adapted(cadx, tmp_path, *LEARNING, *[("test", "cancer like the artefact")] * 2)
    assert (result.code, outcome["written"], outcome["offered"]) == (1, False, False)
    assert "fewer cancers" in result.err and not (tmp_path / "site").exists()


def test_no_switch_is_offered_on_two_patients(cadx, tmp_path):
    before = version_of(SHIPPED)
    result, outcome = adapted(
        cadx, tmp_path, *LEARNING, *[("train", "benign")] * 3, ("test", "cancer"), ("test", "benign")
    )
    assert (result.code, outcome["written"], outcome["offered"]) == (0, True, False)
    assert "Too few patients" in result.err and "cadx settings" not in result.err
    assert version_of(tmp_path / "site") != before == version_of(SHIPPED)
    old, new = (Model(folder, "birads").arrays("heads.npz")["vgg16"] for folder in (SHIPPED, tmp_path / "site"))
    assert 0 < abs(new - old).mean() < abs(old).mean()


def test_too_little_to_learn_from_is_said(cadx, tmp_path):
    assert "too little to learn from" in adapted(cadx, tmp_path, ("train", "artefact"), ("test", "cancer"))[0].err
    assert "too few signed reports" in cadx("train", "adapt", "--out", tmp_path / "site").err


class Site(Clinic):
    def __init__(self, session):
        super().__init__(session)
        self.session, self.count = session, 0

    def scanned(self, *kinds):
        """A new patient's study, and each image's id and box."""
        self.count += 1
        header = a_study(Patient(f"P{self.count}", f"Test^{self.count}", born=date(1970, 1, 1)))
        scans = [simulated(kind, 10 * self.count + number) for number, kind in enumerate(kinds)]
        study = imported(self.session, *(an_image(header, n + 1, pixels=grey) for n, (grey, _) in enumerate(scans)))
        images = viewing.list_images(self.session, study)
        return study, [(image.id, box) for image, (_, box) in zip(images, scans, strict=True)]

    def normal(self, **fields):
        return self.sign(self.scanned("artefact", "artefact")[0], "1", **fields)

    def cancer(self, *others):
        study, ((image, box), *rest) = self.scanned("cancer", *others)
        self.sign(study, a_lesion("5", key_images=[KeyImage(image=image, box=box)]))
        self.result(study, "2026-03-10", "invasive")
        return study, [(image, box), *rest]

    def dismiss(self, image, box):
        viewing.save_mark(self.session, image, Mark(kind="dismissal", points=[(box.x, box.y), (box.right, box.bottom)]))

    def labels(self):
        return [(label.patient, label.kind) for label in site_labels.site_labels(self.session, Progress())]


def test_only_what_a_reader_has_vouched_for_is_learned(session):
    site = Site(session)
    site.normal()
    _, views = site.cancer("artefact", "artefact")
    # The second is a dismissal. The first was reported after all, and the third image was passed over in silence.
    for view in views[:2]:
        site.dismiss(*view)
    site.dismiss(*site.scanned("artefact")[1][0])
    site.result(site.normal(), "2026-09-01", "invasive", lesion=None)
    patients.set_opted_out(session, site.normal(), True)
    site.normal(demonstration=True)
    site.sign(site.normal(), "1", kind="withdrawal")
    site.sign(site.scanned("artefact")[0], "0")
    assert sorted(site.labels()) == [(1, "normal"), (1, "normal"), (2, "cancer"), (2, "dismissed")]


def test_an_admin_teaches_the_artefact_away_switches_and_goes_back(qtbot, session):
    site, made = Site(session), {True: 0, False: 0}
    while min(made.values()) < 6 or made[False] < 8:
        held_back = draw_of(f"patient {site.count + 1}") < HELD_BACK
        made[held_back] += 1
        site.cancer() if made[held_back] % 2 else site.normal()
    artefact, (cancer, box) = (simulated(kind, 999) for kind in ("artefact", "cancer"))
    assert analyser().analyse(Still(artefact[0]), Progress()).lesions

    with Driver(session) as user:
        page = user.go("Admin")
        page.tabs.setCurrentWidget(tab := page.models)
        user.click(tab.adapt)
        shown = {title: (old, new) for title, old, new in tab.table.rows}
        assert shown["Normal images with any mark"][0].startswith("1.000")
        assert shown["Normal images with any mark"][1].startswith("0.000")
        assert "False alarms per exam" in shown and session.settings.models == ""
        user.click(tab.switch)
        learned = Analyser(Path(session.settings.models), threads=1)
        user.click(tab.go_back)
    assert session.settings.models == ""
    assert learned.analyse(Still(artefact[0]), Progress()).status == "no_lesion"
    assert learned.analyse(Still(cancer), Progress()).lesions[0].box.iou(box) > 0.5
    assert learned.assess(Still(artefact[0]), Mark.around(artefact[1])).presence is None
