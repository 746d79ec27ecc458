"""The findings that a reader enters with one key."""

from cadx.domain.categories import Category
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion
from cadx.domain.report import Report

_Terms = dict[str, tuple[str, ...]]
_SMOOTH_OVAL: _Terms = {"shape": ("oval",), "orientation": ("parallel",), "margin": ("circumscribed",)}


def normal(report: Report) -> Report:
    if report.lesions:
        raise BadInputError("This report has a lesion. Remove it before calling the study normal.")
    return report.but(category=Category.NEGATIVE, management=None)


def simple_cyst(lesion: Lesion) -> Lesion:
    terms: _Terms = {"echo_pattern": ("anechoic",), "posterior": ("enhancement",), "special": ("simple cyst",)}
    return _filled(lesion, terms, Category.BENIGN)


def fibroadenoma(lesion: Lesion) -> Lesion:
    return _filled(
        lesion, {"echo_pattern": ("hypoechoic",), "posterior": ("none",), "special": ()}, Category.PROBABLY_BENIGN
    )


def _filled(lesion: Lesion, terms: _Terms, category: Category) -> Lesion:
    for name, values in {**_SMOOTH_OVAL, **terms}.items():
        lesion = lesion.described(name, values)
    return lesion.but(category=category, management=None)
