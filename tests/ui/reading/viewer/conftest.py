from collections import defaultdict

import pytest

from cadx.app.studies import exam, suggestions
from cadx.domain.suggestion import Analysis
from support.viewer import an_answer


@pytest.fixture
def answers(qapp, monkeypatch):
    """Each study's answer, for the test to write."""
    written = defaultdict(an_answer)
    for name in ("exam_answer", "read_exam", "read_labels"):
        monkeypatch.setattr(exam, name, lambda session, study, *_, **__: written[study])
    monkeypatch.setattr(suggestions, "analyse_image", lambda *_: Analysis(status="no_lesion"))
    return written
