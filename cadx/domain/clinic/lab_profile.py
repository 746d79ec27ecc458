"""The columns of a laboratory's table, and what one laboratory does in its own way."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import StringConstraints, field_validator

from cadx.domain.clinic.lab_phrases import MEANINGS, Kind, Vocabulary
from cadx.domain.clinic.lab_results import POSSIBLE_CANCERS
from cadx.domain.errors import BadInputError
from cadx.domain.value import Value
from cadx.domain.written_dates import DateOrder

# Each column's other headings, best first.
COLUMNS = {
    "patient id": (
        *("MRN", "hospital number", "medical record number", "patient number", "patient no", "pat id", "PID"),
        *("hospital no", "hosp no", "hosp number", "hospital id", "unit no", "unit number", "patient MRN", "MR"),
        *("med rec", "med rec no", "medical record", "medical record no", "MR number", "chart number"),
    ),
    "biopsy date": (
        *("collection date", "date of biopsy", "date collected", "collected", "specimen date", "sample date"),
        *("procedure date", "date of procedure", "date taken", "date of collection", "collected on"),
        *("collected date", "collected date time", "collection date time", "date time collected", "taken"),
        *("date of service", "service date", "DOS", "date of specimen", "date sampled"),
    ),
    "report date": (
        *("date reported", "reported", "result date", "pathology date", "date of report", "reported on"),
        *("authorised", "authorized", "date authorised", "sign out date", "signed out"),
        *("authorised date", "date signed out", "verified date", "date verified", "reported date", "final date"),
    ),
    # It may be either of the two above.
    "date": ("received", "date received", "received date"),
    "result": ("outcome", "pathology result", "classification", "category", "result category", "diagnostic category"),
    "code": ("b code", "b category", "b classification", "b score", "result code"),
    "diagnosis": (
        *("histology", "final diagnosis", "pathology", "histopathology", "conclusion", "diagnosis text", "findings"),
        *("report", "report text", "interpretation", "microscopy", "microscopic description", "comment", "comments"),
        *("note", "notes", "remarks", "addendum", "amendment", "supplementary report", "summary"),
    ),
    "side": ("laterality", "lat", "breast", "breast side", "L/R", "R/L"),
    "site": (
        *("specimen", "specimen type", "specimen site", "specimen description", "specimen source", "biopsy site"),
        *("body site", "tissue", "organ", "source", "material", "topography", "procedure", "biopsy type", "sample"),
        "sample type",
    ),
    "specimen number": (
        *("specimen no", "specimen id", "lab number", "lab no", "lab id", "laboratory number", "case number"),
        *("case no", "case id", "case", "histology number", "pathology number", "sample number", "sample id"),
        *("lab accession", "lab ref", "report number", "report no"),
        *("histology no", "pathology no", "path no", "sample no", "laboratory no"),
    ),
    "status": ("report status", "result status"),
    "tumour size": (
        *("tumor size", "tumour size mm", "tumor size mm", "invasive size", "invasive size mm", "size", "size mm"),
        *("tumour size cm", "tumor size cm", "size cm"),
    ),
    "positive nodes": ("nodes positive", "positive lymph nodes", "lymph nodes positive", "nodes", "lymph nodes"),
    "lesion": ("lesion number", "lesion no"),
    "accession": ("imaging accession", "accession number", "accession no"),
    "name": ("patient name", "full name", "patient"),
    "last name": ("surname", "family name"),
    "first name": ("given name", "forename"),
    "birth date": ("date of birth", "DOB", "born", "patient birth date"),
    "issuer": ("issuer of patient id",),
}
IGNORED = "ignored"
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Laboratory(Value):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = ""
    encoding: str = "UTF-8"
    dates: DateOrder | None = None
    # Its headings, each with the column that it is, or "ignored".
    columns: dict[Words, str] = {}
    # Its words, each with its meaning.
    words: dict[Words, str] = {}

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(f'"{encoding}" is not an encoding, as windows-1252, UTF-16 and GBK are') from None
        return encoding

    @field_validator("columns")
    @classmethod
    def _are_columns(cls, columns: dict[str, str]) -> dict[str, str]:
        return _each_one_of(columns, [*COLUMNS, IGNORED])

    @field_validator("words")
    @classmethod
    def _are_meanings(cls, words: dict[str, str]) -> dict[str, str]:
        words, built_in = _each_one_of(words, list(MEANINGS)), Vocabulary()
        for word, meaning in words.items():
            terms = [term for sentence in built_in.sentences(word) for term in sentence if not term.denied]
            if not any(map(str.isalnum, word)):
                raise ValueError(f'"{word}" holds no word')
            is_cancer = any(term.meaning in POSSIBLE_CANCERS and term.kind is Kind.FINDING for term in terms)
            if is_cancer and meaning not in POSSIBLE_CANCERS and all(term.kind is not Kind.UNKNOWN for term in terms):
                raise ValueError(f'"{word}" names a possible cancer, so it cannot mean "{meaning}"')
        return words


def _each_one_of(pairs: dict[str, str], allowed: list[str]) -> dict[str, str]:
    plain = {
        key: " ".join(value.casefold().replace("_", " ").replace("-", " ").split()) for key, value in pairs.items()
    }
    for value in plain.values():
        if value not in allowed:
            raise ValueError(f'"{value}" is not one of: {", ".join(allowed)}')
    return plain


def with_pairs(kept: Mapping[str, str], pairs: Iterable[str]) -> dict[str, str]:
    """Add pairs that are typed as THEIRS=OURS. With nothing after the sign, a pair is forgotten."""
    found = dict(kept)
    for pair in filter(str.strip, pairs):
        theirs, sign, ours = (part.strip() for part in pair.rpartition("="))
        if not sign:
            raise BadInputError(f'"{pair[:60]}" lacks the "=" between the laboratory\'s word and its meaning.')
        found = {key: value for key, value in found.items() if key.casefold() != theirs.casefold()} | {theirs: ours}
    return {theirs: ours for theirs, ours in found.items() if ours}
