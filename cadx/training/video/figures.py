"""The video model on the test split, beside the simpler ways of reading a clip."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cadx.domain.progress import Progress
from cadx.models.analyser import Analyser
from cadx.models.forest import forest_chance
from cadx.models.frame_selection import entropy_matrix
from cadx.models.odds import linear
from cadx.models.preprocess import lesion_square, network_input
from cadx.models.sweep import SHARED_BACKBONE, SweepReader, Voters, in_order, pooled_evidence, stacked
from cadx.models.verdict import BIOPSY
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.folders import Run
from cadx.training.video.clips import Clip
from cadx.training.video.simulated_sweeps import Frames, SimulatedSweep

_FRAME_COUNTS = (1, 2, 3, 5, 7, None)
# Every so many test sweeps are played again, twice over and padded.
_REPLAYED = 10


def video_figures(clips: Sequence[Clip], analyser: Analyser, run: Run) -> dict[str, Any]:
    """A clip in which no lesion is found ranks lowest, for every method that has to find it."""
    if not clips:
        return {}
    reader, rows, biopsy, on_lesion, moves = analyser.sweep_reader, [], [], [], []
    trunk = reader.own_trunk or analyser.ensemble.networks[SHARED_BACKBONE]
    for number, clip in enumerate(run.progress.track("Reading the test clips", clips)):
        with clip.opened(run.seed) as picture:
            followed = analyser.follow(picture, Progress())
            analysis = analyser.rate_clip(picture, followed, Progress())
        row = {"clip": analysis.malignancy, **_scores(reader.voters(followed), reader)} if analysis.malignancy else {}
        biopsy.append(analysis.category == BIOPSY)
        if not clip.file:
            sweep = clip.simulated(run.seed)
            crops = np.array([network_input(grey, lesion_square(box), trunk.size) for grey, box in sweep.stills])
            row["physicians_stills"] = float(linear(trunk.run(crops)[0].mean((0, 1, 2)), reader.head))
            top = analysis.lesions[0] if analysis.lesions else None
            on_lesion.append(bool(top and (box := sweep.boxes[top.frame]) and box.iou(top.box) > 0.1))
            if top and number % _REPLAYED == 0:
                replayed = [analyser.analyse(again, Progress()).malignancy or 0 for again in _replays(sweep)]
                moves.append([abs(again - row["clip"]) for again in replayed])
        rows.append(row)

    bootstrap, truth = Bootstrap([clip.patient for clip in clips]), np.array([clip.malignant for clip in clips])
    names = dict.fromkeys(name for row in rows for name in row)
    figures: dict[str, Any] = {
        "auc": {name: bootstrap.auc(truth, np.array([row.get(name, -1e3) for row in rows])) for name in names},
        "lesion_found": bootstrap.share(np.array(["clip" in row for row in rows])),
        "cancers_caught": bootstrap.share(np.array(biopsy), truth),
        "benign_spared": bootstrap.share(~np.array(biopsy), ~truth),
    }
    if on_lesion:
        figures["top_frame_holds_the_lesion"] = bootstrap.share(np.array(on_lesion))
    if moves:
        twice, padded = np.max(moves, 0).round(3).tolist()
        figures["largest_move"] = {"played_twice": twice, "padded": padded, "clips": len(moves)}
        figures["clips_moved_by_0.05_or_more"] = int((np.max(moves, 1) >= 0.05).sum())
    return figures


def _scores(voters: Voters, reader: SweepReader) -> dict[str, float]:
    features = stacked(in_order(voters))
    logits = linear(features, reader.head)
    strongest = np.argsort(-entropy_matrix(features, reader.head[:-1]).sum(1))[:3]
    return {
        "video_model_alone": max(map(reader.malignancy, voters)),
        "mean_over_frames": float(logits.mean()),
        "three_highest_fscores": float(logits[strongest].mean()),
        **{
            f"forest_on_{count or 'all'}": forest_chance(reader.forest, pooled_evidence(features, reader.head, count))
            for count in _FRAME_COUNTS
        },
    }


def _replays(sweep: SimulatedSweep) -> tuple[Frames, Frames]:
    frames = sweep.clip.all
    empty = [frame for frame, box in zip(frames, sweep.boxes, strict=True) if box is None]
    padding = [np.zeros_like(frames[0])] * 5 + empty * 3
    return Frames(frames * 2), Frames(padding + frames + padding)
