"""The real data beside the checkout, which a user's clone lacks."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"needs ../shared/{relative}, which is not part of the project"
        )
    return path
