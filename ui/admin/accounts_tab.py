"""Accounts and passwords."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from cadx.app.admin import accounts
from cadx.app.session import Session
from cadx.domain.access import Role, User
from cadx.ui import theme
from cadx.ui.jobs import Jobs
from cadx.ui.widgets.blocks import Choice, button, column, label, row
from cadx.ui.widgets.form_dialog import FormDialog
from cadx.ui.widgets.page import Page
from cadx.ui.widgets.table import Table

_ROLES = (
    "A radiologist reads and signs. An admin does everything but write reports. "
    "A researcher sees statistics and cleaned exports, never a patient."
)
_PASSWORD_RULE = f"A password has at least {accounts.SHORTEST_PASSWORD} characters."


def _roles() -> Choice:
    return Choice((role.capitalize(), role) for role in Role)


def ask_own_password(parent: QWidget, session: Session, jobs: Jobs, said: Callable[[str], object]) -> None:
    """Ask for the user's old and new password, and change it. Any role may."""
    form = FormDialog(parent, jobs, "Change your password", _PASSWORD_RULE)
    form.secret("Current password").secret("New password", new=True).run(
        "Change",
        lambda typed, _: accounts.change_own_password(session, typed["Current password"], typed["New password"]),
        lambda _: said("Your password was changed."),
    )


class AccountsTab(Page):
    changed = Signal()

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.table = Table(
            {
                "Login": lambda user: user.login,
                "Name": lambda user: user.name,
                "Role": lambda user: user.role.capitalize(),
                "State": lambda user: "Active" if user.active else "Disabled",
            },
            "There are no accounts, so whoever uses this computer's login may do everything.\n"
            "Add an admin to require a login.",
            lambda user: None if user.active else theme.MUTED,
        )
        self.add = button("Add account…", self._add, "primary")
        self.edit, self.password = button("Change…", self._edit), button("Set password…", self._set_password)
        self.table.opened.connect(lambda _: self._edit())
        self.table.selected.connect(self._enable)
        self._enable()
        self.setLayout(
            column(row(self.add, self.edit, self.password, None), self.table, label(_ROLES, "muted"), margin=10)
        )

    def refresh(self) -> None:
        self.jobs.run(
            self,
            lambda _: accounts.list_accounts(self.session),
            lambda users: self.table.show_rows(users, lambda user: user.login),
        )

    def _enable(self) -> None:
        for act in (self.edit, self.password):
            act.setEnabled(self.table.current is not None)

    def _done(self, message: str) -> None:
        self.said.emit(message)
        self.refresh()
        self.changed.emit()

    def _add(self) -> None:
        is_first = not self.table.rows
        note = "The first account is an admin. From now on everyone logs in, so keep this password safe. " * is_first
        form = FormDialog(self, self.jobs, "Add an account", note + _PASSWORD_RULE)
        form.text("Login").text("Name", hint="As on signed reports")
        form.choice("Role", _roles(), Role.ADMIN if is_first else Role.RADIOLOGIST).secret("Password", new=True).run(
            "Add",
            lambda typed, _: accounts.add_account(
                self.session, typed["Login"], typed["Name"], typed["Role"], typed["Password"]
            ),
            lambda user: self._done(f"Added {user.login}."),
        )

    def _edit(self) -> None:
        user: User = self.table.current
        form = (
            FormDialog(self, self.jobs, f"Change {user.login}")
            .text("Name", user.name)
            .choice("Role", _roles(), user.role)
        )
        form.choice("State", Choice([("Active", True), ("Disabled", False)]), user.active).run(
            "Save",
            lambda typed, _: accounts.change_account(
                self.session, user.login, name=typed["Name"], role=typed["Role"], active=typed["State"]
            ),
            lambda _: self._done(f"Changed {user.login}."),
        )

    def _set_password(self) -> None:
        user: User = self.table.current
        FormDialog(self, self.jobs, f"Set the password of {user.login}", _PASSWORD_RULE).secret(
            "Password", new=True
        ).run(
            "Set",
            lambda typed, _: accounts.reset_password(self.session, user.login, typed["Password"]),
            lambda _: self.said.emit(f"The password of {user.login} was set."),
        )
