"""Edit the texts of the site's letters."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPlainTextEdit

from cadx.app.clinic import letters
from cadx.domain.clinic.letters import DEFAULTS, Template
from cadx.domain.errors import describe
from cadx.ui.widgets.blocks import Choice, button, column, keyless, label, row
from cadx.ui.widgets.page import Page


class TemplatesDialog(QDialog):
    """Keeps the edits of every template until they are saved together. It opens itself."""

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self.setWindowTitle("Letter templates")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 560)
        self._page = page
        self._stored: dict[Template, str] = {}
        self._texts: dict[Template, str] = {}
        self.which = Choice((template.replace("-", " ").capitalize(), template) for template in Template)
        self.which.setMinimumContentsLength(14)
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.placeholders, self.fault = label(style="muted", wrap=True), label(style="danger", wrap=True)
        self.save = keyless(button("Save", self._save, "primary"))
        reset = keyless(button("Use the usual text", lambda: self.text.setPlainText(DEFAULTS[self._template])))
        self.which.activated.connect(self._show)
        self.text.textChanged.connect(lambda: self._texts.update({self._template: self.text.toPlainText()}))
        buttons = row(reset, None, keyless(button("Cancel", self.reject)), self.save)
        top = row(label("Letter templates", "heading"), None, self.which)
        self.setLayout(column(top, self.text, self.placeholders, self.fault, buttons, margin=16, spacing=10))
        page.jobs.run(self, lambda _: letters.templates(page.session), self._loaded)

    @property
    def _template(self) -> Template:
        return Template(str(self.which.value))

    def _loaded(self, texts: dict[Template, str]) -> None:
        self._stored, self._texts = texts, dict(texts)
        self._show()
        self.open()

    def _show(self) -> None:
        self.text.setPlainText(self._texts[self._template])
        self.placeholders.setText("Placeholders: " + "  ".join(f"{{{name}}}" for name in self._template.placeholders))

    def _save(self) -> None:
        session = self._page.session
        changed = {name: text for name, text in self._texts.items() if text != self._stored[name]}
        self._page.jobs.run(
            self,
            lambda _: letters.save_templates(session, changed),
            lambda _: self.accept(),
            lambda error: self.fault.setText(describe(error)),
        )
