"""Letters about follow-ups, their templates, and patients' contact details."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cadx.cli.context import AsJson, StudyId, finish, open_session, print_json, say, show

commands = typer.Typer()
letters = typer.Typer(help="Letters to patients and referrers about follow-ups.", no_args_is_help=True)
contacts = typer.Typer(help="Patients' addresses and telephone numbers.", no_args_is_help=True)
commands.add_typer(letters, name="letters")
commands.add_typer(contacts, name="contacts")

TemplateName = Literal["letterhead", "recheck", "more-imaging", "biopsy", "result", "appointment", "other", "referrer"]
_TEMPLATE_BYTES = 100_000


@letters.command()
def make(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The PDF to write.")],
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Follow-ups. Default: all that are due.")
    ] = None,
    to: Annotated[Literal["patient", "referrer"], typer.Option()] = "patient",
    again: Annotated[bool, typer.Option("--again", help="Also those that have had this letter.")] = False,
    without_address: Annotated[
        bool, typer.Option("--without-address", help="Also for patients with no address, to hand over.")
    ] = False,
    two_sided: Annotated[bool, typer.Option("--two-sided", help="Add blank backs, to print on both sides.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Print their text, and make or note nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write letters as one PDF, and note each as a contact."""
    from cadx.app.clinic.letters import prepare, save_letters
    from cadx.domain.clinic.letters import Recipient

    with open_session() as session:
        mailing = prepare(session, Recipient(to), ids or (), again=again, without_address=without_address)
        if mailing.letters and not preview:
            save_letters(session, mailing, out, two_sided=two_sided, replace=again)
    rows = [
        {
            "patient_name": entries[0].case.patient_name,
            "patient_id": entries[0].case.patient_id,
            "template": template,
            "to": ", ".join(letter.address),
            "follow_ups": [entry.follow_up.id for entry in entries],
            "text": letter.text,
        }
        for letter, template, entries in mailing.letters
    ]
    if preview and not as_json:
        print(mailing.as_text())
    else:
        show(rows, as_json, ("patient_name", "patient_id", "template", "to"), "No letter was made.")
    if mailing.letters and not preview:
        say(f"Letters written to {out}: {len(rows):,}. Print on {'both sides' if two_sided else 'one side'}.")
    if mailing.repeats:
        say(f"Follow-ups that have had this letter: {mailing.repeats:,}. --again repeats it.")
    for warning in mailing.warnings:
        say(warning)
    finish([f"No letter for {cause}" for cause in mailing.skipped])


@letters.command()
def template(
    name: Annotated[TemplateName | None, typer.Argument(help="Default: list them with their placeholders.")] = None,
    file: Annotated[Path | None, typer.Option("--from", help="Replace it with this UTF-8 text. For admins.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Bring back the text that cadx comes with.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or change the text of a letter."""
    from cadx.app.clinic.letters import save_templates, templates
    from cadx.domain.clinic.letters import DEFAULTS, Template

    if (file or reset) and (not name or (file and reset)):
        raise typer.BadParameter("Name one template, with either --from or --reset.")
    with open_session() as session:
        if name and (file or reset):
            save_templates(session, {Template(name): _text_of(file) if file else DEFAULTS[Template(name)]})
            say(f"Saved the {name} template.")
            return
        texts = templates(session)
    rows = [{"name": one, "placeholders": " ".join(one.placeholders), "text": text} for one, text in texts.items()]
    if name and not as_json:
        print(texts[Template(name)])
    else:
        show([row for row in rows if name in (None, row["name"])], as_json, ("name", "placeholders"))


def _text_of(file: Path) -> str:
    from cadx.domain.errors import BadInputError

    with file.open(encoding="utf-8-sig") as stream:
        try:
            return stream.read(_TEMPLATE_BYTES)
        except UnicodeDecodeError:
            raise BadInputError(f"{file.name} is not UTF-8 text. Save it as plain text in UTF-8.") from None


@contacts.command("show")
def show_details(study: StudyId, as_json: AsJson = False) -> None:
    """Show the contact details of a study's patient."""
    from cadx.app.clinic.contacts import get_details
    from cadx.app.studies.worklist import get_study

    with open_session() as session:
        found = get_study(session, study)
        details = dict(get_details(session, found.patient_row_id))
    row = {"patient_name": found.patient.display_name, "patient_id": found.patient.patient_id, **details}
    if as_json:
        print_json(row)
    else:
        show([{**row, "address": ", ".join(row["address"].splitlines())}], False)


@contacts.command("set")
def set_details(
    study: StudyId,
    address: Annotated[list[str] | None, typer.Option(metavar="LINE", help="Repeat it for each line.")] = None,
    phone: Annotated[str | None, typer.Option()] = None,
    email: Annotated[str | None, typer.Option()] = None,
) -> None:
    """Enter the contact details of a study's patient. An empty text clears a field."""
    from cadx.app.clinic import contacts
    from cadx.app.studies.worklist import get_study

    given = {"address": "\n".join(address) if address else None, "phone": phone, "email": email}
    if not (fields := {name: value for name, value in given.items() if value is not None}):
        raise typer.BadParameter("Give --address, --phone or --email.")
    with open_session() as session:
        found = get_study(session, study)
        contacts.set_details(session, found.patient_row_id, fields)
    say(f"Saved for {found.patient.display_name} (ID {found.patient.patient_id}).")


@contacts.command("import")
def import_details(file: Annotated[Path, typer.Argument(help="A CSV or xlsx table.")], as_json: AsJson = False) -> None:
    """Take contact details from a table. A row's ID, name and birth date must be a patient's."""
    from cadx.app.clinic import contacts

    with open_session() as session:
        done = contacts.import_details(session, file)
    if as_json:
        print_json(done._asdict())
    say(f"Patients whose details changed: {done.changed:,}. Already the same: {done.unchanged:,}.")
    finish(done.skipped)
