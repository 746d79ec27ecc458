"""What a project may release: its cohort and its profile."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum

from cadx.deid.profile import Options
from cadx.domain.errors import RefusedError
from cadx.domain.value import Value


class Layout(StrEnum):
    NNUNET = "nnunet"
    COCO = "coco"


class WideningError(RefusedError):
    """An export would release more than its project has so far, and nobody has said yes to that."""

    def __init__(self, changes: Sequence[str]) -> None:
        super().__init__(f"This widens the project: {'; '.join(changes)}.")


class Criteria(Value):
    """A cohort as a project keeps it. Every condition that is given must hold."""

    since: date | None = None
    until: date | None = None
    # "4" stands for 4A, 4B and 4C too.
    categories: tuple[str, ...] = ()
    pathology: str | None = None
    # Keyed digests of the listed accession numbers, since the list outlives an erased patient.
    listed: tuple[str, ...] | None = None

    def covers(self, other: "Criteria") -> bool:
        """Tell whether every study that could ever fit the other cohort fits this one."""
        return all(
            (
                (self.since or date.min) <= (other.since or date.min),
                (other.until or date.max) <= (self.until or date.max),
                not self.categories or all(one.startswith(self.categories) for one in other.categories or ("",)),
                self.pathology in (None, other.pathology, other.pathology and "any"),
                self.listed is None or (other.listed is not None and set(other.listed) <= set(self.listed)),
            )
        )

    def __str__(self) -> str:
        conditions = (
            self.since and f"from {self.since}",
            self.until and f"until {self.until}",
            self.categories and f"in category {' or '.join(self.categories)}",
            self.pathology and f"with {self.pathology} pathology",
            self.listed is not None and f"on a list of {len(self.listed)} accession numbers",
        )
        given = ", ".join(str(condition) for condition in conditions if condition)
        return f"studies {given}" if given else "every study"


class Scope(Value):
    # None for a folder of release 0.3 or earlier, which kept no cohort. It keeps to the studies that it holds.
    criteria: Criteria | None = Criteria()
    modified_dates: bool = True
    patient_characteristics: bool = True
    free_text: bool = False
    layouts: tuple[Layout, ...] = ()

    def options(self, plain: bool | None = None, free_text: bool | None = None) -> Options:
        """Give the profile, with whichever of the two choices were made anew."""
        return Options(
            self.modified_dates if plain is None else not plain,
            self.patient_characteristics if plain is None else not plain,
            self.free_text if free_text is None else free_text,
        )

    @property
    def cohort(self) -> str:
        return str(self.criteria or "the studies that the folder holds")

    @property
    def profile(self) -> str:
        return "; ".join(self._retained) or "plain"

    @property
    def _retained(self) -> list[str]:
        kinds = {
            "shifted dates": self.modified_dates,
            "age, sex, size and weight": self.patient_characteristics,
            "free text": self.free_text,
        }
        return [kind for kind, is_kept in kinds.items() if is_kept]

    def beyond(self, earlier: "Scope") -> list[str]:
        """Say what this scope lets out that an earlier one did not."""
        is_wider = self.criteria and not (earlier.criteria and earlier.criteria.covers(self.criteria))
        changes = [f"its cohort is {earlier.cohort}, and would become {self.cohort}"] if is_wider else []
        return changes + [f"{kind} would leave" for kind in self._retained if kind not in earlier._retained]
