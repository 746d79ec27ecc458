"""A site's own phrases and templates, which all its readers share."""

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.errors import NotFoundError
from cadx.domain.templates import Phrasebook, Template
from cadx.storage.records import preferences

_FACT = "phrasebook"


def phrasebook(session: Session) -> Phrasebook:
    session.require(Right.VIEW)
    return Phrasebook.model_validate_json(preferences.fact(session.store, _FACT) or "{}")


def add(session: Session, more: Phrasebook) -> Phrasebook:
    """Add phrases and templates. Each replaces any of the same name."""
    session.require(Right.REPORT, Right.ADMINISTER)
    with session.store.transaction():
        kept = _without(phrasebook(session), list(more.phrases), [template.name for template in more.templates])
        return _put(session, kept.but(phrases=kept.phrases | more.phrases, templates=kept.templates + more.templates))


def save_phrase(session: Session, name: str, text: str) -> Phrasebook:
    session.require(Right.REPORT, Right.ADMINISTER)
    return add(session, Phrasebook.parse({"phrases": {name: text}}))


def save_template(session: Session, template: Template) -> Phrasebook:
    session.require(Right.REPORT, Right.ADMINISTER)
    return add(session, Phrasebook(templates=(template,)))


def remove(session: Session, name: str) -> Phrasebook:
    """Remove the site's phrase or template of this name."""
    session.require(Right.REPORT, Right.ADMINISTER)
    with session.store.transaction():
        book = phrasebook(session)
        if (kept := _without(book, [name], [name])) == book:
            raise NotFoundError(f'The site has no phrase or template called "{name}".')
        return _put(session, kept)


def _without(book: Phrasebook, phrases: list[str], templates: list[str]) -> Phrasebook:
    def is_among(name: str, names: list[str]) -> bool:
        return any(name.casefold() == other.strip().casefold() for other in names)

    return book.but(
        phrases={name: text for name, text in book.phrases.items() if not is_among(name, phrases)},
        templates=[template for template in book.templates if not is_among(template.name, templates)],
    )


def _put(session: Session, book: Phrasebook) -> Phrasebook:
    preferences.put_fact(session.store, _FACT, book.model_dump_json())
    session.log("changed phrases and templates")
    return book
