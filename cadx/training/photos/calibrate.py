"""Set the photo model's thresholds on validation sheets, and measure it on test sheets. Keras is not needed."""

from collections.abc import Sequence
from typing import Any

from sklearn.metrics import roc_auc_score

from cadx.domain.panels import PHOTO_METHODS
from cadx.models.analyser import Analyser
from cadx.models.card import Card, Model, dependencies, write_card, write_model
from cadx.models.ensemble import MEMBER_NAMES
from cadx.models.photos.rater import Rater
from cadx.models.photos.reader import PanelCutter
from cadx.training.birads.calibrate import require_both_outcomes
from cadx.training.datasets import Sample
from cadx.training.finder.presence import least_presence
from cadx.training.folders import Run, drafted
from cadx.training.photos import trials
from cadx.training.photos.layouts import HELD_OUT, TRAINING
from cadx.training.photos.trials import Ablation, Reader, Trial

DEPENDS_ON = ("finder/finder.onnx", "outline/outline.onnx", *(f"birads/{name}.onnx" for name in MEMBER_NAMES))


def recalibrate_photo(stills: Sequence[Sample], run: Run) -> Model:
    """`cadx train photo --keep-networks`. The paper's ablation needs its classifiers trained, and is left out."""
    run.prepare()
    model = Model(run.out, "photo")
    if any(path.startswith("birads/") for path in model.changed_dependencies()):
        model.checked()
    return calibrate_photo(model.card, model.files(), stills, [], {}, run)


def calibrate_photo(
    card: Card, files: dict[str, bytes], stills: Sequence[Sample], real: Sequence[Trial], ablation: Ablation, run: Run
) -> Model:
    """Writes the model with its settings and figures. `real` holds the scans cut from real photos."""
    with drafted("photo", files) as draft:
        reader = Reader(PanelCutter(draft), draft_rater(draft, run), ablation)
    validation, test = ([s for s in stills if s.split == split and not s.doppler] for split in ("validation", "test"))
    held = reader.printed(validation, TRAINING, run.seed + 1, run.progress)[0]
    held = reader.scored([*held, *(one for one in real if one.sample.split == "validation")], 0, run.progress)
    found = [trial for trial in held if trial.lesions]
    require_both_outcomes([trial.sample for trial in found], 1, "Calibrating on the validation panels that were read")
    least = least_presence([max(presence for presence, _ in t.lesions) for t in found if t.sample.malignant])
    held = trials.rated([trial.shown(least) for trial in held])
    fitted = {name: trials.calibrated(held, name) for name in (*PHOTO_METHODS, *ablation)}
    aucs = {name: round(float(roc_auc_score(*trials.columns(held, name))), 3) for name in fitted}
    default = max(PHOTO_METHODS, key=aucs.__getitem__)
    settings = {"default": default, "least_presence": least, "methods": {name: fitted[name] for name in PHOTO_METHODS}}
    card = {**card, "settings": settings, "depends_on": dependencies(run.out, *DEPENDS_ON), "validation_auc": aucs}
    model = write_model(run.out, {**card, "figures": {}}, files)

    figures: dict[str, Any] = {}
    printed, false = reader.printed(test, HELD_OUT, run.seed + 2, run.progress)
    if printed:
        figures["panels"] = trials.finding_figures(printed, false)
    scored = reader.scored(printed, least, run.progress)
    if read := [trial for trial in trials.rated(scored) if not trial.sample.is_normal]:
        figures |= {name: trials.verdict_figures(read, name, fitted[name]) for name in fitted}
        figures["lesions"] = trials.lesion_figures(scored, default, fitted[default])
        figures["against_originals"] = trials.against_originals(read, default, Analyser(run.out), run.progress)
    if photographed := trials.rated(reader.scored([t for t in real if t.sample.split == "test"], least, run.progress)):
        figures["real_photos"] = trials.verdict_figures(photographed, default, fitted[default])
    return write_card(run.out, {**model.card, "figures": figures})


def draft_rater(draft: Model, run: Run) -> Rater:
    """A rater that has no thresholds yet."""
    others = Analyser(run.out)
    return Rater(draft, others.finder, others.outliner, others.ensemble)
