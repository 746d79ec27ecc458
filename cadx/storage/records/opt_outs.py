"""Who stays out of research: a flag on her record, and a register of keyed digests that outlives the record."""

import hmac
import secrets
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from cadx.domain import names
from cadx.domain.dates import local_minute, now
from cadx.domain.errors import RefusedError
from cadx.domain.placeholders import loose_id
from cadx.domain.study import Patient
from cadx.storage.records import patients, preferences
from cadx.storage.store import Store
from cadx.storage.tables import facts, opt_outs, studies
from cadx.storage.tables import patients as records

# The fact that holds a restored backup's date, until an admin has confirmed the opt-outs and erasures since.
RESTORED = "restored from"
_ID, _NAME, _MARK = "id", "name", "mark"
# Begins the entries that say which digests were one woman's whose record is gone: "gone", a random word, a digest.
_GONE = "gone"


def _digest(key: bytes, kind: str, text: str) -> str:
    return f"{kind}:{hmac.digest(key, text.encode(), 'sha256').hex()}"


def _sought(key: bytes, person: Patient) -> set[str]:
    """Give what a person is looked up by: her ID without its issuer, and her name with her birth date.

    A name alone counts only where there is nothing else to go by.
    """
    number, born = loose_id(person.patient_id), person.real_birth_date
    found = {_digest(key, _ID, number)} if number else set()
    if born or not number:
        found |= {_digest(key, _NAME, f"{born} {spelling.key}") for spelling in names.spellings(person.name)}
    return found


def _entries(store: Store, people: Iterable[Patient]) -> set[str]:
    """Give what is registered for people, which includes their bare names."""
    key = store.key("opt-outs")
    return {digest for person in people for one in (person, Patient("", person.name)) for digest in _sought(key, one)}


def _marks(store: Store, people: Iterable[Patient]) -> set[str]:
    """Give what tells a woman from others with her ID: her given name with her birth date, or her whole name."""
    key, found = store.key("opt-outs"), set()
    for person in people:
        for spelling in names.spellings(person.name):
            if person.real_birth_date and spelling.given:
                found.add(_digest(key, _MARK, f"{person.real_birth_date} {spelling.given[0]}"))
            found.add(_digest(key, _MARK, f"{loose_id(person.patient_id)} {spelling.key}"))
    return found


def _of_flagged(store: Store) -> set[str]:
    """Give what the flags ask to be registered. Releases up to 0.3 stored only those."""
    return _entries(store, (person for _, person in patients.known_as(store, records.c.opted_out)))


def _register(db: Connection, digests: set[str]) -> None:
    if new := digests - set(db.scalars(select(opt_outs.c.digest))):
        db.execute(insert(opt_outs), [{"digest": digest, "at": now()} for digest in sorted(new)])


def _flag(db: Connection, chosen: Iterable[int], opted_out: bool) -> None:
    if rows := [{"record": record} for record in chosen]:
        db.execute(update(records).where(records.c.id == bindparam("record")).values(opted_out=opted_out), rows)


def _barring(store: Store) -> set[str]:
    with store.database.read() as db:
        return _of_flagged(store) | set(db.scalars(select(opt_outs.c.digest)))


def _hers(store: Store, record: int) -> set[int]:
    """Give a record, its aliases, and the records that differ from those only in how the ID is written."""
    own = patients.with_aliases(store, record)
    numbers, found = {loose_id(person.patient_id) for person in own.values()} - {""}, set(own)
    with store.database.read() as db:
        for other, number in db.execute(select(records.c.id, records.c.patient_id)).all():
            if loose_id(number) in numbers and any(map(patients.get(store, other).may_be, own.values())):
                found |= set(patients.with_aliases(store, patients.kept(db, other)))
    return found


def add(store: Store, record: int) -> None:
    """Opt a patient out, under all her IDs and names."""
    with store.database.write() as db:
        _register(db, _entries(store, patients.identities(store, record)))
        _flag(db, _hers(store, record), True)


def keep_after_record(store: Store, record: int) -> None:
    """Register the opt-out of a record that is about to be deleted, so that nobody lifts it but she herself."""
    with store.database.write() as db:
        people = patients.identities(store, record)
        if is_flagged(store, record) and (marks := _marks(store, people)):
            word = secrets.token_hex(8)
            _register(db, {f"{_GONE} {word} {digest}" for digest in _entries(store, people) | marks})
        if is_barred(store, record):
            _register(db, _entries(store, people))


