"""The real data beside the checkout, which a user's clone lacks."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def unavailable(reason):
    """Skip, or fail where everything is meant to be there, as under .ci/run."""
    __tracebackhide__ = True
    (pytest.fail if os.environ.get("CADX_REQUIRE_SHARED") else pytest.skip)(reason)


def shared(relative):
    """For tests of real data's figures and of real vendor files. Logic is tested on `support.phantoms`."""
    __tracebackhide__ = True
    path = SHARED / relative
    if not path.exists():
        unavailable(f"needs ../shared/{relative}, which is not part of the project")
    return path
