from datetime import date

import pytest

from cadx.app.clinic import missing, statistics
from cadx.app.reporting import documents, drafts
from cadx.domain import templates
from cadx.domain.checks import WarningsError
from cadx.domain.clinic.figures import Selection
from cadx.domain.lesion import Lesion
from cadx.domain.lexicon import LEXICONS, Descriptor, Kind, Lexicon
from support.cohort import BETH, add_study, labels
from support.reading import a_lesion, drafted, signed
from support.samples import a_study

MADE_UP = Lexicon(
    title="a made-up edition",
    kinds=(Kind.MASS, Kind.NON_MASS),
    compositions=("marbled",),
    descriptors={
        "shape": Descriptor("shape", "Shape", ("egg-shaped", "starry"), replaces={"oval": "egg-shaped"}),
        "sheen": Descriptor("sheen", "Sheen", ("matt", "glossy"), ("glossy",), True, kinds=(Kind.NON_MASS,)),
        "grain": Descriptor("grain", "Grain", ("fine", "coarse"), required=True, kinds=(Kind.NON_MASS,)),
    },
    study_descriptors=(Descriptor("tide", "Tide", ("ebb", "flood")),),
)


def test_an_edition_is_one_new_entry(session, cadx, monkeypatch, tmp_path):
    monkeypatch.setitem(LEXICONS, "made-up", MADE_UP)
    old, new = (add_study(session, tmp_path, header).id for header in (a_study(BETH, date(2025, 6, 1)), a_study()))
    signed(session, old, a_lesion())
    session.change_settings(edition="made-up")

    place = {"side": "left", "size_mm": (9, None, None)}
    glossy = Lesion(kind="non-mass", clock=8, descriptors={"sheen": ["glossy"]}, category="3", **place)
    report = drafts.blank_report(session, new).with_lesion(0, templates.fibroadenoma(Lesion(clock=2, **place)))
    state = drafted(session, new, *report.lesions, glossy, composition="marbled", descriptors={"tide": ["ebb"]})
    with pytest.raises(WarningsError, match=r"Lesion 2 lacks: grain\. .* suspicious descriptors: sheen glossy"):
        drafts.sign(session, new, state.revision)
    drafts.sign(session, new, state.revision, override="A test.")

    for words in ("an egg-shaped mass", "a non-mass lesion", "Sheen: glossy.", "Marbled. Tide: ebb."):
        assert words in documents.read(session, new)
    assert documents.render(session, new, "pdf").startswith(b"%PDF")
    assert missing.check(session).by_field == {"grain": 1}
    found = statistics.run(session, Selection())

    def totals(key):
        return {label: cells[0].count for label, cells in found.table(key).rows if cells[0].count}

    assert (totals("shape"), totals("margin")) == ({"oval": 1, "egg-shaped": 1}, {"circumscribed": 1})
    assert (totals("grain"), totals("kind")) == ({"not assessed": 1}, {"mass": 2, "non-mass": 1})
    assert totals("edition") == {"5th edition": 1, "a made-up edition": 1}

    assert cadx("export", tmp_path / "out").code == 0
    (row,) = (row for row in labels(tmp_path / "out") if row["kind"] == "non-mass")
    assert (row["edition"], row["sheen"], row["study_tide"]) == ("made-up", "glossy", "ebb")
    # The export's SR has no prose, so the term is there as a code.
    assert b"glossy" in (tmp_path / "out" / row["report"]).read_bytes().lower()
    addendum = drafts.start_addendum(session, old, drafts.report_state(session, old).revision)
    assert addendum.draft.edition == "5"