def lift(store: Store, record: int) -> list[int]:
    """Lift a patient's opt-out. Give the other opted-out records that may be hers, which still keep her out."""
    with store.database.write() as db:
        hers, key = _hers(store, record), store.key("opt-outs")
        known_as = [person for one in hers for person in patients.identities(store, one)]
        entries, marks = _entries(store, known_as), _marks(store, known_as)
        _flag(db, hers, False)
        db.execute(delete(opt_outs).where(opt_outs.c.digest.in_(entries)))
        for word, digests in _gone(db).items():
            if digests & entries and digests & marks:
                db.execute(delete(opt_outs).where(opt_outs.c.digest.startswith(f"{_GONE} {word} ")))
            elif digests & entries:
                _register(db, digests & entries)
        sought = {digest for person in known_as for digest in _sought(key, person)}
        _register(db, _of_flagged(store))
        flagged = patients.known_as(store, records.c.opted_out)
    return sorted({other for other, person in flagged if _entries(store, [person]) & sought})


def _gone(db: Connection) -> dict[str, set[str]]:
    women = defaultdict(set)
    for entry in db.scalars(select(opt_outs.c.digest).where(opt_outs.c.digest.startswith(_GONE))):
        _, word, digest = entry.split()
        women[word].add(digest)
    return women


def add_ids(store: Store, patient_ids: Iterable[str]) -> tuple[int, int]:
    """Register IDs, which no record need have yet. Count those that are new, and the records that have one."""
    numbers = set(map(loose_id, patient_ids))
    with store.database.write() as db:
        before = count(store)
        _register(db, _entries(store, (Patient(number, "") for number in numbers)))
        added, everyone = count(store) - before, db.execute(select(records.c.id, records.c.patient_id)).all()
        into = patients.kept_records(store)
        matched = {into.get(record, record) for record, number in everyone if loose_id(number) in numbers}
        _flag(db, (record for record, _ in everyone if into.get(record, record) in matched), True)
        _register(db, _of_flagged(store))
    return added, len(matched)


def count(store: Store) -> int:
    """Count the IDs in the register."""
    with store.database.read() as db:
        return db.execute(select(func.count()).where(opt_outs.c.digest.startswith(_ID))).scalar_one()


def flag_if_registered(store: Store, record: int, person: Patient) -> None:
    """Show on a record that its patient opted out before it was made, as when she was erased and has come again."""
    with store.database.write() as db:
        number = _sought(store.key("opt-outs"), Patient(person.patient_id, ""))
        if db.execute(select(opt_outs).where(opt_outs.c.digest.in_(number))).first():
            _flag(db, [record], True)


def is_flagged(store: Store, record: int) -> bool:
    with store.database.read() as db:
        return bool(db.scalar(select(records.c.opted_out).filter_by(id=record)))


def is_barred(store: Store, record: int) -> bool:
    """Tell whether a patient has opted out, or may be someone who has."""
    key = store.key("opt-outs")
    sought = {digest for person in patients.identities(store, record) for digest in _sought(key, person)}
    return is_flagged(store, record) or bool(sought & _barring(store))


def barred_records(store: Store) -> set[int]:
    """Give the records whose patient has opted out, or may be someone who has."""
    key = store.key("opt-outs")
    with store.database.read() as db:
        barring, barred = _barring(store), set(db.scalars(select(records.c.id).where(records.c.opted_out)))
        if barring:
            barred |= {record for record, person in patients.known_as(store) if _sought(key, person) & barring}
    return barred


def barred_studies(store: Store) -> set[int]:
    """Give the studies that must stay out of research: those of barred records, and those in doubt."""
    with store.database.read() as db:
        barred, held = barred_records(store), db.execute(select(*studies.c["id", "patient", "blocked"])).all()
    return {study for study, record, blocked in held if blocked or record in barred}


def unconfirmed_restore(store: Store) -> datetime | None:
    """Give the date of the backup that the workspace was restored from, until an admin has confirmed the opt-outs."""
    made = preferences.fact(store, RESTORED)
    return datetime.fromisoformat(made) if made else None


def restore_warning(store: Store) -> str:
    """Say that a restored workspace knows nothing of what happened after its backup, or give no words."""
    if not (made := unconfirmed_restore(store)):
        return ""
    return (
        f"This workspace was restored from a backup of {local_minute(made)}, so it lacks the opt-outs and erasures "
        "since. An admin must enter those again, and then confirm that on the Patients page, or with "
        "`cadx patient confirm-opt-outs`."
    )


def require_confirmed(store: Store) -> None:
    """Refuse research use of a restored workspace."""
    if warning := restore_warning(store):
        raise RefusedError(warning)


def confirm(store: Store) -> None:
    with store.database.write() as db:
        db.execute(delete(facts).filter_by(name=RESTORED))
