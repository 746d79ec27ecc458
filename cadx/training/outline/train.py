"""`cadx train outline`: train and export the outline network, then fit what rests on it."""

import numpy as np

from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.models.card import packed, write_model
from cadx.models.networks.outline import SIZE
from cadx.models.outliner import Outliner
from cadx.models.preprocess import network_input
from cadx.training.datasets import Sample
from cadx.training.export import export_outliner, kept
from cadx.training.folders import RESEARCH_ONLY, Run, data_facts, drafted
from cadx.training.outline.heads import fit_ultrasound
from cadx.training.outline.network import train_outliner


def train_outline(samples: list[Sample], run: Run) -> None:
    training, held = ([s for s in samples if s.split == split and s.mask] for split in ("train", "validation"))
    if not (training and held):
        raise BadInputError("Training the outline network needs masks in both the training and the validation split.")
    run.prepare()
    model = train_outliner(samples, run.checkpoints, run.progress, seed=run.seed, epochs=run.epochs)
    run.progress.report("Exporting the outline network")
    greys = [sample.grey() for sample in held[:8]]
    scans = np.array([network_input(grey, Box(0, 0, grey.shape[1], grey.shape[0]), SIZE) for grey in greys])
    exported = kept("outline", model, run.checkpoints, lambda: export_outliner(model, scans))
    files = {"outline.onnx": exported.content, "heads.npz": packed({})}
    with drafted("outline", files) as draft:
        outliner = Outliner(draft)

    ultrasound, cut = fit_ultrasound(training, held, outliner, run)
    card = {
        "task": "outline",
        "network": "A U-Net on ResNet-18, from ImageNet weights.",
        "preprocessing": f"The scan, or a close-up, as a grey square of {SIZE} pixels, "
        "stretched from its 1st to its 99th percentile and averaged with its mirror image.",
        "settings": {"ultrasound": cut},
        "export": {"outline": exported.check},
        **data_facts(samples, run.seed),
        "limits": [
            RESEARCH_ONLY,
            "It learned what is not ultrasound from generated pictures. It cannot tell a thyroid from a breast.",
        ],
    }
    write_model(run.out, card, files | {"heads.npz": packed({"ultrasound": ultrasound})})
