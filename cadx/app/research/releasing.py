"""Release a reviewed export: bring its folder in line with what may leave today."""

from dataclasses import dataclass, field

from cadx.app.research import carried_steps, folder, labels
from cadx.app.research.files import are_sound, write_item
from cadx.app.research.history import Release
from cadx.app.research.items import Review, opened
from cadx.app.research.labels import Row
from cadx.app.research.manifest import Manifest, Written
from cadx.app.research.plan import Plan, Planned, plan_of
from cadx.app.research.project import Project
from cadx.app.session import Session
from cadx.deid.tree import side_by_side
from cadx.domain.access import Right
from cadx.domain.clinic.outcomes import grouped
from cadx.domain.errors import BadInputError, CadxError, CancelledError, ConflictError
from cadx.domain.progress import Progress
from cadx.durable import sole_writer
from cadx.storage.records import projects
from cadx.storage.records.research import REPORT
from cadx.storage.store import Store

_MOST_NAMED = 10


@dataclass
class Released:
    patients: int = 0
    studies: int = 0
    images: int = 0
    reports: int = 0
    # Items written now, and items of earlier exports that were taken out.
    written: int = 0
    removed: int = 0
    held_back: int = 0
    opted_out: int = 0
    failures: list[str] = field(default_factory=list)
    # Files that someone else put in the folder. They are neither checked nor removed.
    foreign: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        named = ", ".join(self.foreign[:_MOST_NAMED]) + ", and more" * (len(self.foreign) > _MOST_NAMED)
        words = f"The folder holds files that cadx did not de-identify. Move them out before you hand it over: {named}."
        return [words] if self.foreign else []

    @property
    def summary(self) -> str:
        return (
            f"Patients: {self.patients}. Studies: {self.studies}. Images: {self.images}. Reports: {self.reports}.\n"
            f"Written now: {self.written}. Taken out: {self.removed}. Held back: {self.held_back}. "
            f"Set aside: {len(self.failures)}. Studies opted out: {self.opted_out}."
        )


def release(session: Session, review: Review, progress: Progress) -> Released:
    """Write the export. Opt-outs, erasures and holds are read afresh, and also reach what the folder holds already."""
    session.require(Right.EXPORT)
    store, project = session.store, review.project
    store.vault.check_mounted()
    plan = plan_of(store, review)
    if not (plan.items or project.is_begun):
        reasons = [*review.failures, *plan.failures]
        raise BadInputError("\n".join([*reasons, "There is nothing to export: no study that may leave fits."]))
    with sole_writer(project.folder):
        before = _reopened(store, review)
        entry = _record(session, review, before, plan)
        written = _still_right(before.written, plan)
        sums = folder.begin(project.folder, _manifest(store, review, plan, written), written != before.written)
        result = Released(opted_out=review.opted_out, failures=[*review.failures, *plan.failures])
        try:
            _write_all(store, review, plan, written, result, progress)
        finally:
            # A large export takes hours, in which a patient may opt out.
            plan, whole = plan_of(store, review), written
            written = _still_right(whole, plan)
            result.foreign = _finish(store, review, plan, written, sums)
        changed = sorted((whole.keys() - written.keys()) & plan.items.keys())
        result.failures += [f"{name} changed while the export was written. Export again." for name in changed]
        done = _release(review, before, [plan.items[name] for name in written], finished=True)
        projects.change_release(store, entry, done.model_dump_json())
    result.patients, result.studies = done.patients, done.studies
    result.images, result.reports = done.images, done.reports
    result.held_back, result.removed = plan.held_back, len(before.written.keys() - written.keys())
    return result


def _reopened(store: Store, review: Review) -> Project:
    """Open the project again, now that no other run can change it, and refuse to undo what one did meanwhile."""
    prepared = review.project
    now = Project.open(store, prepared.folder, prepared.name)
    known = prepared.studies | set(map(prepared.study_name, review.studies.values()))
    if now.id != prepared.id or now.scope not in (prepared.scope, review.scope) or not now.studies <= known:
        raise ConflictError(f"Another export was released to {prepared.folder} meanwhile. Prepare this one again.")
    return now


