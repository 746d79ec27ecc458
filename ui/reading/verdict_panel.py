"""The AI's one verdict on the finding on screen: graded words, one figure, and what qualifies them."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QSizePolicy

from cadx.domain.exam import Finding, Origin, View
from cadx.domain.markup import Source
from cadx.domain.suggestion import MALIGNANCY_MEANING, NO_LESION, Analysis, Opinion
from cadx.ui import theme
from cadx.ui.reading.details import Details
from cadx.ui.reading.findings_list import counted, size_words
from cadx.ui.reading.grades import grade_colour, grade_words, percent
from cadx.ui.reading.links import growth_of
from cadx.ui.reading.navigator import Navigator
from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.blocks import button, column, keyless, label, row

_FAINT = "Faint: it may be normal tissue."
_HOLDS = "The figure holds where one lesion in three is a cancer."
_ASK = "Draw a box for an opinion on any area."


class VerdictPanel(QFrame):
    # The name of one of the reading page's acts.
    asked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("verdict")
        self.setStyleSheet(f"#verdict {{ background: {theme.PANEL}; border-radius: 4px; }}")
        # On the view in front, which is one of those that the verdict rests on.
        self.opinion: Opinion | None = None
        self._navigator: Navigator | None = None
        self.headline, self.figure = label(style="title"), label()
        self.figure.setToolTip(MALIGNANCY_MEANING)
        self.figure.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.caveats, self.note = label(style="warning", wrap=True), label(style="muted", wrap=True)
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.accept, self.dismiss, self.restore = (
            keyless(button(title, partial(self.asked.emit, act)))
            for title, act in (
                (f"Accept  {hint('accept')}", "accept"),
                (f"Not a lesion  {hint('dismiss')}", "dismiss"),
                ("Restore", "restore"),
            )
        )
        self.details = keyless(button("Details", self._show_details))
        top = row(self.headline, self.figure, spacing=10)
        top.setStretch(1, 1)
        acts = row(self.accept, self.dismiss, self.restore, None, self.details, spacing=4)
        layout = column(top, self.caveats, self.note, acts, margin=7, spacing=3)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        # A steady height keeps the report's fields from moving under the pointer.
        self.setMinimumHeight(130)

    def refresh(self, navigator: Navigator) -> None:
        self._navigator, view, annotations = navigator, navigator.view, navigator.annotations
        self.opinion = navigator.opinion_at(view) if view else None
        finding = navigator.current
        if finding is None and view and view.box and not annotations.answer.finding_at(view):
            finding = navigator.lone(View(key_image=view, origin=Origin.READER))
        may_act = finding is not None and annotations.opened.may_report and not navigator.draft.state.locked
        is_free = may_act and finding is not None and navigator.lesion_of(finding) is None
        self.accept.setVisible(is_free)
        self.dismiss.setVisible(is_free and finding is not None and not finding.dismissed)
        self.restore.setVisible(is_free and finding is not None and finding.dismissed)
        self.details.setVisible(self.opinion is not None)
        if finding:
            self._show_finding(navigator, finding)
        else:
            self._show_image(navigator)

    def _show_finding(self, navigator: Navigator, finding: Finding) -> None:
        verdict, analysis = finding.verdict, _analysis(navigator)
        caveats = [*finding.caveats, *[_FAINT] * navigator.is_faint(finding)]
        caveats += filter(None, [growth_of(navigator, finding)])
        if verdict and self.opinion and self.opinion.caveat:
            caveats.append(self.opinion.caveat)
        if verdict and isinstance(analysis, Analysis) and analysis.note:
            caveats.append(analysis.note)
        source = f" ({finding.size_source})" if finding.size_source not in (None, Source.READERS_SCALE) else ""
        facts = [navigator.name_of(finding), size_words(finding) and size_words(finding) + source]
        facts.append(counted(len(finding.views), "view"))
        terms = [f"posterior {value}" if name == "posterior" else value for name, value in finding.descriptors.items()]
        note = " · ".join(filter(None, facts)) + "\n"
        if verdict:
            figure = f"AI: {percent(verdict.malignancy)} malignant"
            note += "\n".join(filter(None, [", ".join(terms).capitalize(), _HOLDS]))
            self._say(grade_words(verdict), grade_colour(verdict), note, figure, caveats)
        else:
            self._say("No verdict", theme.MUTED, note + _why_none(navigator), caveats=caveats)

    def _show_image(self, navigator: Navigator) -> None:
        annotations, analysis = navigator.annotations, _analysis(navigator)
        image = navigator.view.image if navigator.view else None
        if navigator.viewer.active.is_prior:
            self._say("Another study", theme.MUTED, "The AI speaks only on the study that you are reading.")
        elif image is None:
            self._say("No image", theme.MUTED, "")
        elif any(image in finding.images for finding in annotations.answer.findings):
            self._say("No finding is selected", theme.MUTED, "This image shows one. Click its outline or its row.")
        elif annotations.answer.withheld:
            self._say("AI not shown", theme.MUTED, annotations.answer.withheld)
        elif not isinstance(analysis, Analysis):
            self._say("No opinion" if analysis else "Reading this image…", theme.MUTED, analysis or "")
        elif analysis.panels and analysis.malignancy is not None:
            figure = f"AI: {percent(analysis.malignancy)} malignant"
            self._say("Photographed", theme.TEXT, "", figure, [analysis.note or ""])
        elif any(view.image == image for view in annotations.answer.faint):
            self._say(
                "No finding on this image", theme.MUTED, f"It has a faint mark: click it, or press {hint('faint')}."
            )
        elif analysis.status == "ok":
            self._say(
                "No finding is selected", theme.MUTED, "The AI outlined something in this image. Click it to choose it."
            )
        elif analysis.status == "no_lesion":
            self._say("No finding on this image", theme.MUTED, f"{NO_LESION} {_ASK}")
        else:
            self._say("No opinion on this image", theme.MUTED, f"{analysis.reason} {_ASK}")

    def _say(self, headline: str, colour: str, note: str, figure: str = "", caveats: list[str] | None = None) -> None:
        if headline != self.headline.text():
            self.headline.setText(headline)
            self.headline.setStyleSheet(f"color: {colour}")
        self.figure.setText(figure)
        self.caveats.setText(" ".join(dict.fromkeys(caveats or ())))
        self.caveats.setVisible(bool(caveats))
        self.note.setText(note.strip())

    def _show_details(self) -> None:
        navigator = self._navigator
        if navigator and self.opinion and (player := navigator.viewer.active.player) and player.pixels is not None:
            Details(self, navigator.annotations, player.image.id, self.opinion, player.pixels)


def _analysis(navigator: Navigator) -> Analysis | str | None:
    view = None if navigator.annotations.answer.withheld else navigator.view
    return navigator.annotations.analyses.get(view.image) if view else None


def _why_none(navigator: Navigator) -> str:
    annotations, selected = navigator.annotations, navigator.viewer.active.lesion_annotation
    asked = annotations.opinions.get((selected.image, selected.mark)) if selected and selected.mark else None
    if isinstance(asked, str):
        return asked
    if selected and selected.mark and not annotations.hidden:
        return "The AI is reading your mark…"
    return annotations.answer.withheld or "The AI is still reading." * annotations.feed.is_reading
