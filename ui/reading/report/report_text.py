"""A report's prose, to read."""

from html import escape

from PySide6.QtWidgets import QTextEdit

from cadx.domain.report import Report, Sections
from cadx.ui import theme
from cadx.ui.widgets.blocks import keyless


class ReportText(QTextEdit):
    """Shows each section under its heading or, where it is `wide`, beside it and in larger type."""

    def __init__(self, *, wide: bool = False) -> None:
        super().__init__(readOnly=True)
        keyless(self)
        self._wide, self._html = wide, ""
        if wide:
            self.setStyleSheet("QTextEdit { font-size: 15px; }")

    def show_sections(self, sections: Sections, report: Report) -> None:
        rows, width = [], 'width="125"' * self._wide
        for heading, text in sections:
            mark = f' <span style="color: {theme.WARNING}">edited</span>' * (heading in report.rewordings)
            title = f'<td {width} style="color: {theme.MUTED}; padding-top: 4px">{escape(heading)}{mark}</td>'
            weight = 600 if heading in ("Impression", "Withdrawn") else 400
            style = f"margin: 0 0 2px 0; white-space: pre-wrap; font-weight: {weight}"
            lines = "".join(f'<p style="{style}">{escape(line)}</p>' for line in text.splitlines())
            body = f'<td style="padding-top: {4 * self._wide}px">{lines}</td>'
            rows.append(f"<tr>{title}{body}</tr>" if self._wide else f"<tr>{title}</tr><tr>{body}</tr>")
        if (html := f'<table width="100%" cellspacing="0">{"".join(rows)}</table>') != self._html:
            self._html = html
            self.setHtml(html)
