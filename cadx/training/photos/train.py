"""`cadx train photo`: the four stages that read a photographed report, and a network of our own beside them."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from cadx.domain.panels import PHOTO_METHODS, PHOTOS_SIMULATED
from cadx.domain.suggestion import MALIGNANCY_MEANING
from cadx.models.analyser import Analyser
from cadx.models.card import Model, packed, write_card, write_model
from cadx.models.ensemble import MALIGNANCY
from cadx.models.photos.rater import SHARED_TRUNK
from cadx.models.photos.views import scan_input
from cadx.training.birads.calibrate import require_both_outcomes
from cadx.training.birads.train import trained_member
from cadx.training.datasets import Sample, read_samples
from cadx.training.export import Exported, export_plain, kept
from cadx.training.folders import RESEARCH_ONLY, Run, data_facts
from cadx.training.photos import stages, trials
from cadx.training.photos.camera import as_photographed
from cadx.training.photos.classifier import SHIPPED_VARIANT, fit_classifiers, scan_of
from cadx.training.photos.layouts import HELD_OUT, TRAINING
from cadx.training.photos.material import Material, Pair, simulated_material
from cadx.training.photos.real_pairs import listed_pairs, matched_pairs
from cadx.training.photos.trials import Reader, Trial

# How often each training image is printed, and how many of those prints the classifier reads.
ROUNDS, CLASSIFIER_ROUNDS = 6, 2
DEPARTURES = [
    "Sheets are simulated from BUS-BRA and BrEaST. The paper printed and photographed 11,021 of its own images.",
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
    splits = {split: [s for s in stills if s.split == split] for split in ("train", "validation", "test")}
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
    exports = _networks(training, simulated_material(splits["validation"], 1, run.seed, run.progress), run)
    exports["specialist"], head = trained_member("photo_densenet121", stills, run, as_photographed)
    files = {f"{name}.onnx": exported.content for name, exported in exports.items()}
    heads = {"specialist": head[:, MALIGNANCY]}
    settings = {"trunk_sha256": Model(run.out, "birads").card["sha256"][f"{SHARED_TRUNK}.onnx"]}

    with _draft(run, settings, {**files, "heads.npz": packed(heads)}) as draft:
        classifiers = fit_classifiers(for_classifier, draft.rater, run)
    heads |= {
        name: one.astype(np.float16) if one.ndim == 2 else one
        for name, one in classifiers[SHIPPED_VARIANT].head.items()
    }
    files["heads.npz"] = packed(heads)
    with _draft(run, settings, files) as draft:
        reader = Reader(draft.cutter, draft.rater, classifiers)
        held = trials.rated(reader.trials(splits["validation"], TRAINING, run.seed + 1, run.progress)[0])
    held += _real_trials(real, "validation", reader)
    require_both_outcomes([trial.sample for trial in held], 1, "Calibrating on the validation panels that were read")
    fitted = {name: trials.calibrated(held, name) for name in held[0].scores}
    truth = [trial.sample.malignant for trial in held]
    aucs = {name: round(float(roc_auc_score(truth, [trial.scores[name] for trial in held])), 3) for name in fitted}
    card = {
        "task": "photo",
        "classes": ["benign", "malignant"],
        "preprocessing": "Each panel's scan, grey, flat, upright and stretched from its 1st to its 99th percentile.",
        "settings": {
            **settings,
            "default": max(PHOTO_METHODS, key=aucs.__getitem__),
            "methods": {method: fitted[method] for method in PHOTO_METHODS},
        },
        "validation_auc": aucs,
        "departures": DEPARTURES,
        "export": {name: exported.check for name, exported in exports.items()},
        **data_facts([*stills, *(pair.sample for pair in real)], run.seed),
        "limits": [RESEARCH_ONLY, PHOTOS_SIMULATED, MALIGNANCY_MEANING, "A panel gets a figure even if it is normal."],
    }
    model = write_model(run.out, card, files)
    analyser = Analyser(run.out)
    figures = _figures(
        splits["test"], real, Reader(analyser.cutter, analyser.rater, classifiers), fitted, analyser, run
    )
    return write_card(run.out, {**model.card, "figures": figures})


def _networks(training: Material, held: Material, run: Run) -> dict[str, Exported]:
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


@contextmanager
def _draft(run: Run, settings: dict[str, Any], files: dict[str, bytes]) -> Iterator[Analyser]:
    """Away from the output folder, which must never hold a model that is not calibrated."""
    with tempfile.TemporaryDirectory() as name:
        for task in ("birads", "outline"):
            shutil.copytree(run.out / task, Path(name) / task)
        write_model(Path(name), {"task": "photo", "settings": settings}, files)
        yield Analyser(Path(name))


def _real_trials(real: Sequence[Pair], split: str, reader: Reader) -> list[Trial]:
    return [Trial(pair.sample, scores=reader.scores(scan_of(pair, 0))) for pair in real if pair.sample.split == split]


def _figures(
    samples: list[Sample],
    real: list[Pair],
    reader: Reader,
    fitted: dict[str, trials.Fitted],
    analyser: Analyser,
    run: Run,
) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    default = reader.rater.settings["default"]
    printed, false = reader.trials(samples, HELD_OUT, run.seed + 2, run.progress)
    if printed:
        figures["panels"] = trials.finding_figures(printed, false)
    if read := trials.rated(printed):
        figures |= {name: trials.verdict_figures(read, name, fitted[name]) for name in fitted}
        figures["against_originals"] = trials.against_originals(read, default, analyser, run.progress)
    if photographed := _real_trials(real, "test", reader):
        figures["real_photos"] = trials.verdict_figures(photographed, default, fitted[default])
    return figures
