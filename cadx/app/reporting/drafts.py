"""Draft, sign, amend and withdraw a report."""

from collections.abc import Collection, Mapping
from typing import Any

from cadx.app.reporting import fixed
from cadx.app.reporting.fields import with_fields
from cadx.app.reporting.header import clinical_history
from cadx.app.reporting.review import earlier_lesions, other_reports, review
from cadx.app.session import Session
from cadx.app.studies import exam, markups
from cadx.domain.access import Right
from cadx.domain.categories import Category
from cadx.domain.checks import Seen, WarningsError
from cadx.domain.coverage import with_coverage
from cadx.domain.dates import now
from cadx.domain.errors import BadInputError, ConflictError
from cadx.domain.exam import ExamAnswer
from cadx.domain.lesion import new_uuid
from cadx.domain.order import read_order
from cadx.domain.report import Report, ReportState, Sections, Status, Version
from cadx.domain.study import DEMO_ISSUER, Study
from cadx.reports.prose import sections
from cadx.storage.records import deliveries, images, reports, studies


def report_state(session: Session, study: int) -> ReportState:
    session.require(Right.VIEW)
    return reports.state(session.store, studies.get(session.store, study).id)


def blank_report(session: Session, study_id: int) -> Report:
    """Give what the study itself says: its indication, its history, and what was examined. Never a finding."""
    session.require(Right.VIEW)
    study, settings = studies.get(session.store, study_id), session.settings
    order = read_order(study.description)
    pictures = [image for image in images.of_study(session.store, study_id) if image.frames]
    blank = Report(
        edition=settings.edition,
        indication=order.indication or settings.indication,
        history=clinical_history(session.store, pictures),
        targeted=order.targeted,
        inferred=("examined", "axillae"),
        demonstration=study.patient.issuer == DEMO_ISSUER,
    )
    return _with_labels(session, study, blank)


def draft_with(session: Session, study_id: int, fields: Mapping[str, Any]) -> Report:
    """Give the draft, or a new one, with the fields of a script's JSON object set. Nothing is saved."""
    session.require(Right.REPORT)
    study, state = studies.get(session.store, study_id), report_state(session, study_id)
    current = state.draft or blank_report(session, study_id)
    earlier = earlier_lesions(study, other_reports(session.store, study))
    return with_fields(_with_labels(session, study, current), fields, study.date, earlier)


def _with_labels(session: Session, study: Study, report: Report) -> Report:
    """Uses the labels that have been read, and so needs neither the pixels nor the models."""
    held = [image for image in images.of_study(session.store, study.id) if markups.has_markup(image)]
    labelled, _ = markups.parsed(held, markups.stored(session.store, study.id))
    return with_coverage(report, ExamAnswer(images=tuple(labelled)), study.description)


def preview(report: Report, study: Study, signed: Version | None = None) -> Sections:
    """Write the prose as it would be signed. With the latest `signed` version, it lists what an addendum changes."""
    return sections(report, study.date, signed.report if signed else None)


def checks_of(session: Session, study_id: int, report: Report, seen: Seen | None = None) -> tuple[list[str], list[str]]:
    """List the warnings, which signing this report needs a reason for, and the notices, which need no answer."""
    session.require(Right.VIEW)
    answer = exam.exam_answer(session, study_id)
    with session.store.database.read():
        found = review(session.store, studies.get(session.store, study_id), report, answer, seen)
    return [*found.continued.refusals, *found.warnings], found.notices


def save_draft(session: Session, study_id: int, revision: int, draft: Report) -> ReportState:
    """`revision` is that of the state which the edit started from. If someone has saved since, this is a conflict."""
    user, store = session.require(Right.REPORT), session.store
    with store.transaction():
        study, before = studies.get(store, study_id), reports.state(store, study_id)
        if before.locked and before.revision == revision:
            raise ConflictError(f"This report is {before.status}. Start an addendum to change it.")
        own = {image.id: image.frames for image in images.of_study(store, study_id)}
        if any(key.frame >= own.get(key.image, 0) for lesion in draft.lesions for key in lesion.key_images):
            raise BadInputError("A key image is not one of this study's images.")
        if study.patient.issuer == DEMO_ISSUER:
            draft = draft.but(demonstration=True)
        saved = reports.put_draft(store, study_id, revision, draft, user.name, user.account)
        if draft.overall and session.settings.read_first and not (study.first_category or before.versions):
            studies.change(store, study_id, first_category=draft.overall)
        # One entry a change of hands, not one a keystroke.
        if before.draft is None or (before.author, before.login) != (user.name, user.account):
            session.log("drafted", study_id)
    return saved


