"""An export's folder comes right after damage, a kill or a second writer."""

import json
import shutil
import sys
from datetime import date

import pytest

from cadx.app.research import releasing, reviewing
from cadx.app.research.cohort import Cohort
from cadx.app.studies import patients
from cadx.deid import PLAIN
from cadx.domain.errors import CancelledError, ConflictError
from cadx.domain.progress import Progress
from cadx.storage.records import opt_outs, preferences
from support.cohort import BETH, add_plain_study, files, is_whole, labels
from support.samples import a_study

TABLES = {"labels.csv", "dictionary.csv", "export.json", "SHA256SUMS"}


@pytest.fixture
def study(session, tmp_path):
    return add_plain_study(session, tmp_path / "in", a_study())


def prepared(session, out, cohort=None, options=None):
    return reviewing.prepare(session, out, None, cohort, options, Progress())


def while_writing(act):
    """A progress that acts when the last item has been handed out."""
    return Progress(lambda _, done, total: act() if done == total else None)


def test_every_damaged_or_lost_file_is_written_again(searched, session, out):
    review = reviewing.prepare(session, out, None, None, None, Progress(), layouts=["nnunet", "coco"])
    releasing.release(session, review, Progress())
    sound = files(out)
    one_of_each = {name.split("/")[0]: name for name in sound}
    assert len(one_of_each) == 12
    for kinds in (["dicom", "reports"], ["crops"], ["contact-sheets"], ["nnunet", "labels.csv"], ["export.json"]):
        for name in map(one_of_each.get, kinds):
            (out / name).write_bytes(sound[name][:-1] + bytes([sound[name][-1] ^ 1]))
        releasing.release(session, prepared(session, out), Progress())
        assert files(out) == sound, kinds
    shutil.rmtree(out / "masks")
    (out / "png" / "notes.txt").write_text("A researcher's own.")
    assert releasing.release(session, prepared(session, out), Progress()).foreign == ["png/notes.txt"]
    assert files(out) == sound | {"png/notes.txt": b"A researcher's own."}


def test_a_killed_first_export_is_on_record_and_loses_a_patient_who_then_opts_out(
    study, session, export, cadx, out, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        # As after a kill, the files are there and nothing was tidied.
        patch.setattr(releasing, "_finish", lambda *_: sys.exit())
        releasing.release(session, prepared(session, out), Progress())
    assert list(out.rglob("*.dcm")) and not (out / "SHA256SUMS").exists()
    assert '"finished": false' in cadx("project", "show", out, "--json").out
    patients.set_opted_out(session, study.id, True)
    assert (export()["opted_out"], {path.name for path in out.rglob("*")}) == (1, TABLES)


def test_what_may_no_longer_leave_is_gone_before_anything_is_written(study, session, export, out, tmp_path):
    add_plain_study(session, tmp_path / "in", a_study(BETH))
    export()
    patients.set_opted_out(session, study.id, True)
    seen, review = [], prepared(session, out, options=PLAIN)

    def cancel(*_):
        seen.extend(files(out))
        raise CancelledError

    with pytest.raises(CancelledError):
        releasing.release(session, review, Progress(cancel))
    assert {name for name in seen if not name.startswith(".")} == {"dictionary.csv", "export.json"}
    assert set(files(out)) == TABLES


@pytest.mark.parametrize("refusal", ["widening", "unread text", "restore"])
def test_a_refused_export_adds_nothing_but_still_takes_out_who_opted_out(searched, export, cadx, out, session, refusal):
    export("--date", "20200101-", "--layout", "coco")
    annas, beths = sorted(labels(out), key=lambda row: row["study_category"], reverse=True)
    before = files(out)
    patients.set_opted_out(session, searched[1].id, True)
    if refusal == "restore":
        preferences.put_fact(session.store, opt_outs.RESTORED, "2026-01-01T00:00:00+00:00")
    done = cadx("export", out, *{"widening": ["--all"], "unread text": ["--free-text", "--yes"]}.get(refusal, []))
    assert (done.code, "taken out of the folder: 1" in done.err, labels(out)) == (1, True, [annas])
    assert not [name for name in (beths["patient"], beths["study"], "sheet-", "SHA256SUMS") if name in str(files(out))]
    assert all(files(out)[name] == content for name, content in before.items() if annas["study"] in name)
    assert beths["study"] in json.loads(cadx("project", "show", out, "--json").out)["releases"][-1]["removed"]
    opt_outs.confirm(session.store)
    assert (export()["written"], is_whole(out)) == (0, True)


def test_loose_files_cannot_be_written_into_an_export_and_others_are_named(study, export, cadx, out, tmp_path):
    export()
    assert "leave with the export" in cadx("deid", tmp_path / "in", out / "more", "--headers-only").err
    assert is_whole(out)
    (out / "links.csv").write_text("patient_id,patient")
    assert "hand it over: links.csv" in cadx("export", out).err


def test_an_opt_out_while_the_files_are_written_counts(study, session, out):
    progress = while_writing(lambda: patients.set_opted_out(session, study.id, True))
    assert (releasing.release(session, prepared(session, out), progress).images, set(files(out))) == (0, TABLES)


def test_a_second_export_to_the_folder_is_refused_and_harms_nothing(study, session, cadx, out, tmp_path):
    stale = prepared(session, out)
    add_plain_study(session, tmp_path / "in", a_study(BETH))
    narrower, answers = prepared(session, out, Cohort(until=date(2030, 1, 1))), []
    releasing.release(session, prepared(session, out), while_writing(lambda: answers.append(cadx("export", out))))
    assert [(one.code, "Another run" in one.err) for one in answers] == [(1, True)]
    for review in (stale, narrower):
        with pytest.raises(ConflictError, match="meanwhile"):
            releasing.release(session, review, Progress())
    assert is_whole(out) and len(labels(out)) == 2
