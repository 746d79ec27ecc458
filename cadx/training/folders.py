"""What every training task does with its output folder and its card."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.models.card import CARD, INPUT_VERSIONS, Card, Model, folder_of, version_of, write_model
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
    # Halves the finder's training time on a processor that computes in it.
    bfloat16: bool = False

    def prepare(self) -> None:
        version_of(self.base)
        for task in INPUT_VERSIONS:
            source, folder = folder_of(self.base, task), self.out / task
            if not (source / CARD).exists():
                continue
            if not folder.exists():
                shutil.copytree(source, folder, copy_function=shutil.copyfile)
            elif not (folder / CARD).exists():
                raise BadInputError(f"{folder} exists and is not a model. Choose another output folder.")


@contextmanager
def drafted(task: str, files: dict[str, bytes]) -> Iterator[Model]:
    """Holds a model with no settings away from the output folder, which must never have one that is not calibrated."""
    with tempfile.TemporaryDirectory() as folder:
        yield write_model(Path(folder), {"task": task, "settings": {}}, files)


def data_facts(samples: Sequence[Sample], seed: int) -> Card:
    data: dict[str, Any] = {}
    for source in sorted({sample.source for sample in samples}):
        own = [sample for sample in samples if sample.source == source]
        data[source] = {
            "credit": CREDITS.get(source, "the site's own images"),
            "images": dict(sorted(Counter(sample.split for sample in own).items())),
            "patients": dict(sorted(Counter(split for split, _ in {(s.split, s.patient) for s in own}).items())),
        }
    split = (
        "By patient. Test: BUS-BRA's fold 5, the BrEaST cases divisible by 5, and six BUS-UCLM patients. Validation: "
        f"{VALIDATION_SHARE:.0%} of the rest by a hash of the case, and four BUS-UCLM patients. An export has its own."
    )
    return {"data": data, "split": split, "seed": seed}