def _record(session: Session, review: Review, before: Project, plan: Plan) -> int:
    """Keep the scope, and say who is releasing what, before a run that is killed could leave files unaccounted for."""
    store, leaving = session.store, list(plan.items.values())
    with store.transaction():
        if review.scope.criteria or not projects.scope(store, before.id):
            projects.put_scope(store, before.id, review.scope.model_dump_json())
        for study in sorted({planned.item.study for planned in leaving}):
            session.log(projects.EXPORTED, study, before.id)
        intended = _release(review, before, leaving, finished=False)
        if intended.widened:
            session.log("widened a research project", detail=before.id)
        return projects.add_release(store, before.id, session.user.login, intended.model_dump_json())


def _release(review: Review, before: Project, leaving: list[Planned], finished: bool) -> Release:
    places = [planned.stem.split("/") for planned in leaving]
    studies, earlier = {study for _, study, _ in places}, {item.place[1] for item in before.written.values()}
    pictures = sum(planned.item.frames > 0 for planned in leaving)
    return Release(
        folder=str(before.folder.resolve()),
        cohort=review.scope.cohort,
        profile=review.scope.profile,
        widened=tuple(review.scope.beyond(before.scope)) if before.scope else (),
        patients=len({patient for patient, _, _ in places}),
        studies=len(studies),
        images=pictures,
        reports=len(leaving) - pictures,
        added=tuple(sorted(studies - earlier)),
        removed=tuple(sorted(earlier - studies)),
        finished=finished,
    )


def _still_right(written: dict[str, Written], plan: Plan) -> dict[str, Written]:
    """Keep the written items that may leave as they are, in the order of their release."""
    return {
        name: written[name]
        for name, planned in plan.items.items()
        if name in written and written[name].state == planned.state
    }


def _manifest(store: Store, review: Review, plan: Plan, written: dict[str, Written]) -> Manifest:
    studies = {review.project.study_name(labelled.seeds) for labelled in plan.studies.values()}
    steps = carried_steps.packed(store, review.project, plan.text_reviews)
    return review.project.manifest(store, review.scope, steps, studies, written)


def _write_all(
    store: Store, review: Review, plan: Plan, written: dict[str, Written], result: Released, progress: Progress
) -> None:
    """Write each item that is absent or damaged. `written` is kept current, in case the run is cancelled."""
    earlier = dict(written)

    def work(planned: Planned) -> tuple[str, Written | CadxError]:
        name = planned.item.name
        if name in earlier and are_sound(review.project.folder, earlier[name].checksums):
            return name, earlier[name]
        written.pop(name, None)
        try:
            return name, _write(store, review, plan, planned, progress)
        except CancelledError:
            raise
        except CadxError as error:
            return name, error

    for name, outcome in side_by_side(work, progress.track("Writing the export", list(plan.items.values()))):
        if isinstance(outcome, CadxError):
            result.failures.append(f"{name} was set aside. {outcome}")
        elif outcome is not earlier.get(name):
            written[name] = outcome
            result.written += 1


def _write(store: Store, review: Review, plan: Plan, planned: Planned, progress: Progress) -> Written:
    project, item = review.project, planned.item
    with opened(store, review, item, plan.studies[item.study].seeds) as cleaning:
        if tuple(cleaning.texts) != item.texts:
            raise ConflictError("Its text has changed since the review began. Prepare the export again.")
        checksums, rows = write_item(project.folder, planned.stem, cleaning, planned.boxes, planned.marks, progress)
    text = project.text_digest(item.texts)
    return Written.parse(
        {"state": planned.state, "checksums": checksums, "erased": planned.boxes, "rows": rows, "text": text}
    )


def _finish(store: Store, review: Review, plan: Plan, written: dict[str, Written], sums: bytes) -> list[str]:
    project = review.project
    table: list[Row] = []
    for study, own in grouped((plan.items[name].item for name in written), lambda item: item.study).items():
        pictured: list[Row] = [{**row} for item in own for row in written[item.name].rows]
        report = [name for item in own if item.image == REPORT for name in written[item.name].checksums]
        table += labels.rows(project, review.scope.options(), plan.studies[study], pictured, "".join(report))
    normal = {project.study_name(labelled.seeds) for labelled in plan.studies.values() if labelled.is_normal}
    manifest = _manifest(store, review, plan, written)
    return folder.finish(project.folder, manifest, table, review.scope.layouts, normal, sums)
