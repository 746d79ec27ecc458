"""Show a report's other versions: its history, and another reader's text that conflicts with this one."""

from functools import partial

from PySide6.QtWidgets import QWidget

from cadx.app.reporting import documents, drafts
from cadx.domain.report import ReportState
from cadx.ui.reading.report.draft import Draft
from cadx.ui.widgets.dialogs import Notice


def show_history(parent: QWidget, draft: Draft) -> None:
    versions = draft.state.versions[::-1]

    def read(_: object) -> str:
        texts = (
            f"═══ Version {version.number} ═══\n\n{documents.read(draft.session, draft.study.id, version.number)}"
            + f"\nSigned despite: {' '.join(version.warnings)}\nReason: {version.override}\n" * bool(version.warnings)
            for version in versions
        )
        return "\n\n".join(texts)

    draft.jobs.run(draft, read, lambda text: Notice(parent, "History of this report", text))


def show_conflict(parent: QWidget, draft: Draft) -> None:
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
        Notice(parent, "Two versions of this report", text, choices)

    draft.jobs.run(draft, lambda _: drafts.report_state(draft.session, draft.study.id), offer)
