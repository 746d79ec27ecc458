import json

import pytest

from support.cohort import add_plain_study, two_patients


@pytest.fixture
def held(session, tmp_path):
    return two_patients(session, tmp_path / "in")


@pytest.fixture
def searched(session, tmp_path):
    """The same two patients, with no text in their images."""
    return two_patients(session, tmp_path / "in", add_plain_study)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(cadx, out):
    def run(*options, folder=out):
        done = cadx("export", folder, "--json", *options)
        assert done.code == 0, done.err
        return json.loads(done.out)

    return run
