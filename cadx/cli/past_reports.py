"""`cadx past-reports`: reports from before cadx, imported from a table."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from cadx.cli.context import AsJson, finish, open_session, progress_bar, say, show
from cadx.cli.laboratories import Dates

commands = typer.Typer()
past = typer.Typer(help="Reports from before cadx, which give recalls and count in the audit.", no_args_is_help=True)
commands.add_typer(past, name="past-reports")
_EXAM_FIELDS = ("date", "category", "indication", "reader", "examined", "advice")
_LESION_FIELDS = ("side", "place", "category", "diameter_mm", "recheck_on")


@past.command("import")
def import_table(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx table, with a row for each exam or lesion.")],
    preview: Annotated[bool, typer.Option("--preview", help="Store nothing.")] = False,
    dates: Dates = None,
    indication: Annotated[
        Literal["screening", "diagnostic"] | None, typer.Option(help="For the rows that give none.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Import past reports. Importing a table again changes nothing."""
    from cadx.app.clinic import past_reports
    from cadx.domain.clinic.past_reports import Standing
    from cadx.domain.report import Indication
    from cadx.domain.written_dates import DateOrder

    order, usual = DateOrder(dates) if dates else None, Indication(indication) if indication else None
    with open_session() as session, progress_bar() as progress:
        reports = past_reports.preview(session, file, order, usual, progress)
        if not preview:
            reports = past_reports.import_reports(session, reports, progress)
    lines = [
        {
            "rows": ", ".join(report.rows),
            "standing": report.standing,
            "patient_id": report.patient.patient_id,
            "name": report.patient.display_name,
            "born": report.patient.born,
            "accession": report.accession,
            **{name: report.exam and getattr(report.exam, name) for name in _EXAM_FIELDS},
            "findings": report.findings,
            "lesions": [{name: getattr(lesion, name) for name in _LESION_FIELDS} for lesion in report.lesions],
            "remark": report.remark,
        }
        for report in reports
    ]
    if preview or as_json:
        show(lines, as_json, ("rows", "standing", "patient_id", "name", "date", "indication", "findings", "remark"))
    counts = Counter(report.standing for report in reports)
    said = ", ".join(f"{counts[standing]:,} {standing}" for standing in Standing if counts[standing])
    say(f"Exams: {said}. {'Nothing was stored.' if preview else f'Imported {counts[Standing.NEW]:,}.'}")
    if lacking := sum(1 for one in reports if one.standing is Standing.NEW and one.exam and not one.exam.indication):
        say(f"The audit leaves out the {lacking:,} with no indication. `--indication` gives them one.")
    finish([f"{', '.join(one.rows)}: {one.remark}" for one in reports if one.standing is Standing.FAILED])


@past.command("list")
def list_imports(as_json: AsJson = False) -> None:
    """List the imports."""
    from cadx.app.clinic import past_reports

    with open_session() as session:
        found = [one._asdict() for one in past_reports.list_imports(session)]
    show(found, as_json, empty="No past reports are held. `cadx past-reports import FILE` imports some.")


@past.command()
def remove(import_id: Annotated[int, typer.Argument(metavar="ID", help="From `cadx past-reports list`.")]) -> None:
    """Remove an import's reports, with their follow-ups and the notes on those. Pathology is kept."""
    from cadx.app.clinic import past_reports

    with open_session() as session:
        reports, unlinked = past_reports.remove_import(session, import_id)
    kept = f" {unlinked:,} pathology results are now under no lesion." if unlinked else ""
    say(f"Removed {reports:,} past reports.{kept}")
