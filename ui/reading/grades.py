"""How the AI's verdicts are worded and coloured."""

from cadx.domain.suggestion import Grade, Verdict
from cadx.ui import theme

_COLOURS = {
    Grade.BENIGN: theme.GOOD,
    Grade.PROBABLY_BENIGN: "#c9cf74",
    Grade.LOW_SUSPICION: "#f2a355",
    Grade.HIGH_SUSPICION: "#ff6b6b",
}


def grade_colour(verdict: Verdict | None) -> str:
    return _COLOURS[verdict.grade] if verdict else theme.MUTED


def grade_words(verdict: Verdict) -> str:
    return verdict.grade.capitalize()


def percent(share: float) -> str:
    """Write a share as a percentage. It is never 0% or 100%: no network is that sure."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"
