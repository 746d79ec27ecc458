"""From what each image shows to an exam's findings, with made-up opinions."""

import random

import pytest

from cadx.domain.exam import ExamAnswer, ExamImage, Origin, merged, split
from cadx.domain.findings import NODES_NOT_LEARNED, NOT_OUTLINED, PASSED_OVER, findings_of
from cadx.domain.geometry import Box
from cadx.domain.lesion import Lesion
from cadx.domain.marks import Mark
from cadx.domain.markup import Label, Markup, Measurement, ReportedLesion
from cadx.domain.report import Report
from cadx.domain.sightings import ReadImage, caliper_marks
from cadx.domain.suggestion import Analysis, Opinion
from cadx.models.verdict import Calibrator

COMBINE = Calibrator(class_bias=(0, 0, 0), member_lines=(), line=(1, 0), threshold=0.07).of_views
SCAN, BOX, DEEP = Box(0, 0, 800, 600), Box(300, 100, 120, 80), Box(300, 400, 40, 30)
LEFT_TWO = Label(side="left", site="breast", clock=2, distance_cm=4)
ACROSS, DOWN = ((300, 140), (420, 140)), ((360, 100), (360, 180))


def seen(box=BOX, malignancy=0.9, presence=0.99, **more):
    category = "4/5" if malignancy > 0.07 else "2"
    shares = {name: float(name == category) for name in ("2", "3", "4/5")}
    sizes = {"size_px": (box.w, box.h), "size_mm": (box.w / 10, box.h / 10), "scan": SCAN}
    fields = {"category": category, "probabilities": shares, "malignancy": malignancy, "presence": presence}
    return Opinion(box=box, raised=False, members={}, heat_window=box, **fields, **sizes | more)


def view(*lesions, label=None, plane=None, lengths=(), marks=(), opinions=None, declined=None):
    measurements = [Measurement(mm=mm, ends=ends, source="printed value") for mm, ends in lengths]
    markup = Markup(label=(label or Label()).but(plane=plane), measurements=measurements)
    image = ExamImage(id=0, number=0, width=800, height=600, markup=markup, declined=declined)
    return ReadImage(image, Analysis(status="ok" if lesions else "no_lesion", lesions=lesions), marks, opinions or {})


def numbered(views):
    return [ReadImage(v.image.but(id=n, number=n), v.analysis, v.marks, v.opinions) for n, v in enumerate(views, 1)]


def found(*views, **more):
    return findings_of(numbered(views), COMBINE, **more)[0]


def images_of(findings):
    return sorted(sorted(finding.images) for finding in findings)


def test_two_planes_with_and_without_calipers_and_doppler_are_one_finding_with_three_sizes():
    (finding,) = found(
        view(label=LEFT_TWO.but(clock=12)),
        view(seen(), label=LEFT_TWO, plane="radial"),
        view(seen(), label=LEFT_TWO, plane="radial", lengths=[(12.4, ACROSS), (8.1, DOWN)]),
        view(seen(), label=LEFT_TWO, plane="antiradial"),
        view(seen(), label=LEFT_TWO, plane="antiradial", lengths=[(8.3, DOWN), (10.9, ACROSS)]),
        view(label=LEFT_TWO, declined="Doppler"),
        view(label=LEFT_TWO.but(side="right"), declined="Doppler"),
    )
    assert (sorted(finding.images), finding.label, finding.measured) == ([2, 3, 4, 5, 6], LEFT_TWO, True)
    assert (finding.size_mm, finding.size_source) == ((12.4, 8.1, 10.9), "printed value")
    assert [key_image.image for key_image in finding.key_images] == [3, 5]
    lesion = finding.accepted_into(Lesion())
    assert (lesion.side, lesion.clock, lesion.distance_cm, lesion.size_mm) == ("left", 2, 4, (12.4, 8.1, 10.9))
    assert lesion.category is None and finding.lesion_in(Report(lesions=[Lesion(), lesion])) == 1


@pytest.mark.parametrize(
    "other",
    [
        {"side": "right"},
        {"clock": 3},
        {"distance_cm": 6},
        {"clock": None, "area": "retroareolar"},
        {"clock": None, "area": "upper inner"},
    ],
)
def test_twins_at_two_places_are_two_findings_the_worse_first(other):
    findings = found(view(seen(malignancy=0.01), label=LEFT_TWO), view(seen(), label=LEFT_TWO.but(**other)))
    assert [(one.images, one.verdict.grade) for one in findings] == [([2], "high suspicion"), ([1], "benign")]


