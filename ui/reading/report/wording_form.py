"""The draft's prose, whose sections the reader may put in her own words."""

from functools import partial
from typing import get_args

from PySide6.QtWidgets import QWidget

from cadx.app.reporting import drafts
from cadx.domain.report import Report, Rewordable
from cadx.reports import prose
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.fields import Words
from cadx.ui.reading.report.form import Form
from cadx.ui.widgets.blocks import button, column, keyless, label, restyle, row


class Section(QWidget):
    def __init__(self, heading: str, form: "WordingForm") -> None:
        super().__init__()
        self.mark, self.fixed, self.fields_say = label(), label(wrap=True), label(style="muted", wrap=True)
        self.words = Words("Left empty, it follows the fields", partial(form.reword, heading))
        self.keep = keyless(button("Keep mine", partial(form.keep, heading), "tight"))
        self.put_back = keyless(button("Put back", partial(form.put_back, heading), "tight"))
        top = row(label(heading, "muted"), self.mark, None, self.keep, self.put_back, spacing=4)
        self.setLayout(column(top, self.fixed, self.words, self.fields_say, spacing=2))

    def show_text(self, text: str, own: str | None, *, edited: bool, fields_say: str | None) -> None:
        """Show a section, of which `own` is the part that can be edited, and which may be out of step."""
        fixed = text.removesuffix((own or "").strip()).strip()
        self.fixed.setText(fixed)
        self.fixed.setVisible(bool(fixed))
        # What is being typed may for a moment be nothing, or the fields' own words and a space.
        typed = self.words.toPlainText().strip()
        if not (self.words.hasFocus() and typed in ("", (own or "").strip())):
            self.words.fill(own or "")
        self.words.setVisible(own is not None)
        is_stale = fields_say is not None
        self.mark.setText("edited, and out of step" if is_stale else "edited" * edited)
        restyle(self.mark, "danger" if is_stale else "warning")
        self.fields_say.setText(f"The fields now say: {fields_say or 'nothing.'}")
        self.fields_say.setVisible(is_stale)
        self.keep.setVisible(is_stale)
        self.put_back.setVisible(edited)


class WordingForm(Form):
    def __init__(self) -> None:
        super().__init__()
        self.sections: dict[str, Section] = {}
        self._layout = column(None, spacing=6)
        self.setLayout(self._layout)

    def show_draft(self, draft: Draft) -> None:
        self.draft, report, day = draft, draft.report, draft.study.date
        self.setEnabled(draft.editable)
        texts = dict(drafts.preview(report, draft.study, draft.state.latest))
        own, stale = prose.editable(report, day), prose.out_of_step(report, day)
        own |= {heading: rewording.text for heading, rewording in report.rewordings.items()}
        plain = prose.editable(report.but(rewordings={}), day) if stale else {}
        for place, (heading, text) in enumerate(texts.items()):
            if heading not in self.sections:
                self.sections[heading] = Section(heading, self)
            section = self.sections[heading]
            if self._layout.indexOf(section) != place:
                self._layout.removeWidget(section)
                self._layout.insertWidget(place, section)
            section.show_text(
                text,
                own.get(heading, "" if heading in get_args(Rewordable) else None),
                edited=heading in report.rewordings,
                fields_say=plain.get(heading, "") if heading in stale else None,
            )
        for heading, section in self.sections.items():
            section.setVisible(heading in texts)
        self.prose = [self.sections[heading].words for heading in texts]

    def reword(self, heading: str, text: str) -> None:
        def change(report: Report) -> Report:
            new = self._reworded(report, heading, text)
            # Only Keep mine says that the words still hold: a stray character must not.
            bases = {name: old.basis for name, old in report.rewordings.items()}
            return new.but(rewordings={n: one.but(basis=bases.get(n, one.basis)) for n, one in new.rewordings.items()})

        self.change(change, typed=heading)

    def keep(self, heading: str) -> None:
        self.change(lambda report: self._reworded(report, heading, self.sections[heading].words.toPlainText()))

    def put_back(self, heading: str) -> None:
        self.change(lambda report: self._reworded(report, heading, ""))

    def _reworded(self, report: Report, heading: str, text: str) -> Report:
        return prose.reworded(report, self.draft.study.date if self.draft else None, heading, text)