def start_addendum(session: Session, study: int, revision: int) -> ReportState:
    """Opens a draft on the signed text, which stands until the addendum is signed."""
    user = session.require(Right.REPORT)
    with session.store.transaction():
        state = report_state(session, study)
        if state.latest is None:
            raise ConflictError("This report is not signed, so its draft can be changed directly.")
        session.log("started an addendum", study)
        # What was signed is the signer's word, and labels no longer change it.
        draft = state.draft or state.latest.report.but(inferred=())
        return reports.put_draft(session.store, study, revision, draft, user.name, user.account)


def delete_draft(session: Session, study: int, revision: int) -> ReportState:
    user = session.require(Right.REPORT)
    with session.store.transaction():
        _draft_of(report_state(session, study), revision)
        session.log("deleted a draft", study)
        return reports.put_draft(session.store, study, revision, None, user.name, user.account)


def sign(
    session: Session,
    study_id: int,
    revision: int,
    *,
    reason: str = "",
    override: str = "",
    seen: Seen | None = None,
    accepted: Collection[str] | None = None,
) -> ReportState:
    """Sign the draft. No network runs, and an addendum needs a `reason`.

    Warnings raise WarningsError, unless `override` says why they do not apply. Where the signer was shown some,
    `accepted` names them, and the override passes no other.
    """
    session.require(Right.REPORT)
    store = session.store
    # First, since making the answer anew would replace the one that the reader had.
    ai_category, ai_model = exam.for_the_record(session, study_id, seen.model if seen else None)
    answer = exam.exam_answer(session, study_id)
    with store.transaction():
        study, state = studies.get(store, study_id), reports.state(store, study_id)
        draft = _draft_of(state, revision)
        if draft.overall is None:
            raise BadInputError(
                f"Choose a category for {'every lesion' if draft.lesions else 'the study'} before signing."
            )
        if state.versions and not reason.strip():
            raise BadInputError("An addendum needs a reason.")
        found = review(store, study, draft, answer, seen)
        if found.continued.refusals:
            raise BadInputError(" ".join(found.continued.refusals))
        report, warnings = found.continued.report, found.warnings
        if warnings and not (override.strip() and set(warnings) <= set(warnings if accepted is None else accepted)):
            raise WarningsError(warnings)
        for old, new in found.continued.moved.items():
            reports.move_track(store, study, old, new)
        if state.latest and state.latest.ai_category:
            # The audit compares readers with what the AI said at the time, not with a later model.
            ai_category, ai_model = state.latest.ai_category, state.latest.ai_model
        return _add_version(
            session,
            study,
            state,
            kind="addendum" if state.versions else "original",
            report=report,
            sections=preview(report, study, state.latest),
            reason=reason.strip() if state.versions else "",
            warnings=warnings,
            override=override.strip() if warnings else "",
            ai_category=ai_category,
            ai_model=ai_model,
        )


def withdraw(session: Session, study_id: int, revision: int, reason: str) -> ReportState:
    session.require(Right.REPORT)
    if not reason.strip():
        raise BadInputError("A withdrawal needs a reason.")
    with session.store.transaction():
        state = report_state(session, study_id)
        if state.latest is None or state.status is not Status.SIGNED:
            raise ConflictError("Only a signed report can be withdrawn.")
        if state.draft:
            raise ConflictError("An addendum is being drafted. Sign or delete it first.")
        study, last = studies.get(session.store, study_id), state.latest
        asked = state.but(revision=revision)
        return _add_version(
            session, study, asked, kind="withdrawal", report=last.report, sections=last.sections, reason=reason.strip()
        )


def _draft_of(state: ReportState, revision: int) -> Report:
    if state.revision != revision:
        raise ConflictError(f"{state.author} changed this report in another window since it was opened here.")
    if state.draft is None:
        raise ConflictError(f"This report is already {state.status}." if state.versions else "This study has no draft.")
    return state.draft


def _add_version(session: Session, study: Study, state: ReportState, **fields: Any) -> ReportState:
    store = session.store
    version = Version(
        number=len(state.versions) + 1,
        signer=session.user.name,
        login=session.user.account,
        signed_at=now(),
        first_category=Category(study.first_category) if study.first_category else None,
        document_key=new_uuid(),
        **fields,
    )
    saved = reports.add_version(store, study, state.revision, version)
    fixed.record_basis(store, study, saved.versions, session.settings.institution)
    # Every archive that may hold an earlier version must learn of this one.
    archives = {delivery.archive for delivery in deliveries.of_study(store, study.id)}
    if version.kind == "withdrawal":
        deliveries.cancel_waiting(store, study.id)
    elif study.archive and session.settings.send_signed:
        archives.add(study.archive)
    for archive in sorted(archives):
        deliveries.enqueue(store, study.id, version.number, archive)
    session.log(
        {"original": "signed", "addendum": "signed an addendum", "withdrawal": "withdrew"}[version.kind], study.id
    )
    return saved
