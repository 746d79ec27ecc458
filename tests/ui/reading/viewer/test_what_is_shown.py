"""What the tiles and the overlays say, worked out without a window."""

from types import SimpleNamespace

from cadx.domain.exam import Origin
from cadx.domain.geometry import Box
from cadx.domain.lesion import Lesion, Side
from cadx.domain.marks import Mark
from cadx.domain.markup import Label, Site
from cadx.domain.report import Report
from cadx.domain.suggestion import Opinion
from cadx.ui.reading.annotations import Annotation
from cadx.ui.reading.viewer.frame_overlays import overlays_on
from cadx.ui.reading.viewer.shown_study import ShownStudy
from cadx.ui.reading.viewer.tiles import tiles_of
from support.viewer import BENIGN, BOX, HIGH, LOW, a_finding, a_view, an_answer

ELSEWHERE = Box(90, 5, 20, 20)


def a_study_of(count, answer, *lesions, **fields):
    images = [SimpleNamespace(id=image, frames=1) for image in range(1, count + 1)]
    return ShownStudy(None, images, answer=answer, report=Report(lesions=lesions), **fields)


def outlined(image, verdict, box=BOX, frame=0):
    fields = {"probabilities": {}, "raised": False, "members": {}, "heat_window": box, **verdict.model_dump()}
    return Annotation(image, None, Opinion(box=box, frame=frame, contour=a_view(0, box).key_image.contour, **fields))


def titles(shown, image, *annotations, frame=0):
    return [overlay.title for overlay in overlays_on(shown, image, frame, list(annotations))]


def test_images_are_grouped_by_side_and_keep_their_numbers():
    labels = {
        1: Label(side=Side.LEFT, clock=2, distance_cm=4),
        2: Label(side=Side.RIGHT, site=Site.AXILLA),
        3: Label(side=Side.RIGHT, area="upper outer"),
        4: Label(clock=3, conflicts=("The tag says right, and the text left.",)),
        5: Label(both_sides=True),
        7: Label(side=Side.LEFT),
    }
    groups = tiles_of(a_study_of(7, an_answer(labels)), ())
    assert [(group, [(tile.number, tile.place) for tile in tiles]) for group, tiles in groups.items()] == [
        ("Right breast", [(3, "upper outer")]),
        ("Left breast", [(1, "2:00 4 cm"), (7, "")]),
        ("Axillae", [(2, "right")]),
        ("Both sides", [(5, "")]),
        ("Side in conflict", [(4, "3:00")]),
        ("Side not labelled", [(6, "")]),
    ]


def test_a_tile_bears_the_sign_of_its_worst_open_finding():
    answer = an_answer(
        {},
        a_finding(HIGH, a_view(1), a_view(5, None, Origin.LABEL)),
        a_finding(HIGH, a_view(4), dismissed=True),
        a_finding(LOW, a_view(2)),
        a_finding(None, a_view(3, origin=Origin.SONOGRAPHER)),
        a_finding(BENIGN, a_view(1, ELSEWHERE), a_view(6)),
        faint=[a_view(7, verdict=HIGH)],
    )
    (tiles,) = tiles_of(a_study_of(7, answer, Lesion(key_images=[a_view(2).key_image])), {2}).values()
    assert [tile.sign for tile in tiles] == ["▲", "△", "+", "", "", "○", ""]
    assert [tile.description for tile in tiles[:2]] == [
        "Image 1 · not viewed · finding: high suspicion",
        "Image 2 · viewed · key image · finding: low suspicion",
    ]


def test_every_view_has_its_findings_one_verdict_and_its_lesions_number():
    views = a_view(1, verdict=HIGH), a_view(2, verdict=BENIGN), a_view(3, None, Origin.LABEL)
    answer = an_answer({}, a_finding(HIGH, *views))
    assert titles(a_study_of(3, answer), 2, outlined(2, BENIGN)) == ["High suspicion"]
    reported = a_study_of(3, answer, Lesion(), Lesion(key_images=[views[0].key_image]))
    assert titles(reported, 1) == titles(reported, 2, outlined(2, BENIGN)) == ["Lesion 2 · high suspicion"]
    assert titles(reported, 3) == ["Lesion 2 · high suspicion · same place, not outlined"]
    # An outline that the exam's answer has not yet taken in gives no verdict of its own.
    assert titles(reported, 2, outlined(2, LOW, ELSEWHERE)) == ["", "Lesion 2 · high suspicion"]


def test_a_clips_other_frames_belong_to_their_own_lesions_finding():
    findings = a_finding(HIGH, a_view(1, verdict=LOW)), a_finding(BENIGN, a_view(1, ELSEWHERE, verdict=BENIGN))
    shown = a_study_of(1, an_answer({}, *findings))
    assert titles(shown, 1, outlined(1, BENIGN, frame=5), frame=5) == ["Benign"]
    assert titles(shown, 1, frame=6) == []


def test_measured_places_and_faint_marks_are_shown_without_alarm():
    measured = a_finding(None, a_view(1, ELSEWHERE, Origin.SONOGRAPHER, outlined=False), measured=True)
    shown = a_study_of(1, an_answer({}, measured, faint=[a_view(1, verdict=HIGH)]))
    for annotations in ([], [outlined(1, HIGH)]):
        overlays = overlays_on(shown, 1, 0, annotations)
        assert [(one.title, one.is_faint) for one in overlays] == [("Measured, not outlined", False), ("", True)]


def test_what_is_withheld_dismissed_or_deleted_is_not_drawn():
    assert titles(a_study_of(1, an_answer(withheld="Read first.")), 1, outlined(1, HIGH)) == []
    # Neither answer has yet taken in what the reader just did.
    dismissal = Annotation(1, Mark.around(BOX, kind="dismissal"), None)
    assert titles(a_study_of(1, an_answer({}, a_finding(HIGH, a_view(1)))), 1, dismissal) == [""]
    assert titles(a_study_of(1, an_answer({}, a_finding(HIGH, a_view(1, origin=Origin.READER)))), 1) == []


def test_a_priors_lesion_is_not_taken_for_one_of_this_report():
    prior = a_study_of(1, an_answer(), Lesion(key_images=[a_view(1).key_image]), is_prior=True)
    assert titles(prior, 1) == ["Earlier lesion 1"]
