"""The bar under the report: its state, and the steps that change that."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from cadx.app.reporting import documents, drafts
from cadx.app.session import Session
from cadx.domain.checks import WarningsError
from cadx.domain.dates import local_minute
from cadx.domain.errors import ConflictError, describe
from cadx.domain.report import ReportState, Status
from cadx.ui import theme
from cadx.ui.jobs import Jobs
from cadx.ui.reading.report.draft import Draft
from cadx.ui.widgets.blocks import button, column, label, panel, row
from cadx.ui.widgets.clipboard import copy_report
from cadx.ui.widgets.dialogs import Notice, Question


class SigningBar(QWidget):
    # A version was added; true if the reader is done with the study.
    signed = Signal(bool)
    said = Signal(str)
    complained = Signal(str)

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__()
        self._session, self._jobs = session, jobs
        self._draft: Draft | None = None
        self.overall, self.state = label(style="title"), label(style="muted", wrap=True)
        self.sign_button, self.addendum = (
            button("Sign  S", self.sign, "primary"),
            button("Addendum", self._start_addendum),
        )
        more, menu = QPushButton("More"), QMenu(self)
        more.setMenu(menu)
        self.acts = {
            "copy": menu.addAction("Copy the signed text", self.copy),
            "history": menu.addAction("History…", self._show_history),
            "withdraw": menu.addAction("Withdraw…", self._ask_to_withdraw),
            "delete": menu.addAction("Delete the draft…", self._ask_to_delete),
        }
        self.fault, self.resolve = label(style="danger", wrap=True), button("Resolve…", self._resolve)
        self._discard = button("Discard", lambda: self._draft.discard() if self._draft else None, "danger")
        trouble = row(self.fault, self._discard, self.resolve)
        trouble.setStretch(0, 1)
        self._trouble = panel(trouble)
        words = column(self.overall, self.state, spacing=0)
        bar = row(words, more, self.addendum, self.sign_button)
        bar.setStretch(0, 1)
        self.setLayout(column(self._trouble, bar))

    def show_draft(self, draft: Draft, *, may_report: bool) -> None:
        self._draft, state, overall = draft, draft.state, draft.report.overall
        withdrawn = state.locked and state.status is Status.WITHDRAWN
        headline = "Withdrawn" if withdrawn else f"BI-RADS {overall}" if overall else "No category"
        if headline != self.overall.text():
            self.overall.setText(headline)
            self.overall.setStyleSheet(f"color: {theme.category_colour(None if withdrawn else overall)}")
        if state.locked and state.latest:
            self.state.setText(
                f"{'By' if withdrawn else 'Signed by'} {state.latest.signer}, {local_minute(state.latest.signed_at)}"
            )
        else:
            kind = "Addendum" if state.versions else "Draft"
            self.state.setText(
                f"{kind} not saved yet" if draft.unsaved else f"{kind} saved" if state.draft else "Unread"
            )
        self.sign_button.setVisible(may_report and not state.locked)
        self.addendum.setVisible(may_report and state.locked)
        allowed = {
            "copy": state.locked,
            "history": bool(state.versions),
            "withdraw": may_report and state.locked and not withdrawn,
            "delete": may_report and state.draft is not None,
        }
        for name, enabled in allowed.items():
            self.acts[name].setEnabled(enabled)
        self._trouble.setVisible(draft.error is not None)
        self.fault.setText(f"Not saved. {describe(draft.error)}" if draft.error else "")
        self._discard.setVisible(draft.unsaved and not isinstance(draft.error, ConflictError))
        self.resolve.setText("Resolve…" if isinstance(draft.error, ConflictError) else "Try again")

    def sign(self) -> None:
        draft = self._draft
        if draft is None or not draft.editable:
            return
        if draft.report.overall is None:
            self.complained.emit("Choose a category before signing: N for a normal study, or 0 to 6 for each lesion.")
        elif draft.state.versions:
            text = "The signed report stays in the history, and this version replaces it."
            Question(
                self,
                "Sign the addendum",
                text,
                "Sign",
                lambda why: self._sign(draft, why),
                prompt="Reason for the addendum",
            )
        else:
            self._sign(draft, "")

    def copy(self) -> None:
        if self._draft and self._draft.state.locked:
            copy_report(self, self._session, self._jobs, self._draft.study.id, self.said.emit)
        else:
            self.complained.emit("Only a signed report can be copied.")

    def _sign(self, draft: Draft, reason: str, override: str = "") -> None:
        def done() -> None:
            self.said.emit(f"Signed BI-RADS {draft.report.overall}.")
            self.signed.emit(len(draft.state.versions) == 1)

        def failed(error: Exception) -> None:
            if isinstance(error, WarningsError):
                text = "\n".join(f"•  {warning}" for warning in error.warnings)
                again = partial(self._sign, draft, reason)
                Question(self, "Check before signing", text, "Sign anyway", again, prompt="Reason for signing as it is")
            else:
                draft.fail(error)

        draft.take_step(
            lambda revision: drafts.sign(self._session, draft.study.id, revision, reason=reason, override=override),
            done,
            failed,
        )

    def _start_addendum(self) -> None:
        if draft := self._draft:
            draft.take_step(lambda revision: drafts.start_addendum(self._session, draft.study.id, revision))

    def _ask_to_withdraw(self) -> None:
        if (draft := self._draft) is None:
            return

        def withdraw(reason: str) -> None:
            draft.take_step(
                lambda revision: drafts.withdraw(self._session, draft.study.id, revision, reason),
                lambda: self.signed.emit(False),
            )

        text = "It stays in the history, leaves the statistics, and each archive that it went to is told."
        Question(self, "Withdraw this report?", text, "Withdraw", withdraw, prompt="Reason")

    def _ask_to_delete(self) -> None:
        if (draft := self._draft) is None:
            return

        def delete(_: str) -> None:
            draft.take_step(lambda revision: drafts.delete_draft(self._session, draft.study.id, revision))

        Question(self, "Delete this draft?", "Signed versions, and the marks on the images, stay.", "Delete", delete)

    def _show_history(self) -> None:
        if (draft := self._draft) is None:
            return
        versions = draft.state.versions[::-1]

        def read(_: object) -> str:
            texts = (
                f"═══ Version {version.number} ═══\n\n{documents.read(self._session, draft.study.id, version.number)}"
                + (
                    f"\nSigned despite: {' '.join(version.warnings)}\nReason: {version.override}\n"
                    if version.warnings
                    else ""
                )
                for version in versions
            )
            return "\n\n".join(texts)

        self._jobs.run(draft, read, lambda text: Notice(self, "History of this report", text))

    def _resolve(self) -> None:
        if (draft := self._draft) is None:
            return
        if not isinstance(draft.error, ConflictError):
            draft.save()
            return

        def offer(theirs: ReportState) -> None:
            report = theirs.draft or (theirs.latest and theirs.latest.report)
            versions = {f"{theirs.author}'s{', signed' * theirs.locked}": report, "Yours, not saved": draft.report}
            text = "\n\n".join(
                f"═══ {title} ═══\n"
                + ("\n".join(f"{h}: {w}" for h, w in drafts.preview(r, draft.study)) if r else "(deleted)")
                for title, r in versions.items()
            )
            mine = "Make mine an addendum" if theirs.locked else "Keep mine"
            settle = partial(draft.settle_conflict, theirs)
            choices = {"Keep theirs": partial(settle, keep_mine=False), mine: partial(settle, keep_mine=True)}
            Notice(self, "Two versions of this report", text, choices)

        self._jobs.run(draft, lambda _: drafts.report_state(self._session, draft.study.id), offer)
