"""Statistics and the outcome audit: run, list a figure's cases, export, save and reopen."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from cadx.app.clinic.bulk import collector_paused
from cadx.app.session import Session
from cadx.domain.access import Right, Role
from cadx.domain.clinic import activity, ai_comparison, audit, cancer_tables
from cadx.domain.clinic.figures import Figure, Selection, Statistics
from cadx.domain.clinic.judging import judged
from cadx.domain.clinic.outcomes import Exam, StudySummary
from cadx.domain.clinic.readers import Readers
from cadx.domain.errors import BadInputError, RefusedError
from cadx.durable import whole_file
from cadx.storage.records import outcomes, saved_runs
from cadx.storage.records.saved_runs import SavedRun

__all__ = ["SavedRun", "cases", "delete_run", "export", "list_runs", "open_run", "readers", "run", "save_run"]

LONGEST_NAME = 200


@collector_paused()
def run(session: Session, selection: Selection, today: date | None = None) -> Statistics:
    """Compute the statistics. For a role that may not see patients, the figures come without their cases."""
    user = session.require(Right.STATISTICS)
    store, today = session.store, today or date.today()
    with store.database.read():
        records, known = outcomes.seen_in(store, selection), outcomes.readers(store)
        made_up, past = outcomes.demonstration_patients(store), outcomes.past_reports(store)
    exams, lesions, episodes = records.exams, records.lesions, judged(records, today)
    work_ups = [later.exam for episode in episodes.others for later in episode.assessments[1:]]
    if selection != Selection():
        is_chosen = _test_of(selection, known)
        exams, work_ups = list(filter(is_chosen, exams)), list(filter(is_chosen, work_ups))
        episodes = episodes.beginning_with(is_chosen)
        studies = {exam.study for exam in exams}
        lesions = [lesion for lesion in lesions if lesion.study in studies]
    tables = [
        *audit.tables(episodes, work_ups, known),
        *cancer_tables.tables(episodes.others, known),
        *activity.exam_tables(exams, known),
        *ai_comparison.tables(episodes),
        *activity.lesion_tables(lesions, exams),
    ]
    demonstrations = sum(exam.patient in made_up for exam in exams) if made_up else 0
    from_tables = sum(exam.study in past for exam in exams) if past else 0
    statistics = Statistics(selection, len(exams), tables, demonstrations, from_tables, today)
    return statistics if user.may(Right.VIEW) else Statistics.from_dict(statistics.as_dict(), today)


def _test_of(selection: Selection, known: Readers) -> Callable[[Exam], bool]:
    reader, indication = selection.reader and known.called(selection.reader), selection.indication
    return lambda exam: (
        selection.covers(exam.date)
        and indication in (None, exam.indication)
        and (not reader or known.label(exam.login, exam.reader) == reader)
    )


def readers(session: Session) -> list[str]:
    session.require(Right.STATISTICS)
    return outcomes.readers(session.store).labels


def cases(session: Session, figure: Figure) -> list[StudySummary]:
    """List the studies behind a figure, newest first."""
    session.require(Right.VIEW)
    if figure.count and not figure.cases:
        raise BadInputError("A saved run keeps figures, not cases. Run the statistics again to list them.")
    found = outcomes.cases(session.store, (study for group in figure.cases for study in group))
    session.log("listed cases", detail=f"{len(found)} studies")
    return sorted(found.values(), key=lambda case: (case.date or date.min, case.study), reverse=True)


def export(session: Session, statistics: Statistics, path: Path) -> None:
    """Write statistics to a file. The name's ending chooses the format. The file holds figures only."""
    from cadx.reports import statistics_files

    session.require(Right.STATISTICS)
    kind = path.suffix.lower()
    if kind == ".pdf":
        content = statistics_files.as_pdf(statistics, session.settings.institution)
    elif kind in (".xlsx", ".csv"):
        content = (statistics_files.as_xlsx if kind == ".xlsx" else statistics_files.as_csv)(statistics)
    else:
        raise BadInputError(f"{path.name} must end in .xlsx, .csv or .pdf.")
    with whole_file(path, mode=0o666) as file:
        file.write(content)
    session.log("exported statistics", detail=kind[1:])


def save_run(session: Session, statistics: Statistics, name: str) -> int:
    user = session.require(Right.STATISTICS)
    if not 0 < len(name := name.strip()) <= LONGEST_NAME:
        raise BadInputError(f"A saved run needs a name, of at most {LONGEST_NAME} characters.")
    with session.store.transaction():
        saved = saved_runs.add(session.store, name, user.login, statistics)
        session.log("saved statistics", detail=f"run {saved}")
    return saved


def list_runs(session: Session) -> list[SavedRun]:
    session.require(Right.STATISTICS)
    return saved_runs.listed(session.store)


def open_run(session: Session, run_id: int) -> Statistics:
    session.require(Right.STATISTICS)
    return saved_runs.get(session.store, run_id)[1]


def delete_run(session: Session, run_id: int) -> None:
    user = session.require(Right.STATISTICS)
    with session.store.transaction():
        if saved_runs.get(session.store, run_id)[0].login != user.login and user.role not in (None, Role.ADMIN):
            raise RefusedError("Only an admin, or whoever saved a run, may delete it.")
        saved_runs.remove(session.store, run_id)
        session.log("deleted statistics", detail=f"run {run_id}")
