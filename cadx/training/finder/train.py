"""`cadx train finder`: fine-tune and export the finder, then fit its presence, threshold and descriptors."""

from collections.abc import Sequence

import numpy as np

from cadx.domain.errors import BadInputError
from cadx.imaging.picture import Still
from cadx.models.card import Model, packed, write_model
from cadx.models.finder import Finder, presence_score
from cadx.models.odds import sigmoid
from cadx.models.outliner import Outliner
from cadx.models.patches import CLOSE_UP, PATCH, WHOLE
from cadx.models.preprocess import Array, lesion_square, network_input, to_grey
from cadx.training import augment
from cadx.training.datasets import Sample
from cadx.training.finder.descriptors import fit_descriptors
from cadx.training.finder.presence import Proposal, fit_presence, least_presence, proposals_on
from cadx.training.folders import RESEARCH_ONLY, Run, data_facts, drafted


def train_finder(samples: list[Sample], run: Run) -> None:
    training, held = ([s for s in samples if s.split == split and s.mask] for split in ("train", "validation"))
    if not (training and held):
        raise BadInputError("Training the finder needs masks in both the training and the validation split.")
    # Only this step needs Keras.
    from cadx.training.finder.export import export_finder
    from cadx.training.finder.network import EPOCHS, train_finder_network

    run.prepare()
    model = train_finder_network(samples, run)
    run.progress.report("Exporting the finder")
    side = round(CLOSE_UP**0.5) * PATCH
    close_ups = [network_input(s.grey(), lesion_square(s.box), side) for s in held[:16] if s.box]
    exported = export_finder(model, np.array(close_ups))
    card = {
        "task": "finder",
        "network": "DINOv2-small (Meta, Apache-2.0), fine-tuned, with a linear head for each patch.",
        "epochs": run.epochs or EPOCHS,
        "preprocessing": f"The scan as about {WHOLE} patches of {PATCH} pixels, in its own shape, or a close-up as "
        f"{CLOSE_UP}, stretched from its 1st to its 99th percentile.",
        "export": {"finder": exported.check},
        **data_facts(samples, run.seed),
        "limits": [
            RESEARCH_ONLY,
            "Nearly all its normal images are from one scanner. Finding no lesion does not rule one out.",
        ],
    }
    _fit_heads(samples, card, exported.content, run)


def refit_finder(samples: list[Sample], run: Run) -> None:
    """Keeps the network, and fits the rest again."""
    run.prepare()
    model = Model(run.out, "finder")
    kept = {name: part for name, part in model.card.items() if name not in ("figures", "adapted")}
    _fit_heads(samples, kept, model.read("finder.onnx"), run)


def _fit_heads(samples: Sequence[Sample], card: dict[str, object], network: bytes, run: Run) -> None:
    with drafted("finder", {"finder.onnx": network, "heads.npz": packed({})}) as draft:
        finder = Finder(draft)
    held = [sample for sample in samples if sample.split == "validation" and not sample.doppler]
    proposals: list[Proposal] = []
    for index, sample in enumerate(run.progress.track("Choosing when to report a lesion", held)):
        own = sample.picture()
        grey = to_grey(own.frame(0))
        mask = sample.all_masks(grey.shape)
        # A copy as another scanner might show it, so that the threshold has room for those.
        for picture in (own, Still(augment.rescan(grey, np.random.default_rng(index)))):
            proposals += _labelled(proposals_on(sample, picture, finder), mask)
    truth = np.array([proposal.on_lesion for proposal in proposals])
    cancers = [proposal for proposal in proposals if proposal.on_lesion and proposal.sample.malignant]
    if not cancers:
        raise BadInputError("The finder found no cancer of the validation split, so no threshold can be set.")
    head = fit_presence(np.array([proposal.candidate.scores for proposal in proposals]), truth)
    threshold = least_presence([float(sigmoid(presence_score(one.candidate, head, None))) for one in cancers])
    described = [sample for sample in samples if sample.split != "test"]
    descriptors = fit_descriptors(described, finder, Outliner(Model(run.out, "outline")), run.progress)
    facts = {
        "settings": {"threshold": threshold, "descriptors": descriptors.terms},
        "descriptors_cross_validated": descriptors.figures,
    }
    heads = packed({"presence": head, **descriptors.heads})
    write_model(run.out, card | facts, {"finder.onnx": network, "heads.npz": heads})


def _labelled(proposals: Sequence[Proposal], mask: Array) -> list[Proposal]:
    """Keeps the first candidate on the labelled lesion, and those that lie on no lesion at all."""
    false = [one for one in proposals if not one.on_lesion and not mask[one.box.slices].any()]
    return [one for one in proposals if one.on_lesion][:1] + false
