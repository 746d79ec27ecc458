"""`cadx missing`."""

import typer

from cadx.cli.context import AsJson, open_session, print_json, show
from cadx.cli.follow_ups import COLUMNS, as_row
from cadx.cli.lists import Out, save

commands = typer.Typer()


@commands.command()
def missing(out: Out = None, as_json: AsJson = False) -> None:
    """Missing data and open follow-ups. `--out` writes the missing data."""
    from cadx.app.clinic import follow_ups, pathology_lists
    from cadx.app.clinic.missing import check

    with open_session() as session:
        found, waiting = check(session), [as_row(entry) for entry in follow_ups.list_follow_ups(session)]
        if out:
            save(session, pathology_lists.of_missing(found.gaps), out)
    gaps = [
        {"kind": gap.kind, **gap.case._asdict(), "study": gap.case.study or None}
        | {"detail": gap.detail, "fields": gap.fields}
        for gap in found.gaps
    ]
    counts = {"by_kind": found.by_kind, "by_field": found.by_field, "by_reader": found.by_reader}
    if as_json:
        print_json({"format": 1, **counts, "missing": gaps, "follow_ups": waiting})
    if as_json or out:
        return
    if cancers := found.by_kind["possible cancer"]:
        print(f"Possible cancers that wait in `cadx pathology inbox`: {cancers}\n")
    print(f"Open follow-ups: {len(waiting)}")
    show(waiting, False, COLUMNS)
    print(f"\nMissing data: {len(gaps)}")
    show(gaps, False, ("kind", "study", "date", "patient_name", "patient_id", "reader", "detail"))
    for name, numbers in counts.items():
        if any(numbers.values()):
            print()
            show([{name: label, "count": number} for label, number in numbers.items()], False)