def test_with_no_labels_order_and_likeness_decide():
    views = [view(seen()), view(seen(BOX.grown(20, 5))), view(seen(DEEP)), *[view()] * 4, view(seen())]
    assert images_of(found(*views)) == [[1, 2], [3], [8]]


def test_two_lesions_under_one_label_stay_apart_and_a_split_screen_is_one():
    both = view(seen(), seen(DEEP, 0.01), label=LEFT_TWO)
    assert [len(one.views) for one in found(both, both)] == [2, 2]
    halves = seen(scan=Box(0, 0, 450, 600)), seen(BOX.moved(300, 0), scan=Box(450, 0, 350, 600))
    assert len(found(view(*halves, label=LEFT_TWO))) == 1
    assert len(found(view(*halves, label=Label(both_sides=True)))) == 2


def test_a_cyst_and_a_cancer_at_one_hour_are_not_averaged():
    cyst, cancer, unsure = (view(seen(malignancy=figure), label=LEFT_TWO) for figure in (0.015, 0.37, 0.1))
    assert [one.verdict.malignancy for one in found(cyst, cancer)] == [0.37, 0.015]
    assert len(found(cyst, unsure)) == 1


def test_a_disputed_side_does_not_part_two_planes():
    disputed = LEFT_TWO.but(side=None, conflicts=["The tag says right."])
    (finding,) = found(view(seen(), label=disputed), view(seen(BOX.grown(0, 30)), label=disputed))
    assert (finding.label.side, finding.label.conflicts) == (None, disputed.conflicts)


def test_calipers_on_a_doppler_view_displace_no_size():
    wide = ((200, 140), (520, 140))
    plain = view(seen(), label=LEFT_TWO, lengths=[(12, ACROSS), (8, DOWN)])
    assert found(plain, view(seen(caveat="Doppler"), label=LEFT_TWO, lengths=[(32, wide)]))[0].size_mm == (12, 8, None)


def test_a_lone_mark_in_a_long_exam_must_be_surer_unless_measured_or_seen_twice():
    unsure, normal = seen(presence=0.7), [view()] * 30
    findings, faint, _ = findings_of(numbered([view(unsure), *normal]), COMBINE)
    assert (findings, [one.image for one in faint]) == ([], [1])
    for views in (
        [view(unsure)],
        [view(seen()), *normal],
        [view(unsure), view(unsure), *normal],
        [view(unsure, lengths=[(12, ACROSS)]), *normal],
        [view(unsure, lengths=[(12, None)]), *normal],
    ):
        assert len(found(*views)) == 1


def test_calipers_are_always_analysed_and_raise_no_figure():
    missed = view(lengths=[(12, ACROSS), (8, DOWN)])
    (mark,) = caliper_marks(missed)
    assert mark.box == BOX and caliper_marks(view(seen(), lengths=[(12, ACROSS)])) == []
    opinion = seen(malignancy=0.02, presence=None)
    (finding,) = found(view(lengths=[(12, ACROSS), (8, DOWN)], opinions={mark.digest: opinion}))
    assert (finding.verdict, finding.views[0].origin) == (opinion.verdict, Origin.SONOGRAPHER)
    assert finding.caveats == (PASSED_OVER,) and found(view(seen(), lengths=[(12, ACROSS)]))[0].caveats == ()


def test_a_value_with_no_calipers_and_no_outline_is_still_raised_and_can_be_dismissed():
    views = numbered([view(label=LEFT_TWO, lengths=[(7, None)])])
    (finding,) = findings_of(views, COMBINE)[0]
    assert (finding.verdict, finding.caveats, finding.size_mm) == (None, (NOT_OUTLINED,), (7, None, None))
    ((_, mark),) = ExamAnswer(images=[views[0].image]).dismissals(finding)
    assert found(view(label=LEFT_TWO, lengths=[(7, None)], marks=[mark]))[0].dismissed


def test_a_value_with_no_calipers_goes_to_the_lesion_of_that_size():
    findings = found(view(seen(), seen(DEEP, 0.01), lengths=[(4.1, None)]))
    assert [(one.measured, one.size_mm[0]) for one in findings] == [(False, 12), (True, 4.1)]


def test_a_plane_measured_again_is_corrected_and_an_image_saved_twice_adds_nothing():
    first, again = (view(seen(), plane="radial", lengths=[(mm, ACROSS), (8, DOWN)]) for mm in (11, 12))
    assert found(first, again)[0].size_mm == (12, 8, None)
    twice = view(seen(), lengths=[(12, ACROSS), (8, DOWN)])
    assert found(twice, twice)[0].size_mm == (12, 8, None)


