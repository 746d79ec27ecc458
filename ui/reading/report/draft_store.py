"""Store a draft from the records lane. It holds nothing of Qt's, so it can outlive the study's page."""

from collections.abc import Callable

from cadx.app.reporting import drafts
from cadx.app.session import Session
from cadx.domain.report import Report, ReportState


class DraftStore:
    """Brings the stored draft in line with `wanted`, for which None means no draft."""

    def __init__(self, session: Session, state: ReportState) -> None:
        self._session = session
        # Only the records lane moves these two on, so queued saves build on each other.
        self.state, self.saved = state, state.draft
        self.wanted = state.draft

    def save(self, report: Report | None) -> ReportState:
        session, study = self._session, self.state.study
        if report is self.saved:
            return self.state
        if report is None:
            self.state = drafts.delete_draft(session, study, self.state.revision)
        else:
            if self.state.locked:
                # An addendum's draft is being brought back, or is taking the place of another reader's text.
                self.state = drafts.start_addendum(session, study, self.state.revision)
                self.saved = self.state.draft
            self.state = drafts.save_draft(session, study, self.state.revision, report)
        self.saved = report
        return self.state

    def take_step(self, report: Report | None, step: Callable[[int], ReportState]) -> ReportState:
        """Save the report, then run a step such as signing or withdrawing, which gets the revision."""
        self.state = step(self.save(report).revision)
        self.wanted = self.saved = self.state.draft
        return self.state
