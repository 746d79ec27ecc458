"""A letter on the page."""

from cadx.domain.clinic.contact_details import ADDRESS_LINES
from cadx.domain.clinic.letters import LETTERHEAD_LINES, Letter, in_words
from cadx.reports.direction import isolated
from cadx.reports.layout import ACCENT, GREY, Line, Printout, Text, paragraph


def as_printout(letter: Letter) -> Printout:
    """Lay a letter out. Only the address lies where an envelope's window is, 45 to 100 mm from the top."""
    letterhead = Text(_padded(letter.letterhead.splitlines(), LETTERHEAD_LINES), 32, colour=ACCENT, headline=True)
    address = Line(
        [(0.55, Text(_padded(list(map(isolated, letter.address)), ADDRESS_LINES + 1), 34))], before=60, after=60
    )
    body = [paragraph(Text(part, 38), after=36, needs=130) for part in letter.text.split("\n\n")]
    dated = paragraph(Text(in_words(letter.day), 34, right=True), after=40)
    return Printout([paragraph(letterhead)], Text(letter.reference, 24, colour=GREY), [address, dated, *body])


def _padded(lines: list[str], count: int) -> str:
    return "\n".join([*lines, *[" "] * (count - len(lines))])
