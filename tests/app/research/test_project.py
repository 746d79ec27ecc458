"""A project keeps its cohort, its profile, its pseudonyms and its record."""

import csv
import json
from datetime import date

import pytest
from openpyxl import load_workbook

from cadx.app.research.scope import Criteria
from cadx.app.session import Session
from cadx.domain.study import Patient
from cadx.storage import tables
from support.cohort import BETH, add_plain_study, files, labels
from support.reports import NORMAL
from support.samples import a_study
from support.workspaces import signed

CORA = Patient("0055501", "Thirdwoman^Cora", born=date(1961, 2, 3), sex="F")


@pytest.fixture
def two(session, tmp_path):
    """Anna's study is signed as normal, and Beth's is unread."""
    anna = add_plain_study(session, tmp_path / "in", a_study())
    signed(session, anna.id, NORMAL)
    return anna, add_plain_study(session, tmp_path / "in", a_study(BETH, date(2025, 6, 1), "ACC0042"))


def test_a_folder_keeps_its_cohort_and_profile_and_widening_needs_a_yes(two, export, cadx, out, session, tmp_path):
    (tmp_path / "list.csv").write_text("Accession\nacc7731\nACC0042\n")
    export("--category", "1", "--date", "20260101-", "--accessions", tmp_path / "list.csv", "--plain")
    first = files(out)
    assert not [secret for secret in ("2026", "7731") if secret in str(json.loads(first["export.json"])["scope"])]
    moved = out.rename(tmp_path / "moved")
    assert (export(folder=moved)["written"], files(moved)) == (0, first)
    for wider in (["--all"], ["--category", "1"], ["--no-plain"], ["--free-text", "--reviewed"]):
        refused = cadx("export", moved, *wider)
        assert (refused.code, "add --yes" in refused.err, files(moved)) == (1, True, first), wider

    assert export("--all", "--yes", folder=moved)["written"] == 1
    assert {(row["date"], row["age"]) for row in labels(moved)} == {("", "")}
    assert all(files(moved)[name] == content for name, content in first.items() if name.endswith(".dcm"))
    # A narrower cohort needs no yes. What the folder holds stays, and nothing more comes in outside it.
    export("--date", "20270101-", folder=moved)
    add_plain_study(session, tmp_path / "in", a_study(CORA))
    assert export(folder=moved)["studies"] == 2

    record = json.loads(cadx("project", "show", moved, "--json").out)
    assert (record["cohort"], record["profile"]) == ("studies from 2027-01-01", "plain")
    told = [(one["studies"], len(one["added"]), len(one["widened"]), one["finished"]) for one in record["releases"]]
    assert told == [(1, 1, 0, True), (1, 0, 0, True), (2, 1, 1, True), (2, 0, 0, True), (2, 0, 0, True)]
    assert {one["login"] for one in record["releases"]} == {session.user.login}


@pytest.mark.parametrize(
    ("kept", "asked", "is_covered"),
    [
        ({}, {"categories": ("4",), "since": date(2026, 1, 1)}, True),
        ({"categories": ("4", "5")}, {"categories": ("4A",)}, True),
        ({"categories": ("4A",)}, {"categories": ("4",)}, False),
        ({"categories": ("4",)}, {"pathology": "any"}, False),
        ({"until": date(2026, 1, 1)}, {"since": date(2025, 1, 1)}, False),
        ({"since": date(2026, 1, 1)}, {"since": date(2025, 1, 1)}, False),
        ({"pathology": "any"}, {"pathology": "benign"}, True),
        ({"pathology": "any"}, {}, False),
        ({"pathology": "benign"}, {"pathology": "any"}, False),
        ({"listed": ("a", "b")}, {"listed": ("b",)}, True),
        ({"listed": ("a", "b")}, {"listed": ("b", "c")}, False),
    ],
)
def test_a_cohort_is_wider_if_any_study_could_come_in_by_it(kept, asked, is_covered):
    assert Criteria(**kept).covers(Criteria(**asked)) is is_covered


def test_an_empty_option_is_an_error_and_never_everything(two, cadx, out):
    empty = [(f"--{name}", "") for name in ("category", "date", "pathology", "accessions", "pacs", "project", "layout")]
    for options in [*empty, ("--category", ","), ("--date", "-"), ("--category", "1", "--category", " ")]:
        assert (cadx("export", out, *options).code, out.exists()) == (1, False), options


