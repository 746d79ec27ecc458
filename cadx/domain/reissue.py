"""Carry a report over to another patient, with nothing of the first one's in it."""

import re
import uuid
from collections.abc import Iterable

from cadx.domain.lesion import Lesion
from cadx.domain.report import Report, Version
from cadx.domain.study import Patient, folded

# A shorter name or number is as likely to be a word or a size.
_SHORTEST_NAME, _SHORTEST_ID = 3, 4
# Stands for an erased patient in a study that was once hers.
NOBODY = Patient("-", "")


def unlinked(report: Report) -> Report:
    """Keep what the images show. Drop the history, the comparison, the links to priors, and who was told."""
    for index, lesion in enumerate(report.lesions):
        if lesion.earlier:
            report = report.with_lesion(index, _on_its_own(lesion))
    own_words = {section: words for section, words in report.rewordings.items() if section in ("Technique", "Findings")}
    return report.but(history="", comparison="", told=None, rewordings=own_words)


def _on_its_own(lesion: Lesion) -> Lesion:
    # Not random, so that a draft and the version that it follows get the same track.
    return lesion.but(track=uuid.uuid5(uuid.NAMESPACE_OID, lesion.track).hex, earlier=None)


def wordless(version: Version) -> Version:
    """Reduce a version to its assessment and signature. Any typed word may be about the other patient."""
    report = unlinked(version.report)
    lesions = [lesion.but(note="", key_images=()) for lesion in report.lesions]
    bare = report.but(lesions=lesions, remarks="", benign_findings="", rewordings={})
    return version.but(report=bare, sections=(), reason="", override="", warnings=())


def typed_words(report: Report) -> list[str]:
    return [
        report.history,
        report.comparison,
        report.benign_findings,
        report.remarks,
        report.told.to if report.told else "",
        *(lesion.note for lesion in report.lesions),
        *(rewording.text for rewording in report.rewordings.values()),
    ]


def traces_of(others: Iterable[Patient], patient: Patient, texts: Iterable[str]) -> list[str]:
    """Find the names and IDs of other patients in texts, but for the parts that this patient shares."""
    said, own = f" {folded(' '.join(texts))} ", {*folded(patient.name).split(), folded(patient.patient_id)}
    words = []
    for other in others:
        # A title or a suffix names nobody.
        names = " ".join(part for spelling in other.name.split("=") for part in spelling.split("^")[:3])
        words += [word for word in folded(names).split() if len(word) >= _SHORTEST_NAME or not word.isascii()]
        words += [folded(other.patient_id)] * (len(other.patient_id) >= _SHORTEST_ID)
    return [word for word in dict.fromkeys(words) if word not in own and re.search(_as_a_word(word), said)]


def _as_a_word(word: str) -> str:
    # Some scripts put no space between words.
    return f" {re.escape(word)} " if word.isascii() else re.escape(word)
