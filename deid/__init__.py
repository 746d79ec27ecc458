"""Remove identity from DICOM headers and pixels. docs/deidentification.md describes these calls."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cadx.deid.profile import PLAIN, Options
    from cadx.deid.tree import Outcome, deidentify

__all__ = ["PLAIN", "Options", "Outcome", "deidentify"]


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that taking a study in does not wait for the text reader."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{'profile' if name in ('PLAIN', 'Options') else 'tree'}"), name)
