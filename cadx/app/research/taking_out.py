"""An export that is refused adds nothing to its folder, but still takes out the studies that may no longer leave."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cadx.app.research import folder
from cadx.app.research.history import Release
from cadx.app.research.project import Project
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.errors import CadxError, ConflictError
from cadx.durable import sole_writer
from cadx.storage.records import opt_outs, projects, research
from cadx.storage.store import Store


@contextmanager
def on_refusal(session: Session, project: Project) -> Iterator[None]:
    """If the block is refused or cancelled, take out whoever opted out, was erased or is in doubt, and say so."""
    session.require(Right.EXPORT)
    try:
        yield
    except CadxError as error:
        # A run that is writing there reads the opt-outs again at its end.
        with suppress(ConflictError):
            if _unfit(session.store, project) and (count := _take_out(session, project)):
                error.args = (f"{error} Studies that may no longer leave were taken out of the folder: {count}.",)
        raise


def _unfit(store: Store, project: Project) -> set[str]:
    """Name the folder's studies that are barred, or that the workspace does not know."""
    barred = opt_outs.barred_studies(store)
    names = {project.study_name(seeds): study for study, seeds in research.seeds(store).items()}
    held = folder.studies_in(project.folder) | project.studies
    # After a restore the folder may have the only copy of a later study, so that stays until an admin has looked.
    unknown = set() if opt_outs.unconfirmed_restore(store) else held - names.keys()
    return unknown | {name for name in held & names.keys() if names[name] in barred}


def _take_out(session: Session, opened: Project) -> int:
    store = session.store
    with sole_writer(opened.folder):
        project = Project.open(store, opened.folder, opened.name)
        if not (project.scope and (unfit := _unfit(store, project))):
            return 0
        kept = {name: item for name, item in project.written.items() if item.place[1] not in unfit}
        pictures = sum(bool(item.rows) for item in kept.values())
        entry = Release(
            folder=str(project.folder.resolve()),
            cohort=project.scope.cohort,
            profile=project.scope.profile,
            widened=(),
            patients=len({item.place[0] for item in kept.values()}),
            studies=len({item.place[1] for item in kept.values()}),
            images=pictures,
            reports=len(kept) - pictures,
            added=(),
            removed=tuple(sorted(unfit)),
            finished=False,
        )
        manifest = project.manifest(store, project.scope, project.steps, set(project.studies - unfit), kept)
        folder.take_out(project.folder, manifest, unfit)
        projects.add_release(store, project.id, session.user.login, entry.model_dump_json())
    return len(unfit)
