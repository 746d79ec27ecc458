"""Pathways that were worked out by hand, and a random clinic. Days count from a patient's first exam."""

import random
from collections import Counter
from datetime import date, timedelta

import pytest

from cadx.domain.categories import SUSPICIOUS, Category, most_urgent
from cadx.domain.clinic import audit, cancer_tables
from cadx.domain.clinic.figures import Figure
from cadx.domain.clinic.judging import judged
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Records, Result
from cadx.domain.clinic.readers import Readers
from cadx.domain.clinic.verdicts import exam_outcomes

START, TODAY = date(2023, 3, 1), date(2025, 12, 31)
RECENT = (TODAY - START).days - 100
SIDES = {"L": "left", "R": "right", "?": None}
SHORT = {"true positive": "TP", "false positive": "FP", "false negative": "FN", "true negative": "TN"}


def records(*steps, patient=1, **doubts):
    """An exam is "screening 0 L4B:a R2" (day, then side, category and track), and a result "invasive 14 L:a"."""
    found = Records([], [], [], **{name: frozenset(studies) for name, studies in doubts.items()})
    for step in steps:
        text, fields = step if isinstance(step, tuple) else (step, {})
        kind, day, *words = text.split()
        day, study = START + timedelta(int(day)), 100 * (patient - 1) + len(found.exams) + 1
        if kind not in ("screening", "diagnostic", "none"):
            side, _, track = words[0].partition(":")
            result = Pathology(patient, day, kind.replace("_", " "), track or None, SIDES[side], **fields)
            found.pathology.append(result)
            continue
        lesions = [
            LesionRow(study, n, track or f"{study}.{n}", said[1:], said[1:] in SUSPICIOUS, SIDES[said[0]])
            for n, (said, _, track) in enumerate((word.partition(":") for word in words if word[0] in SIDES), 1)
        ]
        category = most_urgent(Category(row.category) for row in lesions) if lesions else Category(words[0])
        indication = None if kind == "none" else kind
        found.exams.append(Exam(study, patient, day, category.value, indication, category.suspicious, "A", **fields))
        found.lesions.extend(lesions)
    return found


def tables(found):
    episodes, readers = judged(found, TODAY), Readers([("", "A")], {})
    return {
        one.key: one for one in (*audit.tables(episodes, [], readers), *cancer_tables.tables(episodes.others, readers))
    }


def verdicts(found):
    """Each episode's verdict, and "+" for an exam that is part of an earlier one."""
    outcomes = sorted(exam_outcomes(found, TODAY).items())
    return " ".join(SHORT.get(one.verdict, one.verdict) if one.episode == study else "+" for study, one in outcomes)


