"""Whole exams of BUS-UCLM's test patients, with SIMULATED labels, from import to `cadx findings`' answer.

The images are real and in their own order, with the calipers that they came with and no laterality tag. Each is put on
a screen with a banner and settings, and gets a label in a style that the reader was not tuned on. The data has no
places, so they are drawn by lot: a run of consecutive images of a cancer, or of a benign lesion, shares one, and each
other image has its own. Every patient's labels are read in every style, and the AI reads each exam in two of them.

Calipers and their values are simulated on BrEaST's test lesions, which have none and whose scale is known.
`CADX_SPLIT=validation` runs it all on the validation patients, for making choices.
"""

import itertools
import os
import random
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks._styles import UNSEEN
from cadx.app.session import Session
from cadx.app.studies import exam, suggestions
from cadx.app.studies.importing import import_paths
from cadx.domain.calibration import Region
from cadx.domain.geometry import Box
from cadx.domain.intervals import wilson
from cadx.domain.markup import Label, Plane
from cadx.domain.progress import Progress
from cadx.training.datasets import read_samples
from support.markup import SCAN_ORIGIN, marked_up, with_banner
from support.samples import a_study, an_image, saved
from support.shared import shared

SPLIT = os.environ.get("CADX_SPLIT", "test")
PLACE = ("side", "clock", "distance_cm")


def samples_of(name):
    return [sample for sample in read_samples([shared(f"data/{name}")]) if sample.split == SPLIT]


def labels_for(samples, rng):
    labels = []
    for (is_normal, _), run in itertools.groupby(samples, lambda sample: (sample.is_normal, sample.malignant)):
        place = None
        for _ in run:
            if is_normal or place is None:
                side, distance = rng.choice(["left", "right"]), rng.randint(1, 9)
                place = Label(side=side, site="breast", clock=rng.randint(1, 12), distance_cm=distance)
            labels.append(place.but(plane=rng.choice(list(Plane))))
    return labels


def imported(session, screens, regions=None):
    header = a_study()
    with tempfile.TemporaryDirectory() as folder:
        for number, (screen, region) in enumerate(zip(screens, regions or [None] * len(screens), strict=True), 1):
            saved(an_image(header, number, pixels=screen, region=region), Path(folder, f"{number}.dcm"))
        return import_paths(session, [Path(folder)], Progress()).studies[0]


def labelled(session, samples, labels, style):
    pairs = zip(samples, labels, strict=True)
    return imported(session, [with_banner(marked_up(sample.pixels(), style, label)) for sample, label in pairs])


def share(count, total):
    low, high = wilson(count, total)
    return f"{count} of {total}, {count / total:.1%} ({low:.1%} to {high:.1%})"


def whole_exams(session):
    rng, counts = random.Random(0), Counter()
    patients = [list(own) for _, own in itertools.groupby(samples_of("BUS-UCLM"), lambda sample: sample.patient)]
    for (patient, samples), (turn, style) in itertools.product(enumerate(patients), enumerate(UNSEEN)):
        labels = labels_for(samples, rng)
        study = labelled(session, samples, labels, style)
        for image, truth in zip(exam.read_labels(session, study, Progress()).images, labels, strict=True):
            counts["images"] += 1
            for name in (*PLACE, "plane"):
                read = getattr(image.markup.label, name)
                counts[name, "right" if read == getattr(truth, name) else "empty" if read is None else "wrong"] += 1
        if (turn - patient) % len(UNSEEN) >= 2:
            continue
        if cancers := {label.place for sample, label in zip(samples, labels, strict=True) if sample.malignant}:
            called = {
                one.label.place for one in exam.read_exam(session, study, Progress()).findings if one.is_suspicious
            }
            counts.update({"with cancer": 1, "caught": bool(called & cancers)})
            counts.update({"places": len(cancers), "places caught": len(called & cancers)})
        if normal := [sample for sample in samples if sample.is_normal]:
            answer = exam.read_exam(session, labelled(session, normal, labels_for(normal, rng), style), Progress())
            counts.update({"normal": 1, "spared": answer.category != "4/5", "quiet": not answer.findings})
    for name in (*PLACE, "plane"):
        yield f"{name} read", f"{share(counts[name, 'right'], counts['images'])}; wrong in {counts[name, 'wrong']}"
    yield "Exams with a cancer called 4/5 at a cancer's place", share(counts["caught"], counts["with cancer"])
    yield "Runs of a cancer's images called 4/5 at their place", share(counts["places caught"], counts["places"])
    yield "Exams of normal images not called 4/5", share(counts["spared"], counts["normal"])
    yield "Exams of normal images with no finding at all", share(counts["quiet"], counts["normal"])


def calipers(session):
    counts, shifts = Counter(), []
    lesions = [sample for sample in samples_of("BrEaST") if sample.box]
    for sample, style in zip(lesions, itertools.cycle(UNSEEN)):
        box, (x, y), scale, pixels = sample.box, sample.box.centre, sample.mm_per_pixel, sample.pixels()
        lines = [((box.x, y), (box.right, y)), ((x, box.y), (x, box.bottom))]
        region = Region(Box(*SCAN_ORIGIN, pixels.shape[1], pixels.shape[0]), scale, scale)
        screens = (with_banner(marked_up(pixels, style, None, drawn, scale)) for drawn in ((), lines))
        plain, measured = (exam.read_exam(session, imported(session, [one], [region]), Progress()) for one in screens)
        placed = box.moved(*SCAN_ORIGIN)
        before, after = (
            next((one for one in answer.findings if one.verdict and one.views[0].key_image.box.iou(placed) > 0.1), None)
            for answer in (plain, measured)
        )
        sizes = sorted(filter(None, after.size_mm)) if after and after.measured else []
        truth = sorted([box.w * scale, box.h * scale])
        counts["sized"] += len(sizes) == 2 and all(abs(a - b) <= 0.2 for a, b in zip(sizes, truth, strict=True))
        counts["analysed"] += bool(after)
        counts["invented"] += any(one.measured for one in plain.findings)
        if before and after:
            shifts.append(after.verdict.malignancy - before.verdict.malignancy)
            counts[sample.malignant, after.is_suspicious - before.is_suspicious] += 1
    yield "Measured lesions with an opinion", share(counts["analysed"], len(lesions))
    yield "Both sizes right to 0.2 mm", share(counts["sized"], len(lesions))
    yield "The same images with no calipers, taken as measured", share(counts["invented"], len(lesions))
    yield f"Mean change of malignancy by calipers, in {len(shifts)}", f"{statistics.mean(shifts):+.3f}"
    yield "Benign lesions that calipers made 4/5, and unmade", f"{counts[False, 1]}, {counts[False, -1]}"
    yield "Cancers that calipers made 4/5, and unmade", f"{counts[True, 1]}, {counts[True, -1]}"


def speed(session):
    """Ten images of lesions and thirty normal ones, with the networks loaded."""
    every = [sample for sample in samples_of("BUS-UCLM") if not sample.doppler]
    samples = [*[one for one in every if one.box][:10], *[one for one in every if one.is_normal][:30]]
    study = labelled(session, samples, labels_for(samples, random.Random(1)), UNSEEN[0])
    suggestions.warm_up(session)
    start = time.perf_counter()
    assert exam.read_exam(session, study, Progress()).complete
    yield f"{len(samples)} stills to findings", f"{time.perf_counter() - start:.1f} s"


def run():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CADX_KEY_FILE"] = f"{folder}/key"
        with Session.open(Path(folder, "workspace")) as session:
            for part in (speed, whole_exams, calipers):
                yield from part(session)
