"""Notice that a study's patient or order has changed. These check no right: the use case that calls them does."""

from collections.abc import Sequence

from cadx.app.studies import filed
from cadx.app.studies.filed import filed_as
from cadx.domain.filing import DOUBTS, Change, Filing, Kind, as_answered, is_among, is_same_code
from cadx.domain.reissue import unlinked
from cadx.domain.report import Status
from cadx.domain.settings import Settings
from cadx.domain.study import Patient, Study, StudyHeader
from cadx.storage.records import (
    accounts,
    corrections,
    deliveries,
    images,
    moves,
    patients,
    preferences,
    reports,
    studies,
)
from cadx.storage.store import Store


def her_identities(store: Store, study: Study) -> list[Patient]:
    """List the identities that the study's patient has here, with those that were merged into hers."""
    return [study.patient, *patients.with_aliases(store, study.patient_row_id).values()]


def notice_listing(
    store: Store, study_id: int, archive: str, answers: Sequence[StudyHeader], login: str, *, is_new: bool = False
) -> None:
    """Hold an archive's answers for a study's UID against what is known. Another patient blocks the study."""
    if not answers:
        return
    with store.transaction():
        study = studies.get(store, study_id)
        known, hers = filed_as(store, study), her_identities(store, study)
        before, listed = known.at_source, [as_answered(header, known.at_source) for header in answers]
        own = [one for one in listed if is_among(one.patient, hers)]
        own = own or [one for one in listed if one.patient.is_same_in_one_study(before.patient)]
        # What we stored under a former patient can linger in an archive beside the study itself.
        expected = [*hers, before.patient, *known.overruled, *(known.former if own else ())]
        # An archive may answer from any one instance, whether the scanner's or a report of ours.
        expected += [known.in_files.patient] * (not known.disowns(known.in_files.patient))
        strangers = [one for one in listed if not is_among(one.patient, expected)]
        if strangers:
            kind = Kind.MIXED if own else Kind.MISMATCHED if is_new else Kind.MOVED
            if kind is Kind.MIXED and not corrections.unsettled(store, study.id, DOUBTS):
                # Only the files can say which images are whose.
                filed.update(store, study, outdated=True)
            doubt(store, study, kind, strangers[0], login)
        if study.archive not in (None, archive) or (now := (own or listed)[0]) == known.listed:
            return
        is_moved = not now.patient.is_same_in_one_study(before.patient)
        if is_moved:
            _retarget(store, study, now)
        is_corrected = not (is_new or now.is_like(known.in_files)) and take_details(store, study, before, now, login)
        filed.update(store, study, listed=now)
        if is_corrected or (is_moved and not is_new):
            filed.update(store, study, outdated=True)


def notice_file(store: Store, study_id: int, named: Filing, login: str, before: Filing | None = None) -> None:
    """Hold an arriving file against what is known. `before` is what an earlier copy of that same file said."""
    with store.transaction():
        study = studies.get(store, study_id)
        known = filed_as(store, study)
        expected = [known.in_files.patient, known.at_source.patient, *known.overruled, *known.former]
        if not is_among(named.patient, [*her_identities(store, study), *expected]):
            fits_search = not known.listed or named.patient.is_same_in_one_study(known.listed.patient)
            doubt(store, study, Kind.MOVED if fits_search else Kind.MISMATCHED, named, login)
        elif any(named.patient.is_same_in_one_study(one.patient) for one in offered(store, study)):
            # A file has the letters that an answer to a search may have lost.
            _retarget(store, study, named)
        if before:
            take_details(store, study, before, named, login)
            filed.update(store, study, in_files=named)


def doubt(store: Store, study: Study, kind: Kind, named: Filing | None, login: str) -> None:
    """Block a study until a person says whose it is. `named` is whose a source says that it is."""
    with store.transaction():
        if named:
            forget_vanishing(store, study)
        if corrections.unsettled(store, study.id, DOUBTS):
            if named:
                _retarget(store, study, named)
            return
        corrections.add(store, study.id, kind, Change(before=Filing.of(study), after=named))
        accounts.log(store, login, "blocked a study", study.id, DOUBTS[kind])


def forget_vanishing(store: Store, study: Study) -> None:
    """Lift the block of a study that its archive lacked, now that the archive has said whose it is."""
    for vanished in corrections.unsettled(store, study.id, [Kind.VANISHED]):
        corrections.remove(store, vanished)


def offered(store: Store, study: Study) -> list[Filing]:
    """List whose a study is said to be, by the doubts that are still open."""
    return [one.change.after for one in corrections.unsettled(store, study.id, DOUBTS) if one.change.after]


