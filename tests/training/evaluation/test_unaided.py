from dataclasses import replace
from pathlib import Path

from cadx.domain.geometry import Box
from cadx.domain.suggestion import Analysis, Opinion
from cadx.training.datasets import Sample
from cadx.training.evaluation.unaided import Unaided, free_response, unaided_figures

ON, OFF = Box(10, 10, 40, 40), Box(200, 10, 40, 40)


def image(patient, truth, *findings):
    """Each finding is its box, its category and its presence."""
    shared = {"heat_window": ON, "probabilities": {}, "malignancy": 0.5, "raised": False, "members": {}}
    lesions = [Opinion(box=box, category=category, presence=presence, **shared) for box, category, presence in findings]
    sample = Sample("", patient, "test", Path(), None if truth == "normal" else ON, malignant=truth == "cancer")
    return Unaided(sample, Analysis(status="ok", lesions=lesions))


READINGS = [
    image("a", "cancer", (ON, "4/5", 0.9)),
    image("a", "cancer", (OFF, "4/5", 0.9)),
    image("a", "normal", (ON, "4/5", 0.8), (OFF, "4/5", 0.3)),
    image("a", "normal"),
    image("b", "normal", (ON, "2", 0.9)),
    image("b", "benign", (ON, "4/5", 0.9)),
    image("b", "normal"),
    image("c", "cancer", (ON, "3", 0.9)),
    image("c", "cancer", (ON, "4/5", 0.5)),
]


def test_false_alarms_are_counted_by_image_and_by_exam_and_a_cancer_only_where_it_lies():
    figures = {name: (one["value"], one["n"]) for name, one in unaided_figures(READINGS).items()}
    assert figures == {
        "cancers_caught": (0.5, 4),
        "exams_with_cancer_caught": (1, 2),
        "normal_images_called_4/5": (0.25, 4),
        "normal_images_marked": (0.5, 4),
        "false_alarms_per_image": (0.5, 4),
        "false_alarms_per_exam": (1, 2),
        "exams_with_a_false_alarm": (0.5, 2),
    }


def test_the_free_response_curve_goes_on_past_the_point_that_users_get():
    assert free_response(READINGS) == ([0, 0, 0.25, 0.25, 0.5], [0, 0.25, 0.25, 0.5, 0.5], 4)
    faint = replace(READINGS[1], passed_over=image("a", "cancer", (ON, "4/5", 0.1)).analysis.lesions)
    alarms, caught, shipped = free_response([READINGS[0], faint, *READINGS[2:]])
    assert (alarms[shipped:], caught[shipped:]) == ([0.5, 0.5], [0.5, 0.75])
    assert free_response(READINGS[:2]) is None
