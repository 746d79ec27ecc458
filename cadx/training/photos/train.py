"""`cadx train photo`: the four stages that read a photographed report, and a network of our own beside them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cadx.domain.panels import PHOTOS_SIMULATED
from cadx.domain.suggestion import MALIGNANCY_MEANING
from cadx.models.analyser import Analyser
from cadx.models.card import Model, packed
from cadx.models.ensemble import MALIGNANCY
from cadx.models.photos.views import scan_input
from cadx.training.birads.calibrate import require_both_outcomes
from cadx.training.birads.train import trained_member
from cadx.training.datasets import read_samples
from cadx.training.export import Exported, export_plain, kept
from cadx.training.folders import RESEARCH_ONLY, Run, data_facts, drafted
from cadx.training.photos import stages
from cadx.training.photos.calibrate import calibrate_photo, draft_rater
from cadx.training.photos.camera import as_photographed
from cadx.training.photos.classifier import SHIPPED_VARIANT, fit_classifiers, scan_of
from cadx.training.photos.material import Material, simulated_material
from cadx.training.photos.real_pairs import listed_pairs, matched_pairs
from cadx.training.photos.trials import Trial

# How often each training image is printed, and how many of those prints the classifier reads.
ROUNDS, CLASSIFIER_ROUNDS = 6, 2
DEPARTURES = [
    "Sheets are simulated from public images. The paper printed and photographed 11,021 of its own images.",
    "The detector is a U-Net on three stages of ResNet-18, in place of YOLOv5s, which is under the AGPL. It gives four "
    "corners, for correcting the perspective, and the scan within a scanner's screen.",
    "The rotation classifier is three stages of ResNet-18 at 128 pixels, in place of ResNet-34 at 224. It also rejects "
    "other pictures and measures blur and glare, and a panel is drawn to lie as the others on its page do.",
    "The generator is a narrow grey U-Net that gives a gain and an offset for each pixel. Its discriminator judges the "
    "middle of the scan. Its targets bend with the paper, so it removes glare, tint and ink, and not a fold's bend.",
    "The classifier reads a 128-pixel square around each outlined lesion, in place of the whole panel at 224. Its two "
    "branches share the ensemble's ResNet-50, which is not trained further.",
    "Channel attention reduces by 32, in place of 16, and the hidden layer has 128 units, in place of 1,024.",
    "The combined method adds the ordinary ensemble, and a DenseNet-121 trained on printed and photographed lesions.",
]


def train_photo(folders: Sequence[Path], run: Run) -> Model:
    listed = {folder: listed_pairs(folder) for folder in folders}
    rows = [row for own in listed.values() for row in own]
    stills = read_samples(folder for folder, own in listed.items() if not own)
    splits = {
        split: [s for s in stills if s.split == split and not s.doppler] for split in ("train", "validation", "test")
    }
    for split in ("train", "validation"):
        require_both_outcomes(
            [sample for sample in splits[split] if sample.box], 1, f"Among the stills, the {split} split"
        )
    run.prepare()
    real = matched_pairs(rows, Analyser(run.base).cutter, run.progress) if rows else []
    real_training = [pair for pair in real if pair.sample.split == "train"]

    training = simulated_material(splits["train"], ROUNDS, run.seed, run.progress)
    for_classifier = training.pairs[: CLASSIFIER_ROUNDS * len(splits["train"])] + CLASSIFIER_ROUNDS * real_training
    training.pairs.extend(ROUNDS * real_training)
    exports = trained_networks(training, simulated_material(splits["validation"], 1, run.seed, run.progress), run)
    exports["specialist"], head = trained_member("photo_densenet121", stills, run, as_photographed)
    files = {f"{name}.onnx": exported.content for name, exported in exports.items()}
    heads = {"specialist": head[:, MALIGNANCY]}
    with drafted("photo", {**files, "heads.npz": packed(heads)}) as draft:
        classifiers = fit_classifiers(for_classifier, draft_rater(draft, run), run)
    heads |= {
        name: one.astype(np.float16) if one.ndim == 2 else one
        for name, one in classifiers[SHIPPED_VARIANT].head.items()
    }
    files["heads.npz"] = packed(heads)
    card = {
        "task": "photo",
        "classes": ["benign", "malignant"],
        "preprocessing": "Each panel's scan, grey, flat, upright and stretched from its 1st to its 99th percentile.",
        "departures": DEPARTURES,
        "export": {name: exported.check for name, exported in exports.items()},
        **data_facts([*stills, *(pair.sample for pair in real)], run.seed),
        "limits": [RESEARCH_ONLY, PHOTOS_SIMULATED, MALIGNANCY_MEANING],
    }
    photographed = [Trial(pair.sample, scan_of(pair, 0)) for pair in real if pair.sample.split != "train"]
    ablation = {name: classifier.score for name, classifier in classifiers.items()}
    return calibrate_photo(card, files, stills, photographed, ablation, run)


def trained_networks(training: Material, held: Material, run: Run) -> dict[str, Exported]:
    trainers: dict[str, Callable[[Material, Material, Run], Any]] = {
        "detector": stages.train_detector,
        "inspector": stages.train_inspector,
        "generator": stages.train_generator,
    }
    exports = {}
    for name, trainer in trainers.items():
        model = trainer(training, held, run)
        run.progress.report(f"Exporting the {name}")
        pictures = [sheet.grey for sheet in held.sheets] if name == "detector" else [pair.photo for pair in held.pairs]
        inputs = np.array([scan_input(picture, model.input.shape[1]) for picture in pictures[:8]])
        exports[name] = kept(name, model, run.checkpoints, partial(export_plain, model, inputs))
    return exports