LEFT, RIGHT = {"examined": "left"}, {"examined": "right"}
# The steps, the verdicts, and PPV2 and PPV3 in the first exam's audit.
PATHWAYS = {
    "recall": (["screening 0 0", "diagnostic 7 L4B:a", "invasive 14 L:a"], "TP +", "1/1 1/1"),
    "benign recall": (["screening 0 L0", "diagnostic 7 L4A:a", "benign 14 L:a"], "FP +", "0/1 0/1"),
    "cleared recall": (["screening 0 0", ("diagnostic 7 L2", LEFT), "diagnostic 90 1"], "FP + TN", "0/0 0/0"),
    "recall with no result": (["screening 0 0", "diagnostic 7 L4B"], "unknown +", "0/0 0/0"),
    "work-up of the other breast": (["screening 0 L0", ("diagnostic 7 1", RIGHT)], "FP TN", "0/0 0/0"),
    "work-up finds the other breast's": (["screening 0 L0", "diagnostic 7 R5:a", "dcis 9 R:a"], "FN +", "1/1 1/1"),
    "0 resolved": (["diagnostic 0 0", "diagnostic 7 L4C:a", "invasive 14 L:a"], "TP +", "1/1 1/1"),
    "0 resolved wrongly": (["diagnostic 0 L0", "diagnostic 7 L2", "invasive 200 L"], "FN +", "0/0 0/0"),
    "0 twice": (["diagnostic 0 0", "diagnostic 7 0", "none 180 1"], "TN + +", "0/0 0/0"),
    "0 resolved too late": (["diagnostic 0 0", "diagnostic 181 L5:a", "dcis 190 L:a"], "left out TP", "1/1 1/1"),
    "0 in one breast resolved": (["diagnostic 0 L0 R0", ("diagnostic 7 L2", LEFT)], "left out +", "0/0 0/0"),
    "0 after the day's other exam": (
        [("diagnostic 0 1", {"time": "0900"}), ("diagnostic 0 0", {"time": "1400"})],
        "TN left out",
        "0/0 0/0",
    ),
    "cancer in the other breast": (["diagnostic 0 L4A:a", "benign 7 L:a", "invasive 150 R"], "FN", "0/1 0/1"),
    "one of two cancers missed": (["diagnostic 0 L5:a", "invasive 7 L:a", "dcis 30 R"], "FN", "1/1 1/1"),
    "other breast not examined": ([("diagnostic 0 L4A:a", LEFT), "benign 7 L:a", "dcis 90 R"], "FP", "0/1 0/1"),
    "sides not stated": ([("diagnostic 0 1", {"examined": "unstated"}), "dcis 90 R"], "FN", "0/0 0/0"),
    "only the axilla": ([("diagnostic 0 1", {"examined": "neither"}), "dcis 90 R"], "TN", "0/0 0/0"),
    "cancer with no side": (["diagnostic 0 L4B", "malignant 9 ?"], "TP", "1/1 1/1"),
    "seen twice": (["diagnostic 0 L4B:a", "diagnostic 9 L5:a", "invasive 9 L:a", "invasive 40 L:a"], "TP +", "1/1 1/1"),
    "seen twice, not linked": (["diagnostic 0 L4B", "diagnostic 200 L5:b", "invasive 210 L:b"], "TP +", "1/1 1/1"),
    "discordant": (["diagnostic 0 L5:a", "benign 7 L:a", "diagnostic 30 L5:a", "dcis 40 L:a"], "TP +", "1/1 1/1"),
    "late second look": (["diagnostic 0 L4A:a", "diagnostic 360 L5:a", "dcis 380 L:a"], "FP TP", "1/2 1/1"),
    "two biopsies": (["diagnostic 0 L4A:a L5:b", "benign 7 L:a", "dcis 7 L:b", "dcis 40 L"], "TP", "1/1 1/2"),
    "upgraded at surgery": (["diagnostic 0 L4B:a", "high_risk 7 L:a", "dcis 40 L"], "TP", "1/1 1/1"),
    "missed twice": (["screening 0 1", "screening 200 L2", "invasive 300 L"], "FN same cancer", "0/0 0/0"),
    "watched, then found": (["diagnostic 0 L3:a", "diagnostic 185 L4B:a", "dcis 190 L:a"], "FN same cancer", "1/1 1/1"),
    "found once": (["screening 0 L3:a", "diagnostic 185 L4B:a", "dcis 190 L:a"], "TP same cancer", "0/0 0/0"),
    "interval cancer": (["screening 0 1", "diagnostic 200 L5:a", "invasive 205 L:a"], "FN TP", "0/0 0/0"),
    "known cancer": (["invasive -9 L:a", "diagnostic 0 L6:a", "invasive 30 L:a"], "left out", "0/0 0/0"),
    "beside a known cancer": (["diagnostic 0 L6:a R4A:b", "benign 3 R:b", "invasive 30 L"], "FP", "0/1 0/1"),
    "no result": (["diagnostic 0 L4B"], "unknown", "0/0 0/0"),
    "one of two results": (["diagnostic 0 L4A:a R4B", "benign 7 L:a"], "unknown", "0/0 0/1"),
    "inadequate": (["diagnostic 0 L4B:a", "inadequate 7 L:a"], "unknown", "0/0 0/0"),
    "normal tissue, accepted": (["diagnostic 0 L4A:a", ("inadequate 7 L:a", {"concordant": True})], "FP", "0/1 0/1"),
    "suspicious cells": (["diagnostic 0 L4B:a", "benign 7 L:a", "suspicious 30 L:a"], "unknown", "0/0 0/0"),
    "suspicious, then benign": (["diagnostic 0 L4B:a", "suspicious 7 L:a", "benign 30 L:a"], "FP", "0/1 0/1"),
    "recent": ([f"diagnostic {RECENT} L4B"], "pending", "0/0 0/0"),
    "no date": ([("diagnostic 0 L5:a", {"dated": False}), "dcis 7 L:a"], "left out", "0/0 0/0"),
}


@pytest.mark.parametrize(("steps", "expected", "ppvs"), PATHWAYS.values(), ids=PATHWAYS)
def test_a_pathway(steps, expected, ppvs):
    found = records(*steps)
    rates = tables(found)[f"{found.exams[0].indication}_rates"]
    figures = [rates.cell("All readers", name) for name in ("PPV2", "PPV3")]
    assert (verdicts(found), " ".join(f"{one.count}/{one.of}" for one in figures)) == (expected, ppvs)


def test_doubts():
    assert verdicts(records(f"diagnostic {RECENT} L4B", biopsy_closed=[1])) == "unknown"
    assert verdicts(records("diagnostic 0 0", "diagnostic 7 1", blocked=[2])) == "left out left out"
    counts = tables(records("screening 0 1", blocked=[1]))["left_out"]
    assert counts.cell("Patient in doubt", "Screening").count == 1


