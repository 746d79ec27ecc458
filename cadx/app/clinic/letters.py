"""Write to patients and referrers about follow-ups, and keep the site's templates."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

from cadx.app.clinic.follow_ups import Entry, get_follow_up, list_follow_ups, record
from cadx.app.clinic.lists import check_place
from cadx.app.session import Session
from cadx.app.studies.filed import filed_as
from cadx.app.studies.stored import original_header
from cadx.domain.access import Right
from cadx.domain.clinic import letters
from cadx.domain.clinic.follow_up import Action, Kind
from cadx.domain.clinic.letters import Letter, Recipient, Template, name_in_a_letter
from cadx.domain.clinic.outcomes import grouped
from cadx.domain.errors import BadInputError, ConflictError
from cadx.durable import whole_file
from cadx.imaging.dicom_file import malformed_as_error
from cadx.imaging.identity import read_patient
from cadx.reports.direction import isolated
from cadx.reports.layout import Printout
from cadx.reports.letter_layout import as_printout
from cadx.storage.errors import UnreadableError
from cadx.storage.records import contact_details, follow_ups, images, patients, preferences, studies
from cadx.storage.store import Store

_NOTED_AS = {Recipient.PATIENT: Action.PATIENT_LETTER, Recipient.REFERRER: Action.REFERRER_LETTER}
_MAY_BE_CANCER = (Kind.MALIGNANT, Kind.SUSPICIOUS)
_REASSURING = (Template.RECHECK, Template.MORE_IMAGING)


class Addressed(NamedTuple):
    letter: Letter
    template: Template
    # The follow-ups of one patient that it is about.
    entries: Sequence[Entry]


@dataclass
class Mailing:
    """Letters that are ready to be made. Nothing is recorded until they are."""

    recipient: Recipient
    letters: list[Addressed] = field(default_factory=list)
    # Who gets no letter, and why.
    skipped: list[str] = field(default_factory=list)
    # What the letters lack, such as an address.
    warnings: list[str] = field(default_factory=list)
    # How many follow-ups have had this letter already.
    repeats: int = 0

    def as_text(self) -> str:
        return f"\n\n{'—' * 40}\n\n".join("\n".join([*one.letter.address, "", one.letter.text]) for one in self.letters)


def prepare(
    session: Session,
    recipient: Recipient,
    chosen: Sequence[str] = (),
    *,
    again: bool = False,
    without_address: bool = False,
) -> Mailing:
    """Write the letters for the follow-ups with these ids, or with none for all that are due and not booked."""
    session.require(Right.FOLLOW_UP)
    store, today, mailing = session.store, date.today(), Mailing(recipient)
    waiting = list_follow_ups(session)
    entries = [get_follow_up(session, one) for one in dict.fromkeys(chosen)]
    entries = entries or [entry for entry in waiting if entry.standing.is_due(today)]
    untold = {entry.follow_up.patient for entry in waiting if entry.follow_up.kind in _MAY_BE_CANCER}
    untold |= follow_ups.with_possible_cancer_in_inbox(store)
    # She may still need another biopsy, so a person can choose that letter.
    misleading = _REASSURING if chosen else (*_REASSURING, Template.BIOPSY)
    details = contact_details.of_patients(store, (entry.follow_up.patient for entry in entries))
    wanted = []
    for entry in entries:
        standing, template = entry.standing, letters.template_for(recipient, entry.standing, today)
        # A new booking is news, which no earlier letter has told her.
        sent = standing.last(_NOTED_AS[recipient], since=Action.BOOKED if template is Template.APPOINTMENT else None)
        if standing.closing:
            mailing.skipped.append(f"{_who(entry)}: the follow-up is closed.")
        elif sent and sent.text.endswith(_for_whom(entry)) and not again:
            mailing.repeats += 1
            mailing.skipped += [f"{_who(entry)}: a letter was made on {sent.at.astimezone().date()}."] * bool(chosen)
        elif standing.blocked:
            mailing.skipped.append(f"{_who(entry)}: the study's patient is in doubt. Settle that first.")
        elif template in misleading and entry.follow_up.patient in untold:
            grave = "while a grave result is open, or waits in the pathology inbox"
            mailing.skipped.append(f"{_who(entry)}: the {template} letter would mislead her {grave}.")
        else:
            referrer = _referrer(store, entry.case.study) if recipient is Recipient.REFERRER else ""
            wanted.append(((entry.follow_up.patient, template, referrer), entry))
    texts, institution = templates(session), session.settings.institution or "Breast imaging"
    for (patient, template, referrer), pairs in grouped(wanted, lambda pair: pair[0]).items():
        hers = [entry for _, entry in pairs]
        address = details[patient].address if patient in details else ""
        addressee = referrer if recipient is Recipient.REFERRER else address
        if recipient is Recipient.PATIENT and not address:
            if not (chosen or without_address):
                mailing.skipped.append(f"{_who(hers[0])}: she has no address.")
                continue
            mailing.warnings.append(f"{_who(hers[0])}: she has no address, so the letter has none.")
        elif recipient is Recipient.REFERRER and not referrer:
            mailing.warnings.append(f"{_who(hers[0])}: the study names no referrer, so the letter names none.")
        letter = _letter(store, hers, texts, template, institution, addressee, today)
        mailing.letters.append(Addressed(letter, template, hers))
    said = (f"{texts[Template.LETTERHEAD]}\n{institution}\n{texts[one.template]}" for one in mailing.letters)
    if not all(map(letters.has_telephone_number, said)):
        mailing.warnings.append("The letters give no telephone number. An admin can add it to the letterhead template.")
    mailing.skipped = list(dict.fromkeys(mailing.skipped))
    return mailing


def save_letters(
    session: Session, mailing: Mailing, path: Path, *, two_sided: bool = False, replace: bool = False
) -> None:
    """Write the letters as one PDF, and note each as a contact."""
    session.require(Right.FOLLOW_UP)
    from cadx.reports.pdf import typeset_apart

    check_place(session.store, path)
    if path.suffix.lower() != ".pdf":
        raise BadInputError("The file's name must end in .pdf.")
    if path.exists() and not replace:
        raise ConflictError(f"{path.name} is there already, and may hold letters that were not printed. Name another.")

    def write(printouts: Sequence[Printout]) -> None:
        content = typeset_apart("Letters", printouts, two_sided=two_sided)
        with whole_file(path) as file:
            file.write(content)

    make_letters(session, mailing, write)


def make_letters(session: Session, mailing: Mailing, put_out: Callable[[Sequence[Printout]], object]) -> None:
    """Hand the letters to a printer or a file, and note each as a contact once that has succeeded."""
    session.require(Right.FOLLOW_UP)
    put_out([as_printout(one.letter) for one in mailing.letters])
    action = _NOTED_AS[mailing.recipient]
    with session.store.transaction():
        for _, template, entries in mailing.letters:
            for entry in entries:
                record(session, entry.follow_up, action, f'"{template}", {_for_whom(entry)}')


def templates(session: Session) -> dict[Template, str]:
    session.require(Right.FOLLOW_UP)
    return {name: preferences.fact(session.store, _fact(name)) or text for name, text in letters.DEFAULTS.items()}


def save_templates(session: Session, texts: Mapping[Template, str]) -> None:
    """Keep the site's own texts, or none of them if one has a fault."""
    session.require(Right.ADMINISTER)
    with session.store.transaction():
        for template, typed in texts.items():
            text = letters.checked(template, typed)
            # The usual text is not stored, so that it follows later releases.
            preferences.put_fact(session.store, _fact(template), "" if text == letters.DEFAULTS[template] else text)
            session.log("changed a letter template", detail=template)


