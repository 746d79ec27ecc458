import json
from dataclasses import replace
from datetime import date

import pytest

from cadx.app.demo import stage, studies
from cadx.app.studies import priors, viewing, worklist
from cadx.domain.markup import Site
from cadx.domain.progress import Progress
from cadx.domain.study import StudyFilter
from cadx.training import demo_subjects
from cadx.training.datasets import read_samples
from support.reading import imported
from support.shared import shared


@pytest.fixture(scope="module")
def subjects():
    return {(subject.patient, subject.days_ago > 0): subject for subject in studies.simulated_subjects()}


def shortened(subject):
    """The first normal view, and the lesions' views with calipers."""
    return replace(subject, views=[subject.views[0], *(view for view in subject.views if view.calipers)])


def test_the_exams_are_whole_mostly_normal_and_name_their_side_in_the_pixels_alone(subjects):
    for subject in subjects.values():
        made = studies.as_exam(subject, 0, date(2026, 3, 2))
        labels = [truth.markup.label for truth in made.truths]
        assert len(labels) >= 20 and sum(bool(truth.box) for truth in made.truths) < len(labels) / 2
        assert {label.side for label in labels if label.site is Site.AXILLA} == {"left", "right"}
        assert not any("Laterality" in one or "ImageLaterality" in one for one in made.datasets)
        assert "simulated" in made.header.description
        for lesion in subject.lesions:
            stills = [one for one in subject.views if one.box and one.frames[0].ndim == 2]
            views = [one for one in stills if (one.label.side, one.label.clock) == (lesion.side, lesion.clock)]
            assert [len(view.calipers) for view in views] == [0, 2, 0, 1]
            assert len({view.label.plane for view in views}) == 2


def test_the_demo_finds_signs_and_links_and_leaves_a_real_workspace_clean(
    session, cadx, tmp_path, monkeypatch, subjects
):
    chosen = [shortened(subjects[which]) for which in ((101, False), (102, False), (105, False), (105, True))]
    monkeypatch.setattr(studies, "simulated_subjects", lambda: chosen)
    own = imported(session)
    result = cadx("--workspace", session.store.folder, "demo", "--headless", "--json")
    assert result.code == 0
    prior, cancer, normal, grown = rows = json.loads(result.out)
    assert [row["report"] for row in rows] == [f"signed, BI-RADS {category}" for category in ("3", "5", "1", "4A")]
    assert (cancer["ai_alone"], cancer["ai_on_the_boxes"]) == ("4/5", "4/5")
    assert (normal["ai_alone"], normal["ai_on_the_boxes"], normal["findings"]) == ("no lesion", None, [])
    assert prior["malignancy"] < 0.5 < cancer["malignancy"]
    places = [[finding.rsplit(", ", 2)[0] for finding in row["findings"]] for row in (prior, cancer, grown)]
    assert places == [["Right 9:00, 3 cm"], ["Left 2:00, 4 cm"], ["Right 9:00, 3 cm"]]
    (lesion,) = viewing.open_study(session, grown["id"]).report.latest.report.lesions
    assert lesion.growth(date.today()).change == pytest.approx(0.5, abs=0.1)
    assert len(worklist.list_studies(session, StudyFilter())) == 5
    assert (worklist.get_study(session, own).status, session.settings.signer) == ("unread", "")

    assert cadx("report", "export", prior["id"], "--format", "sr", "--out", tmp_path).code == 0
    assert b"This is a demonstration report" in next(tmp_path.iterdir()).read_bytes()


def test_the_window_starts_with_a_signed_prior_here_and_a_reported_one_in_the_archive(session, subjects):
    imported(session)
    chosen = [shortened(subjects[which]) for which in ((101, False), (101, True), (105, True))]
    for first in (True, False):
        with stage.staged(session, chosen, Progress()) as cast:
            stage.begin_the_day(session, cast, Progress())
            waiting, watched = worklist.list_studies(session, StudyFilter("demo"))[:2]
            assert (waiting.status, watched.status, watched.category) == ("unread", "signed", "3")
            assert priors.fetch_latest_prior(session, waiting.id, Progress()).priors == first


def test_with_data_the_exams_are_the_test_patients_whole_and_in_order(session, cadx):
    subjects = list(demo_subjects.real_subjects(shared("data")))
    samples = [one for one in read_samples([shared("data/BUS-UCLM")]) if one.split == "test"]
    assert [len(subject.views) for subject in subjects] == [21, 29, 14, 9, 10, 25]
    assert [view.box for subject in subjects for view in subject.views] == [sample.box for sample in samples]
    assert [any(lesion.category.suspicious for lesion in one.lesions) for one in subjects] == [0, 0, 1, 1, 1, 0]

    imported(session)
    data = ("--data", shared("data/BrEaST"), "--studies", 2)
    rows = json.loads(cadx("--workspace", session.store.folder, "demo", "--headless", *data, "--json").out)
    assert [row["report"].startswith("signed") and bool(row["ai_on_the_boxes"]) for row in rows] == [True, True]
