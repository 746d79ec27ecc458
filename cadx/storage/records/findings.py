"""The reader's marks and the AI's suggestions on an image."""

from sqlalchemy import delete, insert, select, update

from cadx.domain.dates import now
from cadx.domain.marks import Mark
from cadx.storage.store import Store
from cadx.storage.tables import images, marks, suggestions

WHOLE_IMAGE = ""


def marks_on(store: Store, image: int) -> list[Mark]:
    with store.database.read() as db:
        contents = db.scalars(select(marks.c.content).where(marks.c.image == image).order_by(marks.c.id))
        return [Mark.model_validate_json(content) for content in contents]


def marks_of_study(store: Store, study: int) -> dict[int, list[Mark]]:
    query = select(marks.c.image, marks.c.content).join(images).where(images.c.study == study).order_by(marks.c.id)
    found: dict[int, list[Mark]] = {}
    with store.database.read() as db:
        for image, content in db.execute(query):
            found.setdefault(image, []).append(Mark.model_validate_json(content))
    return found


def put_mark(store: Store, image: int, mark: Mark) -> None:
    content = mark.model_dump_json()
    with store.database.write() as db:
        if not db.execute(
            update(marks).where(marks.c.image == image, marks.c.key == mark.key).values(content=content)
        ).rowcount:
            db.execute(insert(marks).values(image=image, key=mark.key, content=content))


def remove_mark(store: Store, image: int, uuid: str) -> bool:
    with store.database.write() as db:
        return bool(db.execute(delete(marks).where(marks.c.image == image, marks.c.key == uuid)).rowcount)


def suggestion(store: Store, image: int, subject: str, model: str) -> str | None:
    with store.database.read() as db:
        content: str | None = db.scalar(
            select(suggestions.c.content).filter_by(image=image, subject=subject, model=model)
        )
    return content


def put_suggestion(store: Store, image: int, subject: str, model: str, content: str) -> None:
    with store.database.write() as db:
        if suggestion(store, image, subject, model) is None:
            db.execute(
                insert(suggestions).values(image=image, subject=subject, model=model, content=content, made_at=now())
            )


def of_study(store: Store, study: int, model: str) -> dict[tuple[int, str], str]:
    """Load one model's stored answers, by image and subject."""
    query = select(suggestions).join(images).where(images.c.study == study, suggestions.c.model == model)
    with store.database.read() as db:
        return {(row.image, row.subject): row.content for row in db.execute(query)}
