import json
from datetime import date, timedelta

import pytest

from cadx.app.admin import accounts
from cadx.app.admin.accounts import LogFilter
from cadx.app.session import Session
from cadx.app.studies import viewing
from cadx.domain.access import Role
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError, RefusedError
from cadx.storage.records.accounts import password_hash
from support.workspaces import PASSWORD, add_one_of_each_role, imported, signed


def test_the_first_account_is_an_admin_and_ends_single_user_use(session):
    with pytest.raises(ConflictError, match="first account must be an admin"):
        accounts.add_account(session, "reader", "", Role.RADIOLOGIST, PASSWORD)
    accounts.add_account(session, " Boss ", "Test Boss", Role.ADMIN, PASSWORD)
    assert session.user.login == "boss"
    assert password_hash(session.store, "boss").startswith("$argon2id$")
    with Session.open() as stranger, pytest.raises(RefusedError, match="Log in"):
        accounts.list_accounts(stranger)
    with pytest.raises(ConflictError, match="exists already"):
        accounts.add_account(session, "BOSS", "", Role.ADMIN, PASSWORD)


@pytest.mark.parametrize(
    ("login", "name", "password"),
    [("a b", "", PASSWORD), ("", "X", PASSWORD), ("a", "x" * 65, PASSWORD), ("a", "", "short"), ("a" * 9, "", "A" * 9)],
)
def test_a_bad_login_name_or_password_makes_no_account(session, login, name, password):
    with pytest.raises(BadInputError):
        accounts.add_account(session, login, name, Role.ADMIN, password)
    assert not session.has_accounts


def test_the_last_admin_stays_and_other_changes_take_effect_at_once(session):
    add_one_of_each_role(session)
    for change in ({"active": False}, {"role": Role.RADIOLOGIST}):
        with pytest.raises(ConflictError, match="last admin"):
            accounts.change_account(session, "admin", **change)
    with pytest.raises(NotFoundError):
        accounts.change_account(session, "nobody", active=False)

    with Session.open() as other:
        other.log_in("radiologist", PASSWORD)
        accounts.change_account(session, "radiologist", role=Role.ADMIN)
        accounts.change_account(other, "admin", active=False)
        with pytest.raises(RefusedError):
            accounts.list_accounts(session)
        with pytest.raises(RefusedError):
            session.log_in("admin", PASSWORD)
        assert [user.login for user in accounts.list_accounts(other) if not user.active] == ["admin"]


def test_changing_your_own_password_needs_the_old_one(session):
    accounts.add_account(session, "admin", "", Role.ADMIN, PASSWORD)
    with pytest.raises(RefusedError):
        accounts.change_own_password(session, "a wrong guess", "another password")
    accounts.change_own_password(session, PASSWORD, "another password")
    with pytest.raises(RefusedError):
        session.log_in("admin", PASSWORD)
    session.log_in("admin", "another password")


def test_the_log_is_filtered_and_names_no_patient(session, tmp_path):
    first, second = imported(session, tmp_path)[0], imported(session, tmp_path)[0]
    viewing.open_study(session, second)
    signed(session, first)

    def actions(**wanted):
        return [(entry.action, entry.study) for entry in accounts.read_log(session, LogFilter(**wanted))]

    assert actions(study=first) == [("signed", first), ("drafted", first), ("imported", first)]
    assert actions(action="VIEW") == [("viewed", second)]
    assert actions(since=date.today(), until=date.max, limit=1) == [("signed", first)]
    assert actions(until=date.today() - timedelta(1)) == actions(login="nobody") == actions(action="%") == []
    assert "Tester" not in repr(accounts.read_log(session, LogFilter()))


def test_the_commands(cadx, monkeypatch):
    assert "CADX_NEW_PASSWORD" in cadx("accounts", "add", "boss", "--role", "admin").err
    monkeypatch.setenv("CADX_NEW_PASSWORD", PASSWORD)
    assert cadx("accounts", "add", "boss", "--role", "admin").code == 0
    assert "Log in" in cadx("accounts", "list").err
    monkeypatch.setenv("CADX_USER", "boss")
    monkeypatch.setenv("CADX_PASSWORD", PASSWORD)
    assert cadx("accounts", "add", "r", "--role", "Researcher", "--name", "Test R").code == 0
    assert cadx("accounts", "change", "r", "--disable").code == 0
    assert cadx("accounts", "password", "r").code == 0
    listed = json.loads(cadx("accounts", "list", "--json").out)
    assert listed[1] == {"login": "r", "name": "Test R", "role": "researcher", "active": False}
    logged = json.loads(cadx("log", "--action", "changed", "--json").out)
    assert [entry["action"] for entry in logged] == ["changed password", "changed account"]
