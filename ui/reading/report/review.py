"""Signing in two steps: first the final text, then the signature on that very text and those very warnings."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from cadx.app.reporting import drafts
from cadx.domain.checks import Seen, WarningsError
from cadx.domain.errors import CadxError
from cadx.domain.report import Examined, Report, ReportState
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.report.sheet import Checks, Sheet
from cadx.ui.reading.shortcuts import hint
from cadx.ui.widgets.page import Page

_NOT_SIGNED = "The report was not signed"


class _NoSignerError(CadxError):
    """There are no accounts, and nobody has given a name to sign with."""


class Review(QObject):
    signed = Signal()
    complained = Signal(str)

    def __init__(self, bar: QWidget, seen: Callable[[], Seen | None]) -> None:
        super().__init__(bar)
        self._bar, self._seen = bar, seen
        self._draft: Draft | None = None
        self._in_view: Report | None = None
        self._looks = 0
        self.sheet = Sheet(bar)
        self.sheet.sign_asked.connect(self.step)
        self.sheet.examined_chosen.connect(self._examined)

    def follow(self, draft: Draft) -> None:
        """Take the text out of view as soon as it is no longer the draft's."""
        if draft is not self._draft:
            self._draft = draft
            self.sheet.forget()
            draft.review_asked.connect(self.look)
            draft.answered.connect(self._check)
        elif draft.state.locked:
            self.sheet.forget()
        elif draft.report != self._in_view:
            self.sheet.hide()

    def step(self) -> None:
        """Show the final text, or sign it if it is in view."""
        # An input method may be holding the last word.
        QGuiApplication.inputMethod().commit()
        draft = self._draft
        if draft is None or not draft.editable:
            return
        if not (self.sheet.isVisible() and draft.report == self._in_view):
            self.look()
        elif not self.sheet.insist():
            self._sign(draft)

    def look(self) -> None:
        if (draft := self._draft) is None:
            return
        if draft.report.overall is None:
            self._ask_for_category(draft)
            return
        self._in_view = draft.report
        self.sheet.lay_over(self._page(), draft)
        self._check()

    def _check(self) -> None:
        draft = self._draft
        if draft is None or draft.busy or not self.sheet.isVisible():
            return
        report, seen, session = draft.report, self._seen(), draft.session
        looks = self._looks = self._looks + 1

        def check(_: object) -> Checks:
            return Checks(
                *drafts.checks_of(session, draft.study.id, report, seen),
                session.lacks_signer,
                len(seen.listed - seen.viewed) if seen else 0,
            )

        def ended(checks: Checks | Exception) -> None:
            if looks != self._looks or not self.sheet.isVisible():
                return
            if isinstance(checks, Exception):
                self.sheet.hide()
                draft.fail(checks, _NOT_SIGNED)
                return
            self.sheet.show_checks(checks)

        draft.jobs.run(draft, check, ended, ended)

    def _sign(self, draft: Draft) -> None:
        """Sign past the warnings in view and no others. If the checks have yet to come, that is none."""
        accepted = self.sheet.checks.warnings if self.sheet.checks else []
        session, seen, study = draft.session, self._seen(), draft.study
        signer, reason, override = (line.text() for line in (self.sheet.signer, self.sheet.reason, self.sheet.override))

        def sign(revision: int) -> ReportState:
            if session.lacks_signer:
                if not signer.strip():
                    raise _NoSignerError("It needs the signer's name.")
                session.change_settings(signer=signer.strip())
            return drafts.sign(
                session, study.id, revision, reason=reason, override=override, seen=seen, accepted=accepted
            )

        def failed(error: Exception) -> None:
            if isinstance(error, WarningsError | _NoSignerError) and self.sheet.isVisible():
                self.look()
                self.sheet.fault.setText("Not signed: answer this first.")
            else:
                self.sheet.hide()
                draft.fail(error, _NOT_SIGNED)

        success = f"{'addendum' if draft.state.versions else 'report'} signed, BI-RADS {draft.report.overall}."
        draft.take_step(sign, _NOT_SIGNED, success, self.signed.emit, failed)

    def _examined(self, examined: Examined) -> None:
        if draft := self._draft:
            draft.edit(draft.report.but(examined=examined))
            self.look()

    def _ask_for_category(self, draft: Draft) -> None:
        lacking = [number for number, lesion in enumerate(draft.report.lesions, 1) if lesion.category is None]
        if lacking:
            draft.select(lacking[0] - 1)
            self.complained.emit(f"Choose a category for lesion {lacking[0]} before signing: {hint('category')}.")
        else:
            self.complained.emit(f"Choose a category before signing: {hint('normal')} for a normal study.")

    def _page(self) -> QWidget:
        page = self._bar
        while not isinstance(page, Page) and (around := page.parentWidget()):
            page = around
        return page
