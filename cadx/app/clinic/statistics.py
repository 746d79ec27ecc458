"""Statistics and the outcome audit: run, list a figure's cases, export, save and reopen."""

from datetime import date
from pathlib import Path

from cadx.app.clinic.bulk import collector_paused
from cadx.app.session import Session
from cadx.domain.access import Right, Role
from cadx.domain.clinic import activity, ai_comparison, audit
from cadx.domain.clinic.figures import Figure, Selection, Statistics
from cadx.domain.clinic.outcomes import StudySummary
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
    with session.store.database.read():
        records = outcomes.selected(session.store, selection)
        demonstration = outcomes.count_demonstrations(session.store, selection)
    if selection.reader and not records.exams and selection.reader not in (known := readers(session)):
        raise BadInputError(f"No reader is called {selection.reader}. Choose from: {', '.join(known) or 'nobody yet'}.")
    judged = audit.outcomes(records, today or date.today())
    tables = [
        *audit.tables(records.exams, judged),
        *activity.exam_tables(records.exams),
        *ai_comparison.tables(records.exams, judged),
        *activity.lesion_tables(records.lesions, records.exams),
    ]
    statistics = Statistics(selection, len(records.exams), tables, demonstration)
    return statistics if user.may(Right.VIEW) else Statistics.from_dict(statistics.as_dict())


def readers(session: Session) -> list[str]:
    session.require(Right.STATISTICS)
    return outcomes.readers(session.store)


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
