"""`cadx train birads`: fine-tune the members, export them, and calibrate the ensemble."""

import numpy as np

from cadx.domain.suggestion import CLASSES, MALIGNANCY_MEANING
from cadx.models.card import Model, packed
from cadx.models.ensemble import MEMBER_NAMES, VIEWS
from cadx.models.networks.birads import MEMBERS
from cadx.models.preprocess import MARGIN, Array, lesion_square, network_input
from cadx.training.birads.calibrate import calibrate_ensemble, require_both_outcomes
from cadx.training.birads.members import Degrade, train_member
from cadx.training.datasets import Sample
from cadx.training.export import Exported, export_member, kept, member_head
from cadx.training.folders import RESEARCH_ONLY, Run, data_facts


def train_birads(samples: list[Sample], run: Run) -> Model:
    held = [sample for sample in samples if sample.split == "validation" and sample.box]
    require_both_outcomes([sample for sample in samples if sample.split == "train"], 2, "Training")
    require_both_outcomes(held, 1, "The validation split")
    run.prepare()
    members = {name: trained_member(name, samples, run) for name in reversed(MEMBER_NAMES)}
    files = {f"{name}.onnx": exported.content for name, (exported, _) in members.items()}
    files["heads.npz"] = packed({name: head for name, (_, head) in members.items()})
    card = {
        "task": "birads",
        "classes": CLASSES,
        "members": {name: {**vars(MEMBERS[name]), "epochs": run.epochs or MEMBERS[name].epochs} for name in VIEWS},
        "preprocessing": f"A grey square around the lesion with a margin of {MARGIN:.0%} a side, "
        "stretched from its 1st to its 99th percentile. ResNet-50 sees it mirrored, and DenseNet-121 both ways.",
        "export": {name: exported.check for name, (exported, _) in members.items()},
        **data_facts(samples, run.seed),
        "limits": [RESEARCH_ONLY, MALIGNANCY_MEANING, "Trained on masses in B-mode stills, from ImageNet weights."],
    }
    return calibrate_ensemble(card, files, samples, run)


def trained_member(
    name: str, samples: list[Sample], run: Run, degrade: Degrade | None = None
) -> tuple[Exported, Array]:
    model = train_member(
        name, samples, run.checkpoints, run.progress, seed=run.seed, epochs=run.epochs, degrade=degrade
    )
    held = [(sample, sample.box) for sample in samples if sample.split == "validation" and sample.box][:16]
    crops = np.array([network_input(s.grey(), lesion_square(box), MEMBERS[name].size) for s, box in held])
    run.progress.report(f"Exporting {name}")
    return kept(name, model, run.checkpoints, lambda: export_member(name, model, crops)), member_head(model)
