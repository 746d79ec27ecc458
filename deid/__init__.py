"""Remove identity from DICOM headers and pixels. docs/deidentification.md describes these calls."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cadx.deid.profile import PLAIN, Options
    from cadx.deid.tree import Outcome, deidentify

__all__ = ["PLAIN", "Options", "Outcome", "deidentify"]


def __getattr__(name: str) -> Any:
    """On first use: taking a study in imports this package, and must not wait for the text reader."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{'profile' if name in ('PLAIN', 'Options') else 'tree'}"), name)
