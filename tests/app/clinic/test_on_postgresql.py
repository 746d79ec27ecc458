"""The clinic's queries give the same answers on PostgreSQL."""

from datetime import date

from cadx.app.admin import sharing
from cadx.app.clinic import concordance, follow_ups, lab_import, lab_inbox, missing, pathology, statistics
from cadx.app.demo.history import simulate_year
from cadx.app.session import Session
from cadx.domain.clinic.figures import Selection
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.progress import Progress
from support.postgres import PASSWORD, postgres


def test_a_clinic_moved_to_a_server(tmp_path):
    lab = tmp_path / "lab.csv"
    lab.write_text(f"MRN,Date,Result\nSIM0001,{date.today()},dcis\nNOBODY,{date.today()},B5\n")

    def answers(session):
        return (
            statistics.run(session, Selection(start=date(2000, 1, 1), indication="screening")),
            statistics.open_run(session, saved),
            missing.check(session),
            follow_ups.list_follow_ups(session),
            pathology.list_results(session),
            concordance.awaiting(session),
            [line.match.filing for line in lab_import.preview(session, lab, Laboratory(), Progress())],
        )

    with postgres() as server:
        with Session.open() as local:
            simulate_year(local, date.today(), Progress())
            saved = statistics.save_run(local, statistics.run(local, Selection()), "Before")
            before = answers(local)
            sharing.move_to_server(local, server.new_database(), PASSWORD, tmp_path / "images", Progress())
        with Session.open() as shared:
            assert shared.store.database.shared and answers(shared) == before
            for _ in range(2):
                lab_import.import_file(shared, lab, Laboratory(), Progress())
            stranger = lab_inbox.waiting(shared)[-1].received
            lab_inbox.dismiss(shared, stranger.id, "Not our patient")
            assert [one.row["patient id"] for one in lab_inbox.dismissed(shared)] == ["NOBODY"]
            still_open = follow_ups.list_follow_ups(shared)
            follow_ups.add_note(shared, still_open[0].follow_up.id, "Moved away.", "closed")
            assert follow_ups.list_follow_ups(shared) == still_open[1:]
