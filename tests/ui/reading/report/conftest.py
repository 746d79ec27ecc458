import pytest

from cadx.app.studies import suggestions
from cadx.ui.background import Background
from support.driver import Driver
from support.reading import imported
from support.samples import a_study, an_image


@pytest.fixture
def study(session):
    """One image of noise, whose description says that both breasts were examined."""
    session.change_settings(signer="Test Reader")
    return imported(session, an_image(a_study(description="US BREAST BILATERAL")))


@pytest.fixture
def user(qapp, session, study, monkeypatch):
    """A window that neither fetches studies nor renders documents, which the form does not need."""
    monkeypatch.setattr(suggestions, "warm_up", lambda _: None)
    monkeypatch.setattr(Background, "send_reports", lambda _: None)
    monkeypatch.setattr(Background, "run_round", lambda _: None)
    with Driver(session) as user:
        yield user
