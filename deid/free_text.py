"""Scrub a report's prose of the patient's identifiers, and of whatever looks like anyone's.

The time is linear in the text's length: each pattern is bounded, or can begin only where a word does.
"""

import re
from collections.abc import Iterator

from cadx.deid.identifiers import Identifiers, Span
from cadx.deid.named_things import addresses, institutions, titled_names
from cadx.deid.telling_numbers import NUMBERS

SCRUBBED = "[removed]"
_ON_THE_INTERNET = re.compile(r"(?<![\w.+-])[\w.+-]++@[^\W\d][\w-]*+(?:\.[\w-]++)*|\b(?:https?://|www\.)\S++", re.I)
_CARE = re.compile(r"\b(?:prof|hospital|clinic|klinik\w{0,3}|infirmary)\b|\bdr[. ]{1,2}[^\W\d]{3}", re.I)


def scrub(prose: str, known: Identifiers) -> str:
    """Replace each finding by a mark. A name with no title, which the header does not give, needs a reviewer."""
    pieces, position = [], 0
    for start, end in sorted(_findings(prose, known)):
        if start >= position:
            pieces += [prose[position:start], SCRUBBED]
        position = max(position, end)
    return "".join([*pieces, prose[position:]])


def names_someone(value: str) -> bool:
    """Tell whether a short value, such as a scanner's model, speaks of a doctor or a hospital."""
    return bool(_CARE.search(value))


def _findings(prose: str, known: Identifiers) -> Iterator[Span]:
    yield from (match.span() for match in _ON_THE_INTERNET.finditer(prose))
    yield from (match.span(match.lastindex or 0) for pattern in NUMBERS for match in pattern.finditer(prose))
    for find in (known.spans, titled_names, addresses, institutions):
        yield from find(prose)
