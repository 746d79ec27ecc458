"""BI-RADS assessment categories and the management that goes with them."""

from collections.abc import Iterable
from enum import StrEnum


class Management(StrEnum):
    MORE_IMAGING = "more imaging"
    ROUTINE = "routine screening"
    RECHECK = "short-interval follow-up"
    BIOPSY = "tissue diagnosis"
    TREATMENT = "treatment"


class Category(StrEnum):
    INCOMPLETE = "0"
    NEGATIVE = "1"
    BENIGN = "2"
    PROBABLY_BENIGN = "3"
    SUSPICIOUS = "4"
    LOW_SUSPICION = "4A"
    MODERATE_SUSPICION = "4B"
    HIGH_SUSPICION = "4C"
    HIGHLY_SUGGESTIVE = "5"
    PROVEN = "6"

    @property
    def meaning(self) -> str:
        return _FACTS[self][0]

    @property
    def management(self) -> Management:
        return _FACTS[self][1]

    @property
    def likelihood(self) -> str:
        """The category's stated likelihood of cancer."""
        return _FACTS[self][2]

    @property
    def suspicious(self) -> bool:
        return self[0] in "45"


_FACTS = {
    "0": ("incomplete", Management.MORE_IMAGING, ""),
    "1": ("negative", Management.ROUTINE, "about 0%"),
    "2": ("benign", Management.ROUTINE, "about 0%"),
    "3": ("probably benign", Management.RECHECK, "up to 2%"),
    "4": ("suspicious", Management.BIOPSY, "2% to 95%"),
    "4A": ("low suspicion for malignancy", Management.BIOPSY, "2% to 10%"),
    "4B": ("moderate suspicion for malignancy", Management.BIOPSY, "10% to 50%"),
    "4C": ("high suspicion for malignancy", Management.BIOPSY, "50% to 95%"),
    "5": ("highly suggestive of malignancy", Management.BIOPSY, "95% or more"),
    "6": ("known biopsy-proven malignancy", Management.TREATMENT, ""),
}

# An undivided 4 may hide a 4B, so it outranks only 4A.
URGENCY = [Category(name) for name in ("1", "2", "3", "6", "0", "4A", "4", "4B", "4C", "5")]
WITHOUT_LESION = (Category.INCOMPLETE, Category.NEGATIVE, Category.BENIGN)


def most_urgent(categories: Iterable[Category]) -> Category:
    """The category that decides a study."""
    return max(categories, key=URGENCY.index)
