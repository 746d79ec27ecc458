"""Ask whose a blocked study is."""

from collections.abc import Callable
from functools import partial

from cadx.app.studies import corrections, patients, worklist
from cadx.domain.access import Right
from cadx.domain.filing import DOUBTS, HAVE_IT_DELETED, Correction, Filing, Kind
from cadx.domain.report import Status
from cadx.domain.study import Study
from cadx.ui.failures import Write
from cadx.ui.widgets.dialogs import Notice, Question
from cadx.ui.widgets.page import Page

_REISSUE = "A radiologist opens the study, and either withdraws the report, or starts an addendum and signs it."


def offer_to_settle(page: Page, study_id: int, removing: Callable[[Study], object]) -> None:
    """Show both patients, and the ways out. `removing` is told before the study's files are deleted."""
    session = page.session

    def load(_: object) -> tuple[Study, list[Correction], bool]:
        doubts = [one for one in corrections.list_corrections(session, study_id) if one.kind in DOUBTS]
        is_admin = session.user.may(Right.ADMINISTER)
        return worklist.get_study(session, study_id), [one for one in doubts if not one.settled_at], is_admin

    def settle(study: Study, work: Callable[[], object], success: str) -> None:
        write = Write("The study was not settled", study, ("settle", study.id), repeatable=False, success=success)
        page.jobs.run(page, lambda _: work(), lambda _: page.study_arrived.emit(study.id), write=write)

    def ask_to_remove(study: Study) -> None:
        def remove(_: str) -> None:
            removing(study)
            settle(study, partial(patients.remove_study, session, study.id), "the study was removed.")

        text = f"{study.patient.display_name}: the images and draft of {study.date or 'no date'} will be deleted here."
        Question(page, "Remove this study?", text, "Remove", remove)

    def show(loaded: tuple[Study, list[Correction], bool]) -> None:
        study, doubts, is_admin = loaded
        if not doubts:
            Notice(
                page, "This study is settled", f"{study.blocked} {_REISSUE}" if study.blocked else "It is not blocked."
            )
            return
        doubt, choices = doubts[0], dict[str, Callable[[], object]]()
        if is_admin:
            choices["Remove…"] = partial(ask_to_remove, study)
        keep = partial(corrections.keep_as_filed, session, study.id, doubt)
        choices["Keep it here"] = partial(settle, study, keep, "the study stays with her.")
        if doubt.other:
            follow = partial(corrections.follow_archive, session, study.id, doubt)
            choices["Follow the archive"] = partial(settle, study, follow, f"moved to {doubt.other}.")
        Notice(page, "Whose study is this?", _explained(study, doubt), choices)

    page.jobs.run(page, load, show)


def _explained(study: Study, doubt: Correction) -> str:
    here, there = Filing.of(study), doubt.other
    lines = [f"The exam of {study.date or 'no date'} is blocked. {doubt.text}", f"Here:\t{here}"]
    if there:
        signed = f" Its signed report then no longer holds. {_REISSUE} {HAVE_IT_DELETED}" * (
            study.status is Status.SIGNED
        )
        lines[-1] += f"\nArchive:\t{there}"
        lines += [
            f"Following the archive moves the study to {there.patient.display_name}, with its draft, follow-ups and "
            f"pathology. The draft loses its history and its links to earlier exams.{signed}",
            f"Keeping it leaves it with {study.patient.display_name}. Its report waits until the archive agrees.",
        ]
    if doubt.kind is Kind.SUCCEEDED:
        lines += ["Retrieve the archive's new study and read that one. An admin then removes this one."]
    if doubt.kind is Kind.VANISHED:
        lines += [
            "Ask the PACS administrator why. Keeping it sends its report there under this patient, without images."
        ]
    return "\n\n".join(lines)
