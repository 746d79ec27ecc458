"""Adapt the models straight from a workspace's signed reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cadx.app.admin import site_labels
from cadx.app.session import Session
from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.imaging.picture import Picture
from cadx.models.card import SHIPPED
from cadx.models.preprocess import Array
from cadx.training.datasets import Sample, draw_of
from cadx.training.folders import Run
from cadx.training.site.adapt import Adaptation, adapt

HELD_BACK = 1 / 3


@dataclass(frozen=True)
class _StoredSample(Sample):
    """Its pixels are decrypted when they are read, and never written anywhere."""

    read: Callable[[], Picture] = field(kw_only=True, compare=False)

    def picture(self) -> Picture:
        return self.read()

    def pixels(self) -> Array:
        return self.read().frame(0)


def adapt_workspace(
    session: Session, out: Path, progress: Progress, base: Path | None = None, seed: int = 0
) -> Adaptation:
    """Starts from the models that the workspace uses. A patient who is held back once always is."""
    samples = [
        _StoredSample(
            source="workspace",
            patient=f"patient {label.patient}",
            split="test" if draw_of(f"patient {label.patient}") < HELD_BACK else "train",
            image=Path(f"image {label.image}, frame {label.frame}"),
            box=label.lesion,
            dismissed=label.dismissed,
            birads=int(label.category[0]) if label.category else None,
            malignant=label.malignant,
            read=partial(site_labels.labelled_frame, session, label.image, label.frame),
        )
        for label in site_labels.site_labels(session, progress)
    ]
    if not any(sample.split == "test" for sample in samples):
        raise BadInputError(
            "There are too few signed reports to learn from. Patients with a usable one: "
            f"{len({sample.patient for sample in samples})}. Adapting takes about 20, with exams signed as category 1, "
            "and lesions that have a key image with a box. About 10 of those should be proven cancers."
        )
    adaptation = adapt(samples, Run(out, base or Path(session.settings.models or SHIPPED), out, progress, seed))
    session.log("adapted the models", detail=f"{len(samples)} labels")
    return adaptation
