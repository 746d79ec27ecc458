"""Compare the adapted models with the old ones on held-back patients, and decide whether to offer them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.models.analyser import Analyser
from cadx.models.verdict import BIOPSY
from cadx.training.datasets import Sample
from cadx.training.evaluation.answers import answers_from
from cadx.training.evaluation.evaluate import prediction_of
from cadx.training.evaluation.unaided import Unaided, unaided_figures

# A switch is offered only on at least so many held-back patients, of whom so many have a cancer.
LEAST_PATIENTS, LEAST_WITH_CANCER = 6, 3


@dataclass(frozen=True)
class Performance:
    """One folder of models on the held-back images. The counts are of images."""

    figures: dict[str, Any]
    outlined: int
    caught_unaided: int
    caught_in_box: int
    false_marks: int
    false_alarms: int
    benign_called: int

    @property
    def needless(self) -> int:
        """How often it draws a reader's eye for nothing. A false mark that is called 4/5 counts twice."""
        return self.false_marks + self.false_alarms + self.benign_called

    @classmethod
    def of(cls, analyser: Analyser, held: Sequence[Sample], activity: str, progress: Progress) -> "Performance":
        unaided, boxed = [], []
        for sample in progress.track(activity, held):
            picture = sample.picture()
            unaided.append(Unaided(sample, analyser.analyse(picture, Progress())))
            if sample.box:
                boxed.append((sample, analyser.assess(picture, Mark.around(sample.box))))
        figures = {"unaided": unaided_figures(unaided)}
        if boxed:
            lesions, predictions = [sample for sample, _ in boxed], [prediction_of(opinion) for _, opinion in boxed]
            figures |= answers_from(lesions, predictions, analyser.calibrator).figures()
        called = [sample.malignant for sample, opinion in boxed if opinion.category == BIOPSY]
        return cls(
            figures,
            outlined=sum(bool(one.on_lesion) for one in unaided if one.sample.malignant),
            caught_unaided=sum(bool(one.alarms) for one in unaided if one.sample.malignant),
            caught_in_box=called.count(True),
            false_marks=sum(len(one.analysis.lesions) for one in unaided if one.sample.is_normal),
            false_alarms=sum(len(one.alarms) for one in unaided if one.sample.is_normal),
            benign_called=called.count(False),
        )


def why_refused(old: Performance, new: Performance) -> str | None:
    for way, before, after in (
        ("to outline", old.outlined, new.outlined),
        ("with no box", old.caught_unaided, new.caught_unaided),
        ("in the reader's box", old.caught_in_box, new.caught_in_box),
    ):
        if after < before:
            return (
                f"The adapted models were not kept, since they find fewer cancers {way}: {after} of the held-back "
                f"images, against {before}. Try again when more cancers have their pathology."
            )
    return None


def why_not_offered(old: Performance, new: Performance, held: Sequence[Sample]) -> str | None:
    patients, ill = len({s.patient for s in held}), len({s.patient for s in held if s.malignant})
    if patients < LEAST_PATIENTS or ill < LEAST_WITH_CANCER:
        return (
            f"Too few patients were held back to tell whether the adapted models are safe: {patients}, of whom {ill} "
            f"have a proven cancer. That takes {LEAST_PATIENTS} and {LEAST_WITH_CANCER}. Keep the present models."
        )
    more_cancers = new.caught_unaided + new.caught_in_box > old.caught_unaided + old.caught_in_box
    if not more_cancers and new.needless >= old.needless:
        return "The adapted models did no better on the held-back patients. Keep the present models."
    return None
