"""A proportion with its counts and interval."""

import math

_Z = 1.959964


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays sound for small counts and at 0 and 1."""
    if total == 0:
        return 0.0, 1.0
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - half), min(1.0, centre + half)