def test_unmeasured_sizes_come_from_outlines_in_two_known_planes():
    (finding,) = found(view(seen(), plane="radial"), view(seen(BOX.grown(-10, 0), 0.8), plane="antiradial"))
    assert (finding.size_mm, finding.size_source, finding.measured) == ((12, 8, 10), "outline", False)


def test_a_dismissal_keeps_the_ais_call_and_a_new_view_or_the_readers_box_reopens_it():
    no = Mark.around(BOX, kind="dismissal")
    (finding,) = found(view(seen(), marks=[no]))
    assert finding.dismissed and ExamAnswer(findings=[finding]).category == "4/5"
    assert not found(view(seen(), marks=[no]), view(seen()))[0].dismissed
    assert not found(view(seen(), marks=[no, Mark.around(BOX)]))[0].dismissed


def test_doppler_under_calipers_has_no_say_beside_a_plain_view_and_keeps_its_caveat_alone():
    mark = Mark.around(BOX)
    doppler = view(marks=[mark], opinions={mark.digest: seen(caveat="Doppler")}, declined="Doppler")
    assert found(doppler)[0].caveats == ("Doppler",)
    (finding,) = found(view(seen(malignancy=0.01)), doppler)
    assert (finding.verdict.category, finding.caveats) == ("2", ())


def test_a_finding_in_the_axilla_is_accepted_as_a_node():
    (finding,) = found(view(seen(descriptors={"shape": "oval"}), label=Label(side="left", site="axilla")))
    lesion = finding.accepted_into(Lesion())
    assert (lesion.kind, lesion.descriptors) == ("node", {"station": ("axillary",)})
    assert finding.caveats == (NODES_NOT_LEARNED,) and finding.accepted_into(lesion) == lesion


def test_accepting_keeps_what_the_reader_entered():
    (finding,) = found(view(seen(descriptors={"shape": "oval"}), label=LEFT_TWO))
    own = Lesion(side="right", size_mm=(5, None, None), descriptors={"shape": ("round",)}, category="3")
    assert finding.accepted_into(own).but(key_images=()) == own


def test_the_scanners_report_gives_sizes_and_place_to_the_finding_that_it_fits():
    def reported(label, *values):
        return ReportedLesion(
            label=label, measurements=[({"mm": mm, "source": "scanner's report"}, None) for mm in values]
        )

    right = LEFT_TWO.but(side="right")
    views = numbered([view(seen(), lengths=[(12.4, ACROSS)]), view(label=right)])
    lesions = [reported(LEFT_TWO, 12.4, 8, 11), reported(right, 5, 4), reported(right.but(clock=9), 6)]
    findings, _, notes = findings_of(views, COMBINE, reported=lesions)
    assert [(one.label, one.size_mm) for one in findings] == [(LEFT_TWO, (12.4, 8, 11)), (right, (5, 4, None))]
    assert len(notes) == 1 and "6 mm (Right 9:00, 4 cm)" in notes[0]


def test_merging_two_places_guesses_neither():
    views = view(seen(), label=LEFT_TWO), view(seen(), label=LEFT_TWO.but(side="right"))
    (finding,) = found(*views, by_reader=merged((), *found(*views)))
    assert (finding.label.side, finding.label.clock, len(finding.label.conflicts)) == (None, 2, 1)


@pytest.mark.parametrize("seed", range(40))
def test_any_splits_and_merges_do_what_was_asked_and_lose_no_view(seed):
    rng, groups = random.Random(seed), ()
    labels = [Label(), LEFT_TWO, LEFT_TWO.but(clock=5), Label(side="right")]
    views = [
        view(*(seen(box) for box in rng.sample([BOX, DEEP], rng.randrange(3))), label=rng.choice(labels))
        for _ in range(9)
    ]

    def drawn(*findings):
        return sorted((v.image, v.key_image.box) for one in findings for v in one.views if v.origin is not Origin.LABEL)

    findings = found(*views)
    every = drawn(*findings)
    for _ in range(5 * (len(findings) > 1)):
        one, other = rng.sample(findings * 2, 2)
        if one is not other and rng.random() < 0.5:
            groups, wanted = merged(groups, one, other), drawn(one, other)
        else:
            part = one.but(views=one.views[:1])
            groups, wanted = split(groups, one, part.views), drawn(part)
        findings = found(*views, by_reader=groups)
        assert wanted in map(drawn, findings) and drawn(*findings) == every
