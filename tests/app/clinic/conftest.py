"""A clinic, and the tables that its laboratory sends."""

import pytest

from cadx.app.clinic import lab_import
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.progress import Progress
from support.clinic import Clinic
from support.laboratory import HEADER, fits


@pytest.fixture
def clinic(session):
    return Clinic(session)


@pytest.fixture
def table(tmp_path):
    def write(*lines, header=HEADER, encoding="utf-8"):
        (path := tmp_path / "lab.csv").write_text("\n".join([header, *lines]), encoding=encoding)
        return path

    return write


@pytest.fixture
def send(session, table):
    """Import rows, and give their matches, which are those of the preview."""

    def run(*lines, header=HEADER):
        arguments = (session, table(*lines, header=header), Laboratory(), Progress())
        foreseen = [line.match.fit for line in lab_import.preview(*arguments)]
        matches = [line.match for line in lab_import.import_file(*arguments)]
        assert fits(matches) == foreseen
        return matches

    return run
