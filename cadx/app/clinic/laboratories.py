"""Keep what each laboratory does in its own way: its headings, words, dates and encoding."""

import json

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.errors import BadInputError, NotFoundError
from cadx.storage.records import preferences

_FACT = "laboratories"


def list_laboratories(session: Session) -> list[Laboratory]:
    session.require(Right.FOLLOW_UP)
    return list(map(Laboratory.parse, json.loads(preferences.fact(session.store, _FACT) or "[]")))


def choose(session: Session, name: str | None) -> Laboratory:
    """Give the laboratory of this name. None means the only one that is kept, and "" means none of them."""
    kept = list_laboratories(session)
    names = ", ".join(one.name for one in kept)
    if name is None and len(kept) > 1:
        raise BadInputError(f"Say which laboratory wrote the file: {names}.")
    if not name:
        return kept[0] if kept and name is None else Laboratory()
    for laboratory in kept:
        if laboratory.name.casefold() == name.casefold():
            return laboratory
    raise NotFoundError(f"No laboratory is called {name}. Those that are kept: {names or 'none'}.")


def save(session: Session, laboratory: Laboratory) -> None:
    """Keep a laboratory, in place of the one that has its name."""
    with session.store.transaction():
        others = [one for one in list_laboratories(session) if one.name.casefold() != laboratory.name.casefold()]
        if not laboratory.name:
            raise BadInputError("Give the laboratory a name.")
        _keep(session, [*others, laboratory], "changed a laboratory", laboratory.name)


def remove(session: Session, name: str) -> None:
    with session.store.transaction():
        gone = choose(session, name)
        _keep(session, [one for one in list_laboratories(session) if one != gone], "removed a laboratory", gone.name)


def _keep(session: Session, kept: list[Laboratory], action: str, name: str) -> None:
    content = [one.model_dump(mode="json") for one in sorted(kept, key=lambda one: one.name.casefold())]
    preferences.put_fact(session.store, _FACT, json.dumps(content))
    session.log(action, detail=name)
