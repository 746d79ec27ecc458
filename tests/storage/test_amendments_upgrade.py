"""The upgrade gives reports of earlier releases the rows that signing them now would."""

import json

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import select, update

from cadx.storage.migrations.versions import r0004_amendments
from cadx.storage.records import accounts
from cadx.storage.tables import exams
from support.clinic import Clinic, a_lesion


def test_history_descriptors_and_accounts_are_filled(either):
    clinic, store = Clinic(either), either.store
    early = clinic.exam("a", "2024-03-01", "1", composition="heterogeneous")
    amended = clinic.exam("b", "2024-03-01", "0", indication="screening")
    clinic.sign(amended, "0", kind="withdrawal")
    clinic.sign(amended, "4", a_lesion("3", "right", management="tissue diagnosis"), a_lesion("4A"), examined="left")
    # The first was signed by a system user of that name, before the account was made.
    log = [("kim", "signed", early), ("kim", "logged in", None), ("lee", "logged in", None)]
    for entry in [*log, ("kim", "signed", amended), ("lee", "signed an addendum", amended)]:
        accounts.log(store, *entry, "")
    with store.database.write() as db:
        query = select(*exams.c["terms", "login", "history"]).order_by(exams.c.study)
        first, second = db.execute(query).all()
        db.execute(update(exams).values(terms="{}", history=None))
        with Operations.context(MigrationContext.configure(db)):
            r0004_amendments.upgrade()
        filled = db.execute(query).all()
    assert filled[0] == first == ('{"composition": ["heterogeneous"]}', "", None) and filled[1].login == "lee"
    expected = [
        {**entry, "login": login} for entry, login in zip(json.loads(second.history), ["kim", "lee"], strict=True)
    ]
    for entry in (history := json.loads(filled[1].history)):
        entry["signed_at"] = entry["signed_at"].replace("Z", "+00:00")
    assert history == expected
