"""`cadx train adapt`: learn a site's scanner from its normal images, dismissed findings and lesions."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cadx.domain.errors import BadInputError
from cadx.models.analyser import Analyser
from cadx.models.card import Card, Model, dependencies, packed, write_model
from cadx.training.birads.calibrate import DEPENDS_ON
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import as_text
from cadx.training.folders import Run, data_facts
from cadx.training.site import ensemble, presence
from cadx.training.site.comparison import Performance, why_not_offered, why_refused

_TITLES = {
    "cancers_caught": "Cancer images called 4/5, with no box",
    "sensitivity": "Cancer images called 4/5, in the reader's box",
    "normal_images_called_4/5": "Normal images called 4/5",
    "normal_images_marked": "Normal images with any mark",
    "false_alarms_per_exam": "False alarms per exam",
    "exams_with_a_false_alarm": "Exams with a false alarm",
    "specificity": "Benign lesions spared, in the reader's box",
    "auc": "Malignancy AUC, in the reader's box",
}
_Models = list[tuple[Card, dict[str, bytes]]]


@dataclass(frozen=True)
class Adaptation:
    """Old against new on the held-back patients. The reason says why a switch is not offered."""

    old: dict[str, Any]
    new: dict[str, Any]
    written: bool
    reason: str | None

    @property
    def offered(self) -> bool:
        return self.reason is None

    def summary(self) -> list[tuple[str, str, str]]:
        """Gives the title and the old and new text of each figure that a choice rests on."""
        old, new = ({**figures, **figures["unaided"]} for figures in (self.old, self.new))
        return [(title, as_text(old[name]), as_text(new[name])) for name, title in _TITLES.items() if old.get(name)]


def adapt(samples: Sequence[Sample], run: Run) -> Adaptation:
    """Writes a whole new folder, unless its models find fewer cancers. Nothing is switched."""
    if run.out.resolve() == run.base.resolve():
        raise BadInputError("Adapting keeps the old models to go back to. Choose another output folder.")
    if run.out.is_file():
        raise BadInputError(f"{run.out} is a file. Give a folder to write the models into.")
    tested = {sample.patient for sample in samples if sample.split == "test"}
    held = [sample for sample in samples if sample.split == "test" and not sample.dismissed]
    learning = [sample for sample in samples if sample.patient not in tested and not sample.doppler]
    if not held:
        raise BadInputError("The data has no labelled patient in the test split to compare old and new on.")
    old = Analyser(run.base)
    models = _adapted(learning, old, run)
    before = Performance.of(old, held, "Trying the present models", run.progress)
    with tempfile.TemporaryDirectory() as draft:
        _write(models, replace(run, out=Path(draft)))
        after = Performance.of(Analyser(Path(draft)), held, "Trying the adapted models", run.progress)
    if refusal := why_refused(before, after):
        return Adaptation(before.figures, after.figures, False, refusal)
    facts = {
        "adapted": {"from": old.version, **data_facts(samples, run.seed)},
        "figures": {"old": before.figures, "new": after.figures},
    }
    _write([(card | facts, files) for card, files in models], run)
    return Adaptation(before.figures, after.figures, True, why_not_offered(before, after, held))


def _adapted(learning: Sequence[Sample], old: Analyser, run: Run) -> _Models:
    """Gives the finder's and the ensemble's cards and files, each as it was where the site has too little for it."""
    finder, birads = Model(run.base, "finder"), Model(run.base, "birads")
    finder_files, birads_card, birads_files = finder.files(), dict(birads.card), birads.files()
    has_normals = any(not sample.box for sample in learning)
    site = presence.fit_site_head(learning, old.finder, run.seed, run.progress) if has_normals else None
    refitted = ensemble.refit_ensemble(learning, old, run)
    if site is None and refitted is None:
        raise BadInputError(
            f"There is too little to learn from. Outside the held-back patients, adapting needs "
            f"{presence.LEAST_PATIENTS} patients with a lesion and {presence.LEAST_PATIENTS} on whose normal images "
            f"the AI sees something, or else {ensemble.LEAST_PATIENTS} with a proven cancer and "
            f"{ensemble.LEAST_PATIENTS} with a proven benign lesion."
        )
    if site is not None:
        finder_files["heads.npz"] = packed({**old.finder.heads, "site": site})
    if refitted:
        birads_files["heads.npz"] = packed(refitted[0])
        birads_card["settings"] = refitted[1].model_dump(mode="json")
        birads_card["depends_on"] = dependencies(run.base, *DEPENDS_ON)
        # The probe's recorded answers are those of the old heads.
        birads_card.pop("export", None)
    return [(finder.card, finder_files), (birads_card, birads_files)]


def _write(models: _Models, run: Run) -> None:
    run.prepare()
    for card, files in models:
        write_model(run.out, card, files)
