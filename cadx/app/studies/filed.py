"""Load and keep what a study's sources last said of it. These check no right: the use case that calls them does."""

from contextlib import suppress

from cadx.app.studies.stored import original_header
from cadx.domain.filing import FiledAs, Filing
from cadx.domain.study import Study
from cadx.imaging.identity import read_study
from cadx.storage.errors import UnreadableError
from cadx.storage.records import images, studies
from cadx.storage.store import Store


def filed_as(store: Store, study: Study) -> FiledAs:
    """Give it as stored. Releases up to 0.3 stored none, so theirs comes from the first image's original header."""
    if stored := studies.field(store, study.id, "filed_as"):
        return FiledAs.parse(stored)
    return FiledAs(in_files=in_first_file(store, study))


def in_first_file(store: Store, study: Study) -> Filing:
    for image in sorted(images.of_study(store, study.id), key=lambda image: image.id):
        with suppress(UnreadableError):
            return Filing.of(read_study(original_header(store, image)))
    return Filing.of(study)


def update(store: Store, study: Study, **changes: object) -> None:
    with store.transaction():
        known = filed_as(store, study)
        if (changed := known.but(**changes)) != known:
            keep(store, study.id, changed)


def keep(store: Store, study: int, known: FiledAs) -> None:
    studies.change(store, study, filed_as=known.model_dump_json(exclude_defaults=True))
