"""The AI's opinion on the selected lesion."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from cadx.app.studies import suggestions
from cadx.domain.errors import describe
from cadx.domain.lesion import Lesion
from cadx.domain.suggestion import MALIGNANCY_MEANING, Analysis, MemberOpinion, Opinion, Verdict
from cadx.imaging.picture import Array
from cadx.ui import theme
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import Annotation, StudyAnnotations
from cadx.ui.reading.viewer import overlays
from cadx.ui.reading.viewer.pane import Pane
from cadx.ui.widgets.blocks import button, column, label, panel, restyle, row, to_qimage
from cadx.ui.widgets.dialogs import Notice

_NAMES = {"vgg16": "VGG-16", "resnet50": "ResNet-50", "densenet121": "DenseNet-121"}
_TILE = 58


def percent(share: float) -> str:
    """Write a share as a percentage. It is never 0% or 100%: no network is that sure."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def _shares(probabilities: dict[str, float]) -> str:
    return "   ".join(f"{name}: {percent(share)}" for name, share in probabilities.items())


class MemberTile(QWidget):
    """One network's heat map over the lesion, with its call."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.member: MemberOpinion | None = None
        self._crop, self._place = QImage(), QRectF()
        self.setFixedHeight(_TILE)

    def show_member(self, member: MemberOpinion, opinion: Opinion, pixels: Array) -> None:
        window = opinion.heat_window
        inside = window.clipped(pixels.shape[1], pixels.shape[0])
        self.member, self._crop = member, to_qimage(pixels[inside.slices])
        self._place = QRectF(*(side * _TILE / window.w for side in inside.moved(-window.x, -window.y)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.member is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            square = QRectF(0, 0, _TILE, _TILE)
            painter.fillRect(square, Qt.GlobalColor.black)
            painter.drawImage(self._place, self._crop)
            painter.drawImage(square, overlays.heat_image(self.member.heat))
            lines = (
                (self._name.split("-")[0], theme.MUTED),
                (self.member.category, theme.category_colour(self.member.category)),
                (percent(self.member.malignancy), theme.TEXT),
            )
            for line, (text, colour) in enumerate(lines):
                painter.setPen(QColor(colour))
                painter.drawText(_TILE + 5, 14 + 18 * line, text)


class AiPanel(QFrame):
    accepted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("ai")
        self.setStyleSheet(f"#ai {{ background: {theme.PANEL}; border-radius: 4px; }}")
        self.opinion: Opinion | None = None
        self._pane: Pane | None = None
        self._views: tuple[Opinion, ...] = ()
        self.headline, self.note = label(style="title"), label(style="muted", wrap=True)
        self.terms, self.together = label(wrap=True), label(wrap=True)
        self.tiles = {name: MemberTile(title) for name, title in _NAMES.items()}
        self.accept, self.details = button("Accept  A", self.accepted.emit), button("Details", self._show_details)
        self.dismiss = button("Not a lesion", self._dismiss)
        self._terms_row = row(self.terms, self.dismiss, spacing=4)
        self._terms_row.setStretch(0, 1)
        self._evidence = panel(column(row(*self.tiles.values(), spacing=2), self._terms_row, spacing=4))
        top = row(self.headline, None, self.details, self.accept, spacing=4)
        self.setLayout(column(top, self.note, self._evidence, self.together, None, margin=7, spacing=3))
        # A steady height keeps the report's fields from moving under the pointer.
        self.setMinimumHeight(166)

    def show_pane(self, pane: Pane, lesion: Lesion | None) -> None:
        """Show the AI's opinion on the pane's selection, which belongs to `lesion` in the report."""
        self._pane = pane
        finding = pane.lesion_annotation
        opinion = self.opinion = finding.opinion if finding else None
        pixels = pane.player.pixels if pane.player else None
        self._evidence.setVisible(opinion is not None and pixels is not None)
        self.accept.setVisible(opinion is not None)
        may_report = pane.annotations is not None and pane.annotations.opened.may_report
        self.dismiss.setVisible(may_report and lesion is None and finding is not None and finding.mark is None)
        self.details.setVisible(
            pixels is not None and not pane.is_prior and not (pane.annotations and pane.annotations.hidden)
        )
        self._show_together(pane, lesion)
        if opinion is None or pixels is None:
            self._say("AI", theme.MUTED, self._why_none(pane, finding), "muted")
            return
        remarks = [_shares(opinion.probabilities)]
        remarks += ["Faint: it may be normal tissue."] * opinion.is_faint
        remarks += ["Raised to 4/5 by the safety threshold."] * opinion.raised
        remarks += ["The networks disagree."] * opinion.disagreement
        headline = f"AI: {opinion.category} · {percent(opinion.malignancy)} malignant"
        self._say(
            headline,
            theme.category_colour(opinion.category),
            "   ".join(remarks),
            "warning" if remarks[1:] else "muted",
        )
        self.headline.setToolTip(MALIGNANCY_MEANING)
        for name, tile in self.tiles.items():
            tile.show_member(opinion.members[name], opinion, pixels)
        size = opinion.size_mm or opinion.size_px
        words = [f"{size[0]:g} × {size[1]:g} {'mm' if opinion.size_mm else 'px'}"] if size else []
        words += [f"posterior {value}" if name == "posterior" else value for name, value in opinion.descriptors.items()]
        self.terms.setText(", ".join(words))

    def _dismiss(self) -> None:
        if self._pane and self._pane.annotations and (finding := self._pane.lesion_annotation) and finding.opinion:
            self._pane.annotations.dismiss(finding.image, finding.opinion)

    def _say(self, headline: str, colour: str, note: str, style: str) -> None:
        if headline != self.headline.text():
            self.headline.setText(headline)
            self.headline.setStyleSheet(f"color: {colour}; font-size: 15px")
        self.note.setText(note)
        restyle(self.note, style)

    def _why_none(self, pane: Pane, finding: Annotation | None) -> str:
        annotations, player = pane.annotations, pane.player
        if annotations is None or player is None:
            return ""
        if pane.is_prior:
            return "This image is from another study. Open that study to see its suggestions."
        if annotations.hidden:
            return str(suggestions.HiddenError())
        answer = (
            annotations.opinions.get((finding.image, finding.mark))
            if finding and finding.mark
            else annotations.analyses.get(player.image.id)
        )
        if not isinstance(answer, Analysis):
            return str(answer or "Reading the image…")
        if answer.panels and answer.malignancy is not None:
            return f"As a photographed panel: {percent(answer.malignancy)} malignant. {answer.note}"
        if answer.status == "ok" and not answer.sweep:
            return "What the AI found here is marked as not a lesion. To take that back, click it and press Del."
        if answer.status == "ok":
            return "Go to a key frame below the clip, or draw a box on this frame."
        return f"{answer.reason} Draw a box for an opinion on any area."

    def _show_together(self, pane: Pane, lesion: Lesion | None) -> None:
        annotations, player = pane.annotations, pane.player
        analysis = annotations.analyses.get(player.image.id) if annotations and player else None
        views = tuple(self._views_of(annotations, lesion)) if annotations and lesion else ()
        if isinstance(analysis, Analysis) and analysis.sweep and analysis.malignancy is not None:
            views, text = (), f"Whole clip: {percent(analysis.malignancy)} malignant. {analysis.note or ''}"
        elif len(views) > 1:
            text = self.together.text() if views == self._views else ""
        elif isinstance(analysis, Analysis) and analysis.note and self.opinion:
            text = analysis.note
        else:
            text = "Figures hold where 1 lesion in 3 is a cancer; see Details." if self.opinion else ""
        restyle(self.together, "" if len(views) > 1 else "muted")
        self.together.setText(text)

        def show(verdict: Verdict) -> None:
            if views == self._views:
                self.together.setText(
                    f"Its {len(views)} views together: {verdict.category}, {percent(verdict.malignancy)} malignant."
                )

        if annotations and len(views) > 1 and views != self._views:
            annotations.jobs.run(
                annotations, lambda _: suggestions.combine_views(annotations.session, views), show, lane=Lane.MODEL
            )
        self._views = views

    @staticmethod
    def _views_of(annotations: StudyAnnotations, lesion: Lesion) -> list[Opinion]:
        return [
            finding.opinion
            for key_image in lesion.key_images
            for finding in annotations.findings(key_image.image, key_image.frame)
            if finding.opinion and (seen := finding.key_image) and key_image.is_same_view(seen)
        ]

    def _show_details(self) -> None:
        pane, opinion = self._pane, self.opinion
        if not (pane and pane.annotations and pane.player):
            return
        annotations, image, frame = pane.annotations, pane.player.image.id, pane.player.frame
        lines = [MALIGNANCY_MEANING, ""]
        if opinion and opinion.presence is not None:
            lines += [f"The chance that this is a lesion at all: {percent(opinion.presence)}", ""]
        for name, member in opinion.members.items() if opinion else ():
            call = f"{member.category} ({_shares(member.probabilities)})"
            lines.append(f"{_NAMES[name]}: {call}, {percent(member.malignancy)} malignant")
        notice = Notice(self, "The AI's opinion in detail", "\n".join(lines))
        start = "\nClassical second opinion (PHOG, whole scan; much weaker, and not part of the suggestion): "
        annotations.jobs.run(
            notice,
            lambda _: suggestions.classical_opinion(annotations.session, image, frame),
            lambda chance: notice.text.appendPlainText(f"{start}{percent(chance)} malignant"),
            lambda error: notice.text.appendPlainText(start + describe(error)),
            lane=Lane.MODEL,
        )
