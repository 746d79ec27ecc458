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
    def undivided(self) -> "Category":
        """The category without its subdivision: 4 for 4A, 4B and 4C."""
        return Category(self[0])

    @property
    def negative_or_benign(self) -> bool:
        """Whether it is 1 or 2, which ask for nothing more."""
        return self.management is Management.ROUTINE

    @property
    def reassuring(self) -> bool:
        """Whether it is 1, 2 or 3, whose likelihood of cancer is at most 2%."""
        return self.negative_or_benign or self is Category.PROBABLY_BENIGN

    @property
    def suspicious(self) -> bool:
        """Whether it is 4 or 5, which ask for tissue and count as positive in a diagnostic exam."""
        return self.management is Management.BIOPSY

    @property
    def suspicious_or_proven(self) -> bool:
        return self.suspicious or self is Category.PROVEN

    @property
    def likely_malignant(self) -> bool:
        """Whether it is 4C or 5, with which a benign biopsy is discordant."""
        return self in (Category.HIGH_SUSPICION, Category.HIGHLY_SUGGESTIVE)

    @property
    def positive_at_screening(self) -> bool:
        """Whether it is 0, 3, 4 or 5, which ask for something before the next routine screening."""
        return self.suspicious or self in (Category.INCOMPLETE, Category.PROBABLY_BENIGN)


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
PRESSING = [Management.ROUTINE, Management.RECHECK, Management.TREATMENT, Management.MORE_IMAGING, Management.BIOPSY]
WITHOUT_LESION = (Category.INCOMPLETE, Category.NEGATIVE, Category.BENIGN)
# For the rows of statistics, whose categories are plain text and too many to convert one by one.
SUSPICIOUS = frozenset(category for category in Category if category.suspicious)
NEGATIVE_OR_BENIGN = frozenset(category for category in Category if category.negative_or_benign)


def most_urgent(categories: Iterable[Category]) -> Category:
    """Pick the category that decides a study."""
    return max(categories, key=URGENCY.index)
