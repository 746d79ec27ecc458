"""Run one task of `cadx train`, and fit again what rests on the network that it changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cadx.models.card import Model
from cadx.training.birads.calibrate import recalibrate_ensemble, require_both_outcomes
from cadx.training.datasets import read_samples
from cadx.training.finder.train import refit_finder, train_finder
from cadx.training.folders import Run
from cadx.training.phog.train import train_phog
from cadx.training.photos.calibrate import recalibrate_photo
from cadx.training.video.train import train_video


def train(task: str, folders: Sequence[Path], run: Run, *, backbone: str, keep_networks: bool) -> dict[str, Any]:
    """Gives the new model's figures, or else its settings. Keras is imported only by the tasks that need it."""
    if task == "video":
        return dict(train_video(folders, backbone, run).card["figures"])
    if task == "photo" and keep_networks:
        return dict(recalibrate_photo(read_samples(folders), run).card["figures"])
    if task == "photo":
        from cadx.training.photos.train import train_photo

        return dict(train_photo(folders, run).card["figures"])
    samples = read_samples(folders)
    if task == "phog":
        train_phog(samples, run)
    elif task == "birads" and not keep_networks:
        from cadx.training.birads.train import train_birads

        train_birads(samples, run)
    else:
        # Said now, and not after an hour's training.
        require_both_outcomes([s for s in samples if s.split == "validation" and s.box], 1, "The validation split")
        if task == "finder":
            (refit_finder if keep_networks else train_finder)(samples, run)
        elif task == "outline":
            from cadx.training.outline.train import train_outline

            train_outline(samples, run)
        recalibrate_ensemble(samples, run)
    return {"settings": Model(run.out, task).settings}
