"""A laboratory's table, and what a clinic has after importing it."""

from cadx.app.clinic import follow_ups, pathology

DAY = "2024-01-10"


HEADER = "MRN,Biopsy date,Side,Result,Diagnosis"


def fits(matches):
    return [match.fit for match in matches]


def stored(session):
    return sorted((patient.patient_id, entry.result) for entry, patient in pathology.list_results(session))


def chased(session, kind="biopsy"):
    return sorted(
        entry.case.patient_id for entry in follow_ups.list_follow_ups(session) if entry.follow_up.kind == kind
    )
