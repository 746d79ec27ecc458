"""Print or save one of the clinic's lists."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError
from cadx.durable import whole_file
from cadx.reports import list_files
from cadx.reports.layout import Printout
from cadx.reports.list_files import Listing
from cadx.reports.spreadsheets import Cell
from cadx.storage.store import Store


class ClinicList(NamedTuple):
    title: str
    columns: Sequence[str]
    # For each column on paper: its share of the width, and the columns that are stacked in it.
    on_paper: Sequence[tuple[float, Sequence[str]]]
    rows: Sequence[Mapping[str, Cell]]


def save_list(session: Session, shown: ClinicList, path: Path) -> None:
    """Write a list as CSV, xlsx or PDF, by the file's name."""
    session.require(Right.FOLLOW_UP)
    check_place(session.store, path)
    content = list_files.as_file(_listing(session, shown), path.suffix)
    with whole_file(path) as file:
        file.write(content)
    session.log("exported a list", detail=f"{shown.title}, {len(shown.rows)} rows")


def list_to_print(session: Session, shown: ClinicList) -> Printout:
    session.require(Right.FOLLOW_UP)
    printout = list_files.as_printout(_listing(session, shown))
    session.log("printed a list", detail=f"{shown.title}, {len(shown.rows)} rows")
    return printout


def check_place(store: Store, path: Path) -> None:
    if store.contains(path):
        raise BadInputError("The file is not encrypted, so it cannot lie inside the workspace. Choose another folder.")


def _listing(session: Session, shown: ClinicList) -> Listing:
    return Listing(shown.title, shown.columns, shown.rows, shown.on_paper, session.settings.institution, date.today())
