"""A patient's cancers. The core, the excision and the nodes of one cancer are several results, and count once."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from cadx.domain.clinic.outcomes import CANCERS, Pathology, Result
from cadx.domain.dates import add_months

MINIMAL_MM = 10


@dataclass(eq=False)
class Cancer:
    side: str | None
    # The results that show it, oldest first.
    results: list[Pathology]
    positive_nodes: int | None = None

    @property
    def diagnosed(self) -> date:
        return self.results[0].date

    @property
    def kind(self) -> Result:
        """The gravest that any of its results shows: DCIS in a core is often invasive in the excision."""
        shown = {result.result for result in self.results}
        return next(kind for kind in (Result.INVASIVE, Result.DCIS, Result.MALIGNANT) if kind in shown)

    @property
    def size_mm(self) -> float | None:
        """The largest size of its invasive part."""
        return max((one.size_mm for one in self.results if one.size_mm and one.result == Result.INVASIVE), default=None)

    @property
    def minimal(self) -> bool | None:
        """Whether it is DCIS, or invasive and of 1 cm or less. None where that is not known."""
        if self.kind is Result.DCIS:
            return True
        return None if self.size_mm is None else self.size_mm <= MINIMAL_MM

    def accounts_for(self, result: Pathology) -> bool:
        """Tell whether a later result is of its lesion, or of its breast in the year after its diagnosis."""
        if result.track and any(result.track == own.track for own in self.results):
            return True
        in_its_breast = self.side is None or result.side in (None, self.side)
        return in_its_breast and result.date <= add_months(self.diagnosed, 12)


def cancers_of(results: Sequence[Pathology]) -> list[Cancer]:
    """Gather one patient's results, which are oldest first, into her cancers."""
    cancers: list[Cancer] = []
    for result in results:
        if result.result not in CANCERS:
            continue
        if known := next((cancer for cancer in cancers if cancer.accounts_for(result)), None):
            known.results.append(result)
            known.side = known.side or result.side
        else:
            cancers.append(Cancer(result.side, [result]))
    for cancer in cancers:
        # Clear nodes are often reported as a benign specimen of their own.
        since = [result for result in results if result.date >= cancer.diagnosed and cancer.accounts_for(result)]
        cancer.positive_nodes = max((r.positive_nodes for r in since if r.positive_nodes is not None), default=None)
    return cancers
