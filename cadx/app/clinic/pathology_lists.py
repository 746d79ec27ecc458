"""The columns that missing data, the inbox, concordance and the results have on paper and in a file."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from cadx.app.clinic.concordance import Pairing
from cadx.app.clinic.lab_inbox import Received, Waiting
from cadx.app.clinic.lists import ClinicList
from cadx.app.clinic.missing import Gap
from cadx.domain.clinic.lab_results import LabResult
from cadx.domain.clinic.lab_rows import one_line
from cadx.domain.study import Patient
from cadx.reports.spreadsheets import Cell

T = TypeVar("T")
_WHO = ("patient", "patient ID")


def of_missing(gaps: Sequence[Gap]) -> ClinicList:
    columns: dict[str, Callable[[Gap], Cell]] = {
        "kind": lambda gap: gap.kind,
        "patient": lambda gap: gap.case.patient_name,
        "patient ID": lambda gap: gap.case.patient_id,
        "exam": lambda gap: gap.case.date,
        "accession": lambda gap: gap.case.accession,
        "reader": lambda gap: gap.case.reader,
        "missing": lambda gap: gap.detail,
    }
    on_paper = [(0.14, ["kind"]), (0.22, _WHO), (0.24, ["exam", "accession", "reader"]), (0.4, ["missing"])]
    return _list("Missing data", columns, on_paper, gaps)


def of_inbox(waiting: Sequence[Waiting]) -> ClinicList:
    columns: dict[str, Callable[[Waiting], Cell]] = {
        "row": lambda one: one.received.id,
        "alert": lambda one: "may be cancer" * one.received.may_be_cancer,
        "ID as written": lambda one: one.received.row["patient id"],
        "name as written": lambda one: Patient("", one.received.row.name).display_name if one.received.row.name else "",
        "date": lambda one: one.received.row.written_date,
        "specimen": lambda one: one.received.row["specimen number"],
        "site": lambda one: one.received.row["site"],
        "words": lambda one: one_line(one.received.row.words),
        "proposed patient": lambda one: str(one.chart or ""),
        "proposed lesion": lambda one: one.lesion,
        "proposed result": lambda one: one.match.filing.result,
        "why it waits": lambda one: one.why,
    }
    written, proposed = ["ID as written", "date", "specimen"], ["proposed patient", "proposed result"]
    on_paper = [(0.1, ["row", "alert"]), (0.16, written), (0.3, ["words"]), (0.22, proposed), (0.22, ["why it waits"])]
    return _list("Pathology inbox", columns, on_paper, waiting)


def of_dismissed(dismissed: Sequence[Received]) -> ClinicList:
    columns: dict[str, Callable[[Received], Cell]] = {
        "row": lambda one: one.id,
        "alert": lambda one: "may be cancer" * one.may_be_cancer,
        "ID as written": lambda one: one.row["patient id"],
        "date": lambda one: one.row.written_date,
        "words": lambda one: one_line(one.row.words),
        "dismissed by": lambda one: one.settled_by,
        "reason": lambda one: one.dismissal,
    }
    why = ["dismissed by", "reason"]
    on_paper = [(0.12, ["row", "alert"]), (0.2, ["ID as written", "date"]), (0.4, ["words"]), (0.28, why)]
    return _list("Dismissed pathology", columns, on_paper, dismissed)


def of_concordance(pairings: Sequence[Pairing]) -> ClinicList:
    columns: dict[str, Callable[[Pairing], Cell]] = {
        "id": lambda one: one.result.id,
        "patient": lambda one: one.chart.patient.display_name,
        "patient ID": lambda one: one.chart.patient.patient_id,
        "lesion": lambda one: str(one.reported),
        "taken": lambda one: one.result.date,
        "result": lambda one: one.result.result,
        "diagnosis": lambda one: one_line(one.result.diagnosis),
        "caution": lambda one: one.caution,
    }
    on_paper = [(0.22, _WHO), (0.24, ["lesion"]), (0.14, ["taken", "result"]), (0.4, ["diagnosis", "caution"])]
    return _list("Awaiting concordance", columns, on_paper, pairings)


def of_results(results: Sequence[tuple[LabResult, Patient]]) -> ClinicList:
    columns: dict[str, Callable[[tuple[LabResult, Patient]], Cell]] = {
        "id": lambda one: one[0].id,
        "patient": lambda one: one[1].display_name,
        "patient ID": lambda one: one[1].patient_id,
        "taken": lambda one: one[0].date,
        "side": lambda one: one[0].side,
        "result": lambda one: one[0].result,
        "diagnosis": lambda one: one_line(one[0].diagnosis),
        "specimen": lambda one: one[0].specimen,
        "procedure": lambda one: one[0].procedure,
        "size mm": lambda one: one[0].size_mm,
        "positive nodes": lambda one: one[0].positive_nodes,
        "concordance": lambda one: {True: "concordant", False: "discordant", None: ""}[one[0].concordant],
        "concordance by": lambda one: one[0].concordance_by,
    }
    on_paper = [(0.24, _WHO), (0.16, ["taken", "specimen"]), (0.2, ["side", "result"]), (0.4, ["diagnosis"])]
    return _list("Pathology results", columns, on_paper, results)


def _list(
    title: str,
    columns: Mapping[str, Callable[[T], Cell]],
    on_paper: Sequence[tuple[float, Sequence[str]]],
    items: Sequence[T],
) -> ClinicList:
    rows = [{name: cell(item) for name, cell in columns.items()} for item in items]
    return ClinicList(title, list(columns), on_paper, rows)
