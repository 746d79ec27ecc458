import pytest

from support import postgres as server


@pytest.fixture(scope="module")
def postgres():
    with server.postgres() as running:
        yield running


@pytest.fixture(params=["sqlcipher", "postgresql"])
def either(request, session, tmp_path):
    if request.param == "postgresql":
        server.share(session, request.getfixturevalue("postgres"), tmp_path / "share")
    return session
