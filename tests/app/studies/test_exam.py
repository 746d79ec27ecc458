"""A stored study's one answer, on a short simulated exam with typed labels and calipers."""

import json
from functools import cache

import pytest

from cadx.app.demo.exams import build_exam
from cadx.app.demo.phantom import CANCER
from cadx.app.demo.views import lesion_views, normal_view, place
from cadx.app.studies import exam, suggestions, viewing
from cadx.app.studies.importing import import_paths
from cadx.domain.errors import BadInputError
from cadx.domain.exam import split
from cadx.domain.lesion import KeyImage, Side
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.storage.records import images
from support.samples import a_study, saved
from support.workspaces import signed


@cache
def views():
    return [*lesion_views(CANCER, place(Side.LEFT, 2, 4), seed=1, bare=False), normal_view(place(Side.RIGHT, 12, 2))]


def imported(session, folder, datasets):
    return import_paths(
        session, [saved(one, folder / f"{one.InstanceNumber}.dcm") for one in datasets], Progress()
    ).studies[0]


def test_the_command_reads_an_exam_and_the_settings_and_the_reader_shape_its_answer(session, cadx, tmp_path):
    made = build_exam(views(), a_study())
    study = imported(session, tmp_path, made.datasets)
    assert (exam.exam_answer(session, study).waiting, exam.for_the_record(session, study)) == (3, (None, None))

    done = cadx("findings", study, "--json")
    answer = json.loads(done.out)
    assert (done.code, answer["complete"], answer["examined"], answer["category"]) == (
        0,
        True,
        ["left", "right"],
        "4/5",
    )
    places = [[one[name] for name in ("number", "side", "site", "clock", "distance_cm")] for one in answer["images"]]
    assert places == [[1, "left", "breast", 2, 4], [2, "left", "breast", 2, 4], [3, "right", "breast", 12, 2]]
    (finding,) = answer["findings"]
    sizes = [length.mm for truth in made.truths for length in truth.markup.measurements]
    assert (finding["images"], finding["size_mm"], finding["measured"]) in [
        (ids, sizes, True) for ids in ([1, 2], [2, 1])
    ]
    assert cadx("findings", study, "--json").out == done.out and "Left 2:00, 4 cm" in cadx("findings", study).out

    for setting in ("read_first", "ai_on_request"):
        session.change_settings(**{setting: True})
        hidden = json.loads(cadx("findings", study, "--json").out)
        assert [(one["size_mm"], one["malignancy"], one["descriptors"]) for one in hidden["findings"]] == [
            (sizes, None, {})
        ]
        assert hidden["category"] is None and hidden["notes"]
        session.change_settings(**{setting: False})
    session.change_settings(ai_on_request=True)
    viewing.save_mark(session, 1, Mark.around(made.truths[0].box))
    assert not exam.exam_answer(session, study).complete
    assert exam.read_exam(session, study, Progress()).category == "4/5"
    session.change_settings(ai_on_request=False)

    (whole,) = exam.exam_answer(session, study).findings
    assert len(exam.regroup(session, study, split((), whole, whole.views[:1])).findings) == 2
    assert len(json.loads(cadx("findings", study, "--json").out)["findings"]) == 2
    with pytest.raises(BadInputError, match="not on one of this study's images"):
        exam.regroup(session, study, ((KeyImage(image=99),),))


def test_the_audit_records_only_a_complete_answer_under_the_model_that_the_reader_saw(session, tmp_path):
    cancer, _, normal = build_exam(views(), a_study()).datasets
    study = imported(session, tmp_path, [normal])
    seen = exam.read_exam(session, study, Progress()).model
    assert exam.for_the_record(session, study, seen) == (exam.FOUND_NOTHING, seen)
    imported(session, tmp_path, [cancer])
    assert exam.for_the_record(session, study, seen) == (None, None)
    exam.read_exam(session, study, Progress())
    assert exam.for_the_record(session, study, "another") == (None, None)
    session.change_settings(combine="vote")
    assert suggestions.model_of(session) != seen
    version = signed(session, study).latest
    assert (version.ai_category, version.ai_model) == ("4/5", seen)


def test_an_unreadable_image_or_missing_models_leave_the_answer_incomplete_and_say_why(session, cadx, tmp_path):
    study = imported(session, tmp_path, build_exam(views()[2:] * 2, a_study()).datasets)
    session.store.vault.remove(images.get(session.store, 2).file)
    done = cadx("findings", study, "--json")
    assert (done.code, json.loads(done.out)["complete"]) == (1, False) and "Image 2 was not read" in done.err
    assert exam.for_the_record(session, study) == (None, None)
    session.change_settings(models=str(tmp_path))
    done = cadx("findings", study, "--json")
    assert (done.code, json.loads(done.out)["examined"]) == (1, ["right"]) and "no models" in done.err


def test_a_script_cannot_sign_a_late_cancer_away_as_normal(session, cadx, tmp_path):
    cancer, _, normal = build_exam(views(), a_study()).datasets
    study = imported(session, tmp_path, [normal])
    cadx("findings", study)
    imported(session, tmp_path, [cancer])
    fields = tmp_path / "report.json"
    fields.write_text('{"axillae": {"left": "normal"}}')
    assert cadx("report", "draft", study, "--normal", "--from", fields).code == 0
    refused = cadx("report", "sign", study)
    assert refused.code == 1 and "suspicious finding on image 1 (Left 2:00, 4 cm)" in refused.err

    lesion = {"side": "left", "clock": 2, "size_mm": [12, 11], "category": 5, "descriptors": {"shape": "irregular"}}
    fields.write_text(json.dumps({"lesions": [lesion]}))
    assert cadx("report", "draft", study, "--from", fields).code == 0
    assert cadx("report", "sign", study).err.startswith("Lesion 1 lacks: orientation")
    draft = json.loads(cadx("report", "show", study, "--json").out)["draft"]
    assert draft["axillae"] == {"left": "normal", "right": "not examined"}
