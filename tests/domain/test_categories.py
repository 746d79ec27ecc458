import pytest

from cadx.domain.categories import NEGATIVE_OR_BENIGN, SUSPICIOUS, Category


@pytest.mark.parametrize(
    ("quality", "names"),
    [
        ("negative_or_benign", "1 2"),
        ("reassuring", "1 2 3"),
        ("suspicious", "4 4A 4B 4C 5"),
        ("suspicious_or_proven", "4 4A 4B 4C 5 6"),
        ("likely_malignant", "4C 5"),
        ("positive_at_screening", "0 3 4 4A 4B 4C 5"),
    ],
)
def test_which_categories_have_a_quality(quality, names):
    assert [category for category in Category if getattr(category, quality)] == names.split()


def test_only_category_4_is_divided():
    assert "".join(category.undivided for category in Category) == "0123444456"


def test_the_sets_know_a_category_as_the_database_gives_it():
    assert "4B" in SUSPICIOUS and "6" not in SUSPICIOUS
    assert "2" in NEGATIVE_OR_BENIGN and "3" not in NEGATIVE_OR_BENIGN