def _retarget(store: Store, study: Study, named: Filing) -> None:
    """Make an open doubt offer the source's latest word."""
    is_hers = is_among(named.patient, her_identities(store, study))
    for open_doubt in corrections.unsettled(store, study.id, DOUBTS):
        kind = Kind.MOVED_BACK if is_hers else Kind.MOVED if open_doubt.kind is Kind.MOVED_BACK else open_doubt.kind
        corrections.rewrite(store, open_doubt, open_doubt.change.but(after=named), kind)


def take_details(store: Store, study: Study, before: Filing, now: Filing, login: str) -> bool:
    """Take a name or an accession number that a source has corrected for the same patient. Say whether it had."""
    if not is_among(now.patient, her_identities(store, study)):
        return False
    is_renamed = bool(now.patient.name) and not now.patient.is_spelt_like(before.patient)
    is_renumbered = bool(now.accession) and not is_same_code(now.accession, before.accession)
    kinds = {
        Kind.RENAMED: is_renamed and not now.patient.is_spelt_like(study.patient),
        Kind.RENUMBERED: is_renumbered and not is_same_code(now.accession, study.accession),
    }
    if any(kinds.values()):
        keep_as_signed(store, study)
    if is_renumbered:
        studies.change(store, study.id, accession=now.accession)
        patients.refile(store, [study.id], study.patient_row_id)
    if is_renamed:
        moves.take_name(store, study.id, now.patient)
    for kind in filter(kinds.get, kinds):
        _tell(store, study, kind, now, login)
    return is_renamed or is_renumbered


def read_in(store: Store, study: Study, character_set: str, login: str) -> None:
    """Read a held study's text in a character set that the site has since named, which may mend a garbled name."""
    if character_set == "default":
        return
    with store.transaction():
        keep_as_signed(store, study)
        before = filed.in_first_file(store, study)
        if not images.set_character_set(store, study.id, character_set):
            return
        now = filed.in_first_file(store, study)
        if now.patient.name == before.patient.name:
            return
        filed.update(store, study, in_files=now, listed=None)
        if study.patient.name == before.patient.name:
            moves.take_name(store, study.id, now.patient)
            _tell(store, study, Kind.RENAMED, now, login)


def _tell(store: Store, study: Study, kind: Kind, now: Filing, login: str) -> None:
    change = Change(before=Filing.of(study), after=now, under_report=study.status is not Status.UNREAD)
    corrections.add(store, study.id, kind, change)
    accounts.log(store, login, "took a correction", study.id, kind)


def keep_as_signed(store: Store, study: Study) -> None:
    """Fix what a study's signed versions rest on, before any of it is changed."""
    if study.status in (Status.SIGNED, Status.WITHDRAWN):
        # Imported late, since it needs this module, and a retrieve has no other use for the renderers.
        from cadx.app.reporting import fixed

        fixed.keep_bases(store, study, _institution(store))


def _institution(store: Store) -> str:
    return Settings.model_validate_json(preferences.fact(store, "settings") or "{}").institution


def refiled(store: Store, before: Study, login: str, *, other_person: bool) -> None:
    """Record that a study is now under another identity, in the transaction that changed it.

    That settles any doubt. A signed report no longer holds, and blocks the study until it is withdrawn or reissued.
    """
    with store.transaction():
        keep_as_signed(store, before)
        study, known, state = studies.get(store, before.id), filed_as(store, before), reports.state(store, before.id)
        former = (*known.former, before.patient) if other_person else known.former
        filed.update(
            store,
            before,
            former=[one for one in dict.fromkeys(former) if one != study.patient],
            overruled=[one for one in known.overruled if not one.is_same_in_one_study(study.patient)],
        )
        through = len(state.versions) - _ends_in_a_fit_withdrawal(store, study)
        change = Change(before=Filing.of(before), after=Filing.of(study), through=through, other_person=other_person)
        corrections.settle(store, study.id, DOUBTS, login)
        corrections.add(store, study.id, Kind.REFILED, change, settled_by=login)
        is_unsent = any(not one.sent_at for one in deliveries.of_study(store, study.id))
        is_void = 0 < through == len(state.versions) and (state.status is Status.SIGNED or is_unsent)
        if is_void and not corrections.unsettled(store, study.id, [Kind.REISSUE]):
            corrections.add(store, study.id, Kind.REISSUE, change)
        if other_person and state.draft:
            reports.put_draft(store, study.id, state.revision, unlinked(state.draft), state.author, state.login)


def _ends_in_a_fit_withdrawal(store: Store, study: Study) -> bool:
    """Tell whether the last version is a withdrawal that already names the patient whom its archive has."""
    from cadx.app.reporting import fixed

    latest = reports.state(store, study.id).latest
    if latest is None or latest.kind != "withdrawal":
        return False
    return fixed.is_addressed_rightly(store, study, latest, _institution(store))
