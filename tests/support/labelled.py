"""Simulated labelled images in the layout of `cadx export`."""

import csv

import numpy as np
from PIL import Image

from cadx.app.demo import phantom
from cadx.domain.geometry import Box

# What a reader would call each kind. An artefact is a dark patch that this simulated scanner shows on normal breasts.
KINDS = {
    "cancer": (phantom.CANCER, "5", "malignant"),
    "benign": (phantom.FIBROADENOMA, "2", "benign"),
    "normal": (None, "1", ""),
    "artefact": (phantom.Mass(12, 4, 0.05, 0.0, 2.5), "1", ""),
    "cancer like the artefact": (phantom.Mass(12, 4, 0.05, 0.0, 2.5), "5", "malignant"),
}
_CROP = Box(90, 0, 300, 300)


def simulated(kind, seed):
    """The image, and the box of its mass."""
    grey, box = phantom.Phantom(seed, KINDS[kind][0]).frame()
    return grey[_CROP.slices].copy(), box and box.moved(-_CROP.x, 0).clipped(_CROP.w, _CROP.h)


def write_export(folder, patients):
    """`patients` lists each one's split, and the kind of each of her images."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["patient", "split", "png", "study_category", "mask", *"xywh", "category", "pathology"])
        for patient, (split, *kinds) in enumerate(patients):
            for number, kind in enumerate(kinds):
                (grey, box), name = simulated(kind, 10 * patient + number), f"{patient}-{number}.png"
                Image.fromarray(grey).save(folder / name)
                _, category, pathology = KINDS[kind]
                lesion = [""] * 7
                if pathology:
                    Image.fromarray(_oval(box, grey.shape)).save(folder / f"mask-{name}")
                    lesion = [f"mask-{name}", *box, category, pathology]
                table.writerow([patient, split, name, category, *lesion])
    return folder


def small_export(folder):
    """In each split, two cancers, two benign lesions and a normal exam."""
    kinds = [("cancer",), ("cancer",), ("benign",), ("benign",), ("normal", "normal")]
    return write_export(folder, [(split, *own) for split in ("train", "validation", "test") for own in kinds])


def _oval(box, shape):
    down, across = np.indices(shape)
    x, y = box.centre
    return (np.hypot((across - x) / box.w, (down - y) / box.h) < 0.5).astype(np.uint8) * 255