def test_each_breast_has_its_own_outcome():
    found = records("diagnostic 0 L4A:a", "benign 7 L:a", "invasive 150 R", ("screening 400 1", LEFT), "none -30 1")
    missed, later, no_indication = (one for _, one in sorted(exam_outcomes(found, TODAY).items()))
    assert (missed.cancer, missed.breasts) == (True, {"left": "false positive", "right": "false negative"})
    assert (later.cancer, later.breasts) == (False, {"left": "true negative"})
    assert (no_indication.verdict, no_indication.cancer) == ("left out", True)


def test_a_work_up_that_cleared_a_cancer_is_shown():
    found = tables(records("screening 0 L0", "diagnostic 7 L2", "invasive 200 L"))
    assert found["screening_outcomes"].cell("All readers", "True positive").count == 1
    assert [figure.count for figure in found["recalls"].rows[0][1]] == [1, 0, 0, 1, 0, 0]


def together(charts):
    return Records(*([row for chart in charts for row in chart[part]] for part in range(3)))


def test_size_nodes_and_minimal_cancers():
    tissue = [
        ["dcis 7 L:a"],
        ["dcis 7 L:a", ("invasive 40 L:a", {"size_mm": 10}), ("benign 40 L", {"positive_nodes": 0})],
        [("invasive 7 L:a", {"size_mm": 8}), ("invasive 40 L", {"size_mm": 24, "positive_nodes": 2})],
        ["invasive 7 L:a"],
        ["malignant 7 L:a"],
    ]
    charts = [records("screening 0 L4C:a", *results, patient=n) for n, results in enumerate(tissue, 1)]
    charts.append(records("screening 0 1", "diagnostic 200 R5:b", ("invasive 205 R:b", {"size_mm": 30}), patient=9))
    found = tables(together(charts))
    expected = [Figure(5), Figure(3), Figure(1), Figure(2, 3), Figure(1, 2), Figure(2), 17.0]
    assert found["screening_cancers"].rows[0] == ("All readers", expected)
    assert [cells[0].count for _, cells in found["cancers"].rows] == [6, 5, 1, 1, 0]


def a_random_chart(chance, patient):
    """Up to four exams, and at most one cancer, which has up to three results."""
    first, side, steps = chance.choice([0, RECENT - 200]), chance.choice("LR"), []
    for _ in range(chance.choice([1, 1, 2, 3, 4])):
        lesions = [f"{s}{chance.choice(['0', '2', '3', '4A', '5', '6'])}:{chance.choice([s, ''])}" for s in "LR"]
        said = " ".join(chance.sample(lesions, chance.randint(0, 2))) or chance.choice("011")
        kind = chance.choice(["screening", "diagnostic", "screening", "diagnostic", "none"])
        examined = chance.choice([None, None, "unstated", "left"])
        steps.append((f"{kind} {first + chance.choice([0, 7, 170, 190, 300, 500])} {said}", {"examined": examined}))
    others = [result.name.lower() for result in Result if result not in ("dcis", "invasive", "malignant")]
    for _ in range(chance.choice([0, 1, 1, 2])):
        where = chance.choice(["L:L", "R:R", "L", "?"])
        steps.append(f"{chance.choice(others)} {first + chance.choice([3, 200, 400])} {where}")
    diagnosed = first + chance.choice([5, 180, 310, 400])
    for later in range(chance.choice([0, 0, 0, 1, 2, 3])):
        steps.append(f"invasive {diagnosed + 30 * later} {chance.choice([f'{side}:{side}', side])}")
    return records(*steps, patient=patient)


def test_a_cancer_counts_once_whatever_the_order_of_rows():
    chance = random.Random(17)
    clinic = together([a_random_chart(chance, patient) for patient in range(1, 2500)])
    outcomes = exam_outcomes(clinic, TODAY)
    first_exams = [exam for exam in clinic.exams if outcomes[exam.study].episode == exam.study]
    said = [(exam.patient, exam.indication, outcomes[exam.study].verdict) for exam in first_exams]
    counted = Counter(one[:2] for one in said if one[2] in ("true positive", "false negative"))
    found = Counter(one[0] for one in said if one[2] == "true positive")
    assert set(counted.values()) == set(found.values()) == {1} and len(found) > 100
    assert not any(
        outcomes[exam.study].cancer for exam in first_exams if outcomes[exam.study].verdict == "true negative"
    )

    # The clinic's short cuts change no verdict.
    quickly = {exam.study: one.verdict for one, exams in judged(clinic, TODAY).by_outcome() for exam in exams}
    assert quickly == {exam.study: outcomes[exam.study].verdict for exam in first_exams}
    shuffled = Records(*(chance.sample(rows, len(rows)) for rows in clinic[:3]))
    assert exam_outcomes(shuffled, TODAY) == outcomes and tables(shuffled) == tables(clinic)
