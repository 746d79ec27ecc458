"""What to make of a column that a laboratory's table has beyond the known ones."""

import re

from cadx.domain.clinic.lab_phrases import Kind, Vocabulary
from cadx.domain.clinic.lab_profile import IGNORED
from cadx.domain.clinic.lab_rows import OTHER_COLUMNS, WITHDRAWN
from cadx.domain.clinic.lab_words import CANCER_CODE, is_alarming
from cadx.domain.study import folded

_BEFORE_THE_MICROSCOPE = re.compile(
    "clinical|history|indication|request|referr|birads|bi rads|imaging|radiology|macro|gross|pre ?op|post ?op|admit|"
    "reason(?!.*(amend|addend|correct))"
)
_STAFF_OR_PLACE = re.compile(
    "pathologist|doctor|physician|consultant|surgeon|radiologist|clinician|ward|department|hospital|clinic|address|"
    r"\bby\b"
)
_FINDINGS = re.compile(r"diagnos[ie]s|\bdx\b|comment|conclusion|opinion|impression|interpretation|addendum|microscop")
_NO_PROSE = re.compile(r"\b(date|time|code|id|no|number|by|icd\w*|snomed|status|flag)\b")
_REASSURING = re.compile(r"\b(benign|concordan|adequa|representative|correlat)")
_ADVISING = re.compile("recommend|advice|plan|action|mdt|mdm|management|follow")
_YES = re.compile("y|yes|true|[1-9]|x|pos|positive|present|seen|identified")
_NO = re.compile("n|no|false|0")
_UNSETTLED = re.compile(rf"{WITHDRAWN}|discordan|\bno[nt] ?concordan|re ?biops|repeat (core|biops)|prelim|provisional")
_MORE_TISSUE = re.compile(r"excis|biops|\bcore|surg|\bva[be]\b")


def read_column(heading: str, text: str, vocabulary: Vocabulary) -> tuple[str, str]:
    """Give the column that a cell counts under, and what it adds there."""
    title, said = folded(heading), folded(text)
    noted = OTHER_COLUMNS, f"{heading.strip()}: {text}"
    if _REASSURING.search(title) and (_NO.fullmatch(said) or _UNSETTLED.search(said)):
        return noted
    if _BEFORE_THE_MICROSCOPE.search(title):
        return IGNORED, ""
    if _FINDINGS.search(title) and not _NO_PROSE.search(title) and not _NO.fullmatch(said):
        return noted if CANCER_CODE.fullmatch(text) else ("diagnosis", text)
    if _STAFF_OR_PLACE.search(title):
        return IGNORED, ""
    is_ticked = (_YES.fullmatch(said) or not said) and is_alarming(title, vocabulary)
    is_coded = re.search("code|icd|snomed|morph", title) and CANCER_CODE.search(text)
    if is_ticked or is_coded or _UNSETTLED.search(said) or (_ADVISING.search(title) and _MORE_TISSUE.search(said)):
        return noted
    if is_alarming(text, vocabulary):
        return "diagnosis", text
    # A single letter may as well be an initial.
    terms = (term for sentence in vocabulary.sentences(text[:200]) for term in sentence)
    return "site", " ".join(term.text for term in terms if term.kind in (Kind.SIDE, Kind.NODE) and term.text[1:])
