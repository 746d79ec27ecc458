"""What every training task does with its output folder and its card."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.models.card import CARD, Card, version_of
from cadx.training.datasets import CREDITS, VALIDATION_SHARE, Sample

RESEARCH_ONLY = "Research software, not a cleared medical device. The reader decides."


@dataclass(frozen=True)
class Run:
    """One `cadx train`. The models that it does not make come from `base`, so that `out` is complete."""

    out: Path
    base: Path
    checkpoints: Path
    progress: Progress
    seed: int = 0
    epochs: int | None = None

    def prepare(self) -> None:
        version_of(self.base)
        for card in self.base.glob(f"*/{CARD}"):
            folder = self.out / card.parent.name
            if not folder.exists():
                shutil.copytree(card.parent, folder, copy_function=shutil.copyfile)
            elif not (folder / CARD).exists():
                raise BadInputError(f"{folder} exists and is not a model. Choose another output folder.")


def data_facts(samples: Sequence[Sample], seed: int) -> Card:
    data: dict[str, Any] = {}
    for source in sorted({sample.source for sample in samples}):
        own = [sample for sample in samples if sample.source == source]
        data[source] = {
            "credit": CREDITS.get(source, "the site's own export"),
            "images": dict(sorted(Counter(sample.split for sample in own).items())),
            "patients": dict(sorted(Counter(split for split, _ in {(s.split, s.patient) for s in own}).items())),
        }
    split = (
        "By patient. Test: BUS-BRA's fold 5 and the BrEaST cases divisible by 5. "
        f"Validation: {VALIDATION_SHARE:.0%} of the rest, by a hash of the case. An export brings its own split."
    )
    return {"data": data, "split": split, "seed": seed}
