"""cadx accounts and cadx log."""

from typing import Annotated

import typer

from cadx.cli.context import AsJson, open_session, say, show
from cadx.cli.passwords import secret
from cadx.domain.access import Role

commands = typer.Typer()
accounts = typer.Typer(help="Who may use the workspace, and in which role.", no_args_is_help=True)
commands.add_typer(accounts, name="accounts")


def _new_password() -> str:
    return secret("CADX_NEW_PASSWORD", "new password", new=True)


@accounts.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the accounts."""
    from cadx.app.admin.accounts import list_accounts

    with open_session() as session:
        show([vars(user) for user in list_accounts(session)], as_json, empty="No accounts: a single-user workspace.")


@accounts.command()
def add(
    login: str,
    role: Annotated[Role, typer.Option(case_sensitive=False, help="The first account must be an admin.")],
    name: Annotated[str, typer.Option(help="As it is to appear on signed reports.")] = "",
) -> None:
    """Add an account. Its password comes from a prompt or CADX_NEW_PASSWORD."""
    from cadx.app.admin.accounts import add_account

    with open_session() as session:
        say(f"Added {add_account(session, login, name, role, _new_password()).login}.")


@accounts.command()
def change(
    login: str,
    role: Annotated[Role | None, typer.Option(case_sensitive=False)] = None,
    name: str | None = None,
    active: Annotated[bool | None, typer.Option("--enable/--disable", help="A disabled account cannot log in.")] = None,
) -> None:
    """Change an account's role or name, or disable it."""
    from cadx.app.admin.accounts import change_account

    with open_session() as session:
        change_account(session, login, name=name, role=role, active=active)
    say(f"Changed {login}.")


@accounts.command()
def password(login: Annotated[str, typer.Argument(help="For an admin: whose. Default: your own.")] = "") -> None:
    """Set a new password, from a prompt or CADX_NEW_PASSWORD."""
    from cadx.app.admin.accounts import change_own_password, reset_password

    with open_session() as session:
        if login:
            reset_password(session, login, _new_password())
        else:
            change_own_password(session, secret("CADX_PASSWORD", "current password"), _new_password())
    say("The password was changed.")


@commands.command()
def log(
    user: Annotated[str, typer.Option(help="A login.")] = "",
    action: Annotated[str, typer.Option(help="A part of the action, such as 'export'.")] = "",
    study: Annotated[int | None, typer.Option(help="A study's id.")] = None,
    date: Annotated[str, typer.Option(help="A day, or FROM-TO.")] = "",
    limit: Annotated[int, typer.Option(min=0, max=10**9, help="The newest so many; 0 for all.")] = 1000,
    as_json: AsJson = False,
) -> None:
    """Show who viewed, changed, exported or erased what."""
    from cadx.app.admin.accounts import LogFilter, read_log
    from cadx.domain.archive import date_range
    from cadx.domain.dates import local_minute

    with open_session() as session:
        entries = read_log(session, LogFilter(user, action, study, *date_range(date), limit or None))
    rows = [vars(entry) | {"at": entry.at.isoformat() if as_json else local_minute(entry.at)} for entry in entries]
    show(rows, as_json, ["at", "login", "action", "study", "detail"])
    if limit and len(entries) == limit:
        say(f"These are the newest {limit}. Give --limit 0 for all.")