def test_projects_cannot_be_joined_or_mixed(two, export, cadx, tmp_path):
    export("--project", "P", "--category", "1", folder=tmp_path / "a")
    export("--project", "P", folder=tmp_path / "b")
    export("--project", "Q", folder=tmp_path / "c")
    assert files(tmp_path / "a") == files(tmp_path / "b")
    names = [{row[key] for row in labels(tmp_path / f) for key in ("patient", "study")} for f in "ac"]
    assert names[0].isdisjoint(names[1])
    assert "another project" in cadx("export", tmp_path / "a", "--project", "Q").err
    assert "holds other files" in cadx("export", tmp_path / "in").err
    assert "inside the export" in cadx("export", tmp_path / "a" / "more").err


@pytest.mark.parametrize("profile", ["--plain", "--no-plain"])
def test_a_folder_that_kept_no_scope_keeps_to_what_it_holds(two, export, cadx, out, session, profile):
    export("--category", "1", profile)
    before, manifest = labels(out), json.loads((out / "export.json").read_bytes())
    older = {name: manifest[name] for name in ("project", "check", "items")}
    (out / "export.json").write_text(json.dumps({**older, "format": 1}))
    with session.store.database.write() as db:
        db.execute(tables.projects.delete())
    out.rename(kept := out.with_name("kept"))
    assert "every study would leave" in cadx("export", out).err
    kept.rename(out)
    assert (export()["written"], labels(out)) == (0, before)
    assert "add --yes" in cadx("export", out, "--category", "1,2").err


def test_after_a_restore_a_new_patient_gets_nobodys_pseudonym(cadx, export, out, session, tmp_path, monkeypatch):
    monkeypatch.setenv("CADX_BACKUP_PASSPHRASE", "a long test passphrase")
    add_plain_study(session, tmp_path / "in", a_study(day=date(2020, 1, 1)))
    add_plain_study(session, tmp_path / "in", a_study())
    assert cadx("backup", tmp_path / "backup").code == 0
    beth = add_plain_study(session, tmp_path / "in", a_study(BETH))
    signed(session, beth.id, NORMAL)
    export("--date", "20260101-", "--plain")
    annas, beths = sorted(labels(out), key=lambda row: row["report"])

    monkeypatch.setenv("CADX_WORKSPACE", str(tmp_path / "restored"))
    assert cadx("restore", tmp_path / "backup").code == 0
    with Session.open(str(tmp_path / "restored")) as restored:
        assert add_plain_study(restored, tmp_path / "in", a_study(CORA)).id == beth.id
    ways_out = ["export", out], ["export", out, "--review", tmp_path / "s"], ["project", "link", out, tmp_path / "l"]
    assert all("confirm-opt-outs" in cadx(*command).err for command in ways_out)
    assert len(labels(out)) == 2
    assert cadx("patient", "confirm-opt-outs").code == 0
    export()
    (coras,) = (row for row in labels(out) if row != annas)
    assert (len(labels(out)), coras["date"], coras["report"]) == (2, "", "")
    assert not [name for name in ("patient", "study") if beths[name] in str(files(out))]


def test_rows_without_a_seed_do_not_share_a_pseudonym(two, export, out, session):
    with session.store.database.write() as db:
        for table in (tables.patients, tables.studies, tables.images):
            db.execute(table.update().values(alias_seed=""))
    assert [export()[count] for count in ("patients", "studies", "written")] == [2, 2, 0]


def test_the_link_table_is_logged_and_lies_outside(two, export, cadx, out, session, tmp_path):
    export()
    (tmp_path / "shortcut").symlink_to(out / "png")
    assert "inside an export" in cadx("project", "link", out, tmp_path / "shortcut" / "links.csv").err
    assert cadx("project", "link", out, tmp_path / "links.csv").code == 0
    links = list(csv.DictReader((tmp_path / "links.csv").read_text("utf-8-sig").splitlines()))
    ages = {row["patient"]: row["age"] for row in labels(out)}
    assert {row["patient_id"]: ages[row["patient"]] for row in links} == {"0012345": "55", "0099887": "90"}
    log = cadx("log", "--json", "--action", "link").out
    assert [entry["login"] for entry in json.loads(log)] == [session.user.login] * 3 and "0012345" not in log

    cadx("patient", "opt-out", two[1].id)
    assert "left out: 1" in cadx("project", "link", out, tmp_path / "links.xlsx").err
    assert [row[0] for row in load_workbook(tmp_path / "links.xlsx").active.values] == ["patient_id", "0012345"]