def _fact(template: Template) -> str:
    return f"letter template {template}"


def _for_whom(entry: Entry) -> str:
    """Name a letter's patient by her record's number.

    When a merge is undone, the note goes with its study. It must not name the first woman, nor stop the other's letter.
    """
    return f"for record P{entry.follow_up.patient}"


def _who(entry: Entry) -> str:
    return f"{entry.case.patient_name} (ID {entry.case.patient_id})"


def _letter(
    store: Store,
    entries: Sequence[Entry],
    texts: dict[Template, str],
    template: Template,
    institution: str,
    addressee: str,
    today: date,
) -> Letter:
    """`addressee` is the referrer's name, or the patient's address."""
    standing, case = entries[0]
    person = patients.get(store, standing.follow_up.patient)
    name = name_in_a_letter(person.name) or "Patient"
    referrer = addressee or "The referring doctor"
    values = {
        "institution": isolated(institution),
        "patient_name": isolated(name),
        "patient_id": person.patient_id,
        "birth_date": person.real_birth_date,
        "exam_date": case.date,
        "due_date": standing.follow_up.due,
        "booked_date": standing.booked,
    }
    address = [name, *addressee.splitlines()]
    if template is Template.REFERRER:
        address = [referrer]
        lines = (letters.outstanding(entry.standing, entry.case.date) for entry in entries)
        values |= {"referrer": isolated(referrer), "follow_ups": "\n".join(lines)}
    letterhead, text = (letters.filled(texts[part], values) for part in (Template.LETTERHEAD, template))
    return Letter(letterhead, today, address, text, f"{isolated(name)} · {person.patient_id}")


def _referrer(store: Store, study: int) -> str:
    """Read the Referring Physician's Name from the original header of a study's newest picture.

    A header that names another woman, as after a move, may name her doctor too.
    """
    pictures = [image for image in images.of_study(store, study) if image.frames and not image.retired]
    if pictures:
        with suppress(UnreadableError, BadInputError), malformed_as_error():
            header = original_header(store, max(pictures, key=lambda image: image.id))
            if not filed_as(store, studies.get(store, study)).disowns(read_patient(header)):
                return name_in_a_letter(str(header.get("ReferringPhysicianName") or ""))
    return ""
