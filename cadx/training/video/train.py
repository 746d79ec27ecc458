"""`cadx train video`: FEBrNet's forest on the pooled evidence of each clip's responsible frames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.domain.suggestion import VIDEO_NOT_VALIDATED
from cadx.models.analyser import Analyser
from cadx.models.card import Model, dependencies, packed, write_card, write_model
from cadx.models.ensemble import MALIGNANCY
from cadx.models.finder import Finder
from cadx.models.forest import forest_arrays
from cadx.models.odds import linear
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array
from cadx.models.runtime import Network
from cadx.models.sweep import SHARED_BACKBONE, Voters, clip_score, in_order, pooled_evidence, stacked
from cadx.models.tracking import Followed, follow
from cadx.training.birads.calibrate import SENSITIVITY, require_both_outcomes
from cadx.training.datasets import Sample, read_samples
from cadx.training.folders import RESEARCH_ONLY, Run, data_facts
from cadx.training.linear_fits import platt_scaling
from cadx.training.video.clips import labelled_clips, simulated_clips
from cadx.training.video.figures import video_figures

# How many responsible frames are pooled; None pools them all. Validation chooses.
_POOLINGS = (3, 5, None)
_TREES, _DEPTH = 1024, 9
# Three plain sightings. Long clips must not raise the bar past what a quick pass over a cancer gives.
_MOST_EVIDENCE = 15.0


def train_video(folders: Sequence[Path], backbone: str, run: Run) -> Model:
    real = {folder: labelled_clips(folder) for folder in folders}
    stills = read_samples(folder for folder, clips in real.items() if not clips)
    clips = [clip for own in real.values() for clip in own] or simulated_clips(stills, run.seed)
    splits = {split: [clip for clip in clips if clip.split == split] for split in ("train", "validation", "test")}
    for split in ("train", "validation"):
        require_both_outcomes(splits[split], 1, f"The {split} split")
    run.prepare()
    # A clip's figure takes in the ensemble's, so that must fit the folder's other networks.
    Model(run.out, "birads").checked()
    finder, outliner = Finder(Model(run.out, "finder")), Outliner(Model(run.out, "outline"))
    content, head = _backbone(backbone, stills, run)
    trunk = Network(content)

    def follow_all(split: str) -> list[tuple[Followed, bool]]:
        rows = []
        for clip in run.progress.track(f"Reading the {split} clips", splits[split]):
            with clip.opened(run.seed) as picture:
                rows.append((follow(picture, finder, outliner, trunk, Progress()), clip.malignant))
        return rows

    def voters_of(rows: list[tuple[Followed, bool]], split: str) -> tuple[list[Voters], Array]:
        found = [(voters, malignant) for followed, malignant in rows if (voters := followed.voters(least_evidence))]
        if len({malignant for _, malignant in found}) < 2:
            raise BadInputError(f"The {split} clips in which a lesion was found are not both benign and malignant.")
        return [voters for voters, _ in found], np.array([malignant for _, malignant in found])

    validation = follow_all("validation")
    least_evidence = _least_evidence([followed for followed, malignant in validation if malignant])
    training, (held, truth) = voters_of(follow_all("train"), "train"), voters_of(validation, "validation")
    forests = {frames: _forest(*training, head, frames, run.seed) for frames in _POOLINGS}
    scores = {n: np.array([clip_score(voters, head, forest, n) for voters in held]) for n, forest in forests.items()}
    aucs = {frames: round(float(roc_auc_score(truth, each)), 3) for frames, each in scores.items()}
    frames = max(aucs, key=aucs.__getitem__)
    features = [stacked(in_order(voters)) for voters in held]
    lengths = np.array([len(each) for each in features])
    by_frame = linear(np.concatenate(features), head), np.repeat(truth, lengths), np.repeat(1 / lengths, lengths)
    simulated, shared = not any(real.values()), backbone == SHARED_BACKBONE
    card = {
        "task": "video",
        "classes": ["benign", "malignant"],
        "preprocessing": "The square around each outlined lesion, as for the ensemble, in ten frames a second.",
        "settings": {
            "least_evidence": least_evidence,
            "backbone": str(backbone),
            "simulated": simulated,
            "frames": frames,
            "line": platt_scaling(scores[frames], truth),
            "frame_line": platt_scaling(*by_frame),
        },
        "depends_on": dependencies(run.out, "finder/finder.onnx", *[f"birads/{backbone}.onnx"] * shared),
        "validation_auc_by_frames_pooled": {str(count or "all"): auc for count, auc in aucs.items()},
        "clips": {split: len(own) for split, own in splits.items()},
        **data_facts(stills, run.seed),
        "limits": [RESEARCH_ONLY, *([f"Trained on sweeps simulated from stills. {VIDEO_NOT_VALIDATED}"] * simulated)],
    }
    files = {"forest.npz": packed({**forests[frames], "head": head})}
    model = write_model(run.out, card, files | ({} if shared else {f"{backbone}.onnx": content}))
    figures = video_figures(splits["test"], Analyser(run.out), run)
    return write_card(run.out, {**model.card, "figures": figures})


def _least_evidence(cancers: Sequence[Followed]) -> float:
    """The evidence that 95% of the clips of a cancer reach, of those in which anything is seen."""
    best = [max(track.evidence for track in followed.tracks) for followed in cancers if followed.tracks]
    return min(_MOST_EVIDENCE, float(np.floor(np.quantile(best or [0], 1 - SENSITIVITY, method="lower"))))


def _backbone(name: str, stills: list[Sample], run: Run) -> tuple[bytes, Array]:
    if name == SHARED_BACKBONE:
        birads = Model(run.out, "birads")
        return birads.read(f"{name}.onnx"), birads.arrays("heads.npz")[name][:, MALIGNANCY]
    # Only this choice needs Keras.
    from cadx.training.birads.train import trained_member

    require_both_outcomes([s for s in stills if s.split == "validation"], 1, f"Among the stills, validating {name}")
    exported, head = trained_member(name, stills, run)
    return exported.content, head[:, MALIGNANCY]


def _forest(clips: list[Voters], truth: Array, head: Array, frames: int | None, seed: int) -> dict[str, Array]:
    forest = RandomForestClassifier(_TREES, max_depth=_DEPTH, min_samples_leaf=2, random_state=seed)
    evidence = [pooled_evidence(stacked(lesion), head, frames) for voters in clips for lesion in voters]
    forest.fit(evidence, np.repeat(truth, [len(voters) for voters in clips]))
    return forest_arrays([tree.tree_ for tree in forest.estimators_])
