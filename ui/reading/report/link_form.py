"""The selected lesion's link to an earlier one, and its growth since."""

from datetime import date

from cadx.app.studies.viewing import OpenStudy
from cadx.domain.lesion import Earlier, Lesion, new_uuid
from cadx.domain.linking import proposed_link
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import CodedChoice
from cadx.ui.reading.report.form import Form
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, restyle, row


class LinkForm(Form):
    def __init__(self) -> None:
        super().__init__()
        self._known: dict[str, tuple[Lesion, Earlier]] = {}
        self._proposed = ""
        self.choice = CodedChoice((), self._link)
        self.growth = label(wrap=True)
        self.offer = keyless(button("Link", lambda: self._link(self._proposed), "primary"))
        self._verdict = panel(row(self.growth, self.offer, wide=self.growth))
        self.setLayout(column(self._verdict, self.choice, spacing=4))

    def show_lesion(self, draft: Draft, lesion: Lesion, opened: OpenStudy) -> None:
        self.draft = draft
        seen = [pair for prior in opened.priors for pair in prior.lesions]
        # A lesion seen several times is offered once, as it last was.
        self._known = {old.track: (old, earlier) for old, earlier in sorted(seen, key=lambda pair: pair[1].date)}
        links = [(f"{_short_place(old)}, {_then(earlier)}", track) for track, (old, earlier) in self._known.items()]
        if lesion.earlier and lesion.track not in self._known:
            links.append((f"Measured {_then(lesion.earlier)}", lesion.track))
        self.choice.fill([("Not linked to a prior", None), *links], lesion.earlier and lesion.track)

        proposed = proposed_link(lesion, seen, draft.report.lesions) if draft.editable else None
        self._proposed = proposed[0].track if proposed else ""
        words, flagged = _growth(lesion.linked_to(*proposed) if proposed else lesion, opened.study.date)
        if proposed:
            words = f"{_short_place(proposed[0])}, {_then(proposed[1])}: the same lesion? {words}".strip()
        self.growth.setText(words)
        restyle(self.growth, "danger" if flagged else "warning" if proposed else "muted")
        self.offer.setVisible(proposed is not None)
        self._verdict.setVisible(bool(words))
        self.choice.setVisible(len(links) > (proposed is not None))
        self.setVisible(bool(links))

    def _link(self, track: object) -> None:
        if track is None:
            self.change_lesion(self._unlinked)
        elif known := self._known.get(str(track)):
            self.change_lesion(lambda lesion: lesion.linked_to(*known))

    def _unlinked(self, lesion: Lesion) -> Lesion:
        # A lesion that was only measured on a prior has a track of its own, and perhaps pathology under it.
        return lesion.but(earlier=None, track=new_uuid() if lesion.track in self._known else lesion.track)


def _short_place(lesion: Lesion) -> str:
    place = f"{lesion.clock} o'clock" if lesion.clock else lesion.area or lesion.station
    return " ".join(filter(None, [lesion.side, place])).capitalize() or "No place"


def _then(earlier: Earlier) -> str:
    size = f"{round(earlier.diameter_mm, 1):g} mm " if earlier.diameter_mm else ""
    return f"{size}on {earlier.date}{f', BI-RADS {earlier.category}' if earlier.category else ''}"


def _growth(lesion: Lesion, exam_date: date | None) -> tuple[str, bool]:
    if (growth := lesion.growth(exam_date)) is None:
        return "", False
    flag = " It has grown past the limit for category 3: consider biopsy." * growth.flagged
    return f"Diameter {growth.change:+.0%} in {growth.months:.0f} months.{flag}", growth.flagged
