"""The video model on the test split, beside the simpler ways of reading a clip."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cadx.domain.progress import Progress
from cadx.models.forest import forest_chance
from cadx.models.frame_selection import entropy_matrix
from cadx.models.odds import linear
from cadx.models.outliner import Outliner
from cadx.models.preprocess import lesion_square, network_input
from cadx.models.runtime import Network
from cadx.models.sweep import SweepReader, Voters, in_order, pooled_evidence, stacked
from cadx.models.tracking import follow
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.folders import Run
from cadx.training.video.clips import Clip
from cadx.training.video.simulated_sweeps import Frames, SimulatedSweep

_FRAME_COUNTS = (1, 2, 3, 5, 7, None)
# Every so many test sweeps are played again, twice over and padded.
_REPLAYED = 10


def video_figures(
    clips: Sequence[Clip], reader: SweepReader, outliner: Outliner, trunk: Network, run: Run
) -> dict[str, Any]:
    """A clip in which no lesion is found ranks lowest, for every method that has to find it."""
    if not clips:
        return {}
    rows, on_lesion, moves = [], [], []
    for number, clip in enumerate(run.progress.track("Reading the test clips", clips)):
        voters = reader.voters(clip.followed(outliner, trunk, run.seed))
        row = _scores(voters, reader) if voters else {}
        if not clip.file:
            sweep = clip.simulated(run.seed)
            crops = np.array([network_input(grey, lesion_square(box), trunk.size) for grey, box in sweep.stills])
            row["physicians_stills"] = float(linear(trunk.run(crops)[0].mean((0, 1, 2)), reader.head))
            top = reader.ranked(voters)[0] if voters else None
            on_lesion.append(bool(top and (box := sweep.boxes[top.frame]) and box.iou(top.box) > 0.1))
            if voters and number % _REPLAYED == 0:
                replayed = [reader.voters(follow(again, outliner, trunk, Progress())) for again in _replays(sweep)]
                moves.append([abs((reader.malignancy(v) if v else 0) - row["clip"]) for v in replayed])
        rows.append(row)

    bootstrap, truth = Bootstrap([clip.patient for clip in clips]), np.array([clip.malignant for clip in clips])
    names = dict.fromkeys(name for row in rows for name in row)
    figures: dict[str, Any] = {
        "auc": {name: bootstrap.auc(truth, np.array([row.get(name, -1e3) for row in rows])) for name in names},
        "lesion_found": bootstrap.share(np.array(["clip" in row for row in rows])),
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
        "clip": reader.malignancy(voters),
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
