"""Studies and reports in a real workspace."""

import tempfile
from pathlib import Path

from cadx.app.reporting import drafts
from cadx.app.studies.importing import import_paths
from cadx.domain import templates
from cadx.domain.lesion import Lesion, Side
from cadx.domain.progress import Progress
from support.samples import an_image, saved


def imported(session, *datasets):
    """The id of the first study that the datasets make."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [saved(dataset, Path(folder) / f"{n}.dcm") for n, dataset in enumerate(datasets or [an_image()])]
        result = import_paths(session, paths, Progress())
    assert result.failures == []
    return result.studies[0]


def a_lesion(**changes):
    return templates.fibroadenoma(Lesion(side=Side.LEFT, clock=2, distance_cm=3, size_mm=(10, 6, 8))).but(**changes)


def drafted(session, study, *lesions, **fields):
    blank = drafts.blank_report(session, study)
    draft = blank.but(lesions=lesions, **fields) if lesions else templates.normal(blank.but(**fields))
    return drafts.save_draft(session, study, drafts.report_state(session, study).revision, draft)


def signed(session, study, *lesions, **fields):
    return drafts.sign(session, study, drafted(session, study, *lesions, **fields).revision)
