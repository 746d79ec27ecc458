"""What reviewers do before a release."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pydicom import dcmread

from cadx.app.research import links, releasing, review_steps, reviewing
from cadx.deid import Options
from cadx.domain.errors import RefusedError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.storage import tables
from cadx.storage.records import research
from support.cleaned import tissue
from support.cohort import add_plain_study, add_study, files, labels, plain_image
from support.reports import NORMAL
from support.samples import a_study, an_image
from support.stamps import write
from support.workspaces import PASSWORD, add_one_of_each_role, signed


def test_a_review_releases_nothing_and_its_corrections_apply_to_every_project(searched, export, cadx, out, tmp_path):
    names = export("--review", tmp_path / "sheets", "--category", "4C")["items"]
    assert (out.exists(), list(files(tmp_path / "sheets"))) == (False, ["sheet-0001.png"])
    assert cadx("review", "box", out, names[0], "150,60,20,20").code == 0
    assert "covers nothing" in cadx("review", "box", out, names[0], "500,0,9,9").err
    export("--pathology", "malignant", folder=tmp_path / "other")
    (row,) = labels(tmp_path / "other")
    assert not dcmread(tmp_path / "other" / row["dicom"]).pixel_array[60:80, 150:170].any()
    assert "outside the export" in cadx("export", out, "--review", tmp_path / "other" / "sheets").err
    assert cadx("review", "hold", tmp_path / "other", row["png"]).code == 0
    assert export(folder=tmp_path / "other")["removed"] == 1
    assert [(row["png"], row["category"]) for row in labels(tmp_path / "other")] == [("", "4C")]
    assert not list((tmp_path / "other").rglob("*.png"))


def test_tissue_can_be_put_back_but_not_the_patients_name(held, export, cadx, out, session, tmp_path):
    def black():
        export()
        return dcmread(out / labels(out)[0]["dicom"]).pixel_array[50:80, 100:160] == 0

    def step(*words):
        return cadx("review", words[0], out, name, *words[1:])

    anna, name = held[0], export("--review", tmp_path / "sheets", "--category", "4")["items"][0]
    searched = research.get(session.store, anna.id, anna.image)
    research.put(session.store, anna.id, anna.image, replace(searched, found=(*searched.found, Box(100, 50, 60, 30))))
    export("--category", "4")
    assert "names or numbers" in step("restore", "0,0,192,96").err
    assert "Nothing in this box" in step("restore", "0,80,9,9").err
    assert [step("box", "110,60,5,5").code, step("restore", "105,55,40,20").code] == [0, 0]
    expected = np.ones((30, 60), bool)
    expected[5:25, 5:45], expected[10:15, 10:15] = False, True
    assert np.array_equal(black(), expected)
    pixels = dcmread(out / labels(out)[0]["dicom"]).pixel_array
    assert np.array_equal(pixels[65:75, 105:145], tissue(96, 192)[65:75, 105:145]) and not pixels[anna.ink].any()
    assert [box["kind"] for box in json.loads(step("show", "--json").out)["boxes"]][-2:] == ["added", "restored"]
    assert step("undo").code == 0 and black().all()

    step("restore", "100,50,60,30")
    on_other_pixels = replace(research.get(session.store, anna.id, anna.image), basis="0.4.0 another file")
    research.put(session.store, anna.id, anna.image, on_other_pixels)
    export()
    assert research.get(session.store, anna.id, anna.image).restored == ()


def test_a_researcher_can_put_back_tissue_but_no_sliver_of_a_strangers_name(session, out, tmp_path):
    header, pixels, mistaken, name = a_study(), tissue(96, 192), Box(100, 50, 60, 30), Box(4, 4, 90, 26)
    write(pixels, "Okafor", (8, 6))
    study = add_plain_study(session, tmp_path, header, an_image(header, pixels=pixels))
    searched = research.get(session.store, study.id, study.image)
    research.put(session.store, study.id, study.image, replace(searched, found=(name, mistaken)))
    add_one_of_each_role(session)
    session.log_in("researcher", PASSWORD)
    review = reviewing.prepare(session, out, None, None, None, Progress())
    with pytest.raises(RefusedError, match="Ask an admin"):
        review_steps.restore(session, *review.items, Box(80, 4, 14, 26))
    review_steps.restore(session, *review.items, mistaken)
    assert reviewing.preview(session, review, *review.items)[1] == (name,)


def test_free_text_leaves_only_after_it_was_shown(searched, export, cadx, out):
    def leaked(text):
        return [name for name in ("Quillfeather", "Featherstonehaugh", "Wobblethorpe", "Zebedee") if name in text]

    asked = cadx("export", out, "--free-text", "--category", "4")
    assert (asked.code, out.exists()) == (1, False)
    assert "[removed] felt a lump, and her neighbour Quillfeather" in asked.out
    export("--free-text", "--reviewed", "--category", "4")
    assert export()["written"] == 0 and "felt a lump" in str(files(out))
    assert leaked(str(files(out))) == leaked(asked.out) == ["Quillfeather", "Featherstonehaugh", "Wobblethorpe"]
    assert export("--no-free-text")["written"] == 1 and "felt a lump" not in str(files(out))
    assert leaked(str(files(out)) + cadx("log", "--json", "--limit", 0).out) == []


def test_a_reports_prose_loses_the_names_that_only_its_images_give(session, out, tmp_path):
    image = plain_image(header := a_study())
    image.OperatorsName, image.InstitutionName = "Lindqvist^Eva", "St Brendan Hospital"
    study = add_plain_study(session, tmp_path, header, image)
    signed(session, study.id, NORMAL.but(remarks="Scanned by lindqvist at St Brendan."))
    report = reviewing.prepare(session, out, None, None, Options(free_text=True), Progress()).items[-1]
    assert "Scanned by [removed] at St [removed]." in " ".join(report.texts)


def test_a_researcher_cannot_uncover_what_another_covered(searched, session, out):
    add_one_of_each_role(session)
    review = reviewing.prepare(session, out, None, None, None, Progress())
    first, second = (item for item in review.items if item.frames)
    review_steps.hold_back(session, first)
    review_steps.add_box(session, second, Box(0, 50, 9, 9))
    session.log_in("researcher", PASSWORD)
    assert not reviewing.preview(session, review, second)[0][50:59, :9].any()
    for refused in (
        lambda: reviewing.preview(session, review, first),
        lambda: review_steps.undo(session, second),
        lambda: links.write_link_table(session, out, None, out.with_name("links.csv")),
        lambda: review_steps.uncovered(session, second, Box(0, 0, 90, 30)),
    ):
        with pytest.raises(RefusedError):
            refused()
    assert releasing.release(session, review, Progress()).images == 1


def test_holds_and_boxes_outlast_a_restore_but_not_an_undo(searched, export, cadx, out, session):
    export()
    boxed, held = (row["png"] for row in sorted(labels(out), key=lambda row: row["category"]))
    assert [cadx("review", "box", out, boxed, "0,0,9,9").code, cadx("review", "hold", out, held).code] == [0, 0]
    export()
    released = files(out)
    with session.store.database.write() as db:
        # As a backup from before the review has it.
        db.execute(tables.text_reviews.update().values(added="[]", held_by=None))
        db.execute(tables.facts.delete().where(tables.facts.c.name.startswith("review steps")))
    assert (export()["held_back"], files(out)) == (1, released)
    cadx("review", "undo", out, held)
    assert export()["held_back"] == 0


def test_a_hold_passes_to_the_image_that_replaces_it(session, out, tmp_path):
    study = add_plain_study(session, tmp_path, header := a_study())
    review_steps.hold_back(session, *reviewing.prepare(session, out, None, None, None, Progress()).items)
    assert add_study(session, tmp_path, header, an_image(header, pixels=tissue(32, 48))).image != study.image
    assert [item.held for item in reviewing.prepare(session, out, None, None, None, Progress()).items] == [True]
