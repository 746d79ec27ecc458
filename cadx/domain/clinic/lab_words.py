"""What a laboratory's words say. They are plain only when every one is understood and all of them agree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain

from cadx.domain.clinic import lab_terms
from cadx.domain.clinic.lab_phrases import Kind, Term, Vocabulary
from cadx.domain.clinic.lab_results import POSSIBLE_CANCERS, SEVERITY
from cadx.domain.clinic.outcomes import MALIGNANT, Result
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Side

BUILT_IN = Vocabulary()
_LONGEST = 5_000
_UNPLACED_DENIALS = (Kind.DENIAL, Kind.WIDE_DENIAL, Kind.LATE_DENIAL, Kind.NO, Kind.NEGATIVE, Kind.MINUS)
_UNSURE = (Kind.HEDGE, Kind.SUSPICIOUS_FOR, *_UNPLACED_DENIALS)
_PART = re.compile(r"(?:^|[.;\n]\s|(?:specimen|part) )\(?([a-f1-9])[.:)](?=\s|$)", re.IGNORECASE)
# ICD-10's cancers and doubtful tumours, and SNOMED's morphologies that are not benign.
CANCER_CODE = re.compile(r"\b(?:C\d\d|D0\d|D48)(?:\.?\d{1,3})?\b|\b(?:M-?[89]\d{3}/?|[89]\d{3}/)[1-9]\b", re.IGNORECASE)
_CUT_OFF = re.compile(r"(\.\.\.|…|##|[,:&]|\b(and|with|of|in|to|by|the|is|are|show|shows|showing))\s*$", re.IGNORECASE)
# Exports and old spreadsheets cut a text after so many characters.
_CUT_AT = (250, 254, 255, 256)
_OTHER_SIDES = {
    **dict.fromkeys(("links", "li", "gauche", "izquierda", "izquierdo", "esquerda", "sinistra"), Side.LEFT),
    **dict.fromkeys(("rechts", "re", "droite", "droit", "derecha", "derecho", "direita", "destra"), Side.RIGHT),
}


@dataclass(frozen=True)
class Reading:
    # Where there is doubt, this is only a proposal, and None if none would be safe.
    result: Result | None
    # Why a person must read the words. Empty if they are plain.
    doubt: str
    may_be_cancer: bool
    terms: Sequence[Term]
    # Whether the diagnosis could be that of a lymph node: it names one, or nothing that only a breast has.
    finds_a_node: bool = False

    def named(self, kind: Kind) -> list[str]:
        """List what the terms of one kind mean, or else say, each once."""
        return list(dict.fromkeys(term.meaning or term.text for term in self.terms if term.kind is kind))

    @property
    def code(self) -> str:
        codes = (term.text for term in self.terms if term.kind is Kind.VERDICT and term.text[1:2].isdigit())
        return max(codes, key=len, default="").capitalize()


class _Statement:
    """What one cell asserts and denies."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text = text
        self.sentences = vocabulary.sentences(text[:_LONGEST])
        self.terms = list(chain(*self.sentences))
        self.asserted = [term for term in self.terms if not term.denied]
        self.verdicts = {Result(term.meaning) for term in self.asserted if term.kind is Kind.VERDICT}
        self.findings = {Result(term.meaning) for term in self.asserted if term.kind is Kind.FINDING}
        if not self.findings and any(term.kind is Kind.NORMAL_TISSUE for term in self.asserted):
            self.findings = {Result.INADEQUATE}
        self.claims = self.verdicts | ({_worst(self.findings)} if self.findings else set())
        # That a margin or a node is free of cancer says nothing of the lesion.
        own = [one for one in self.sentences if not any(term.kind in (Kind.NODE, Kind.DETAIL) for term in one)]
        self.denied = {
            Result(term.meaning or Result.MALIGNANT)
            for term in chain(*own)
            if term.denied and term.kind in (Kind.FINDING, Kind.NEGATIVE)
        }

    @property
    def is_hedged(self) -> bool:
        return any(term.kind in _UNSURE for term in self.asserted) or any(map(_offers_a_choice, self.sentences))

    @property
    def is_cut_off(self) -> bool:
        return bool(_CUT_OFF.search(self.text[-20:])) or (len(self.text) in _CUT_AT and not self.text.endswith("."))

    def proposed(self) -> set[Result]:
        """Give what it claims or hints at. A cancer that stands in a hedged sentence is only suspected."""
        found = set(self.claims - MALIGNANT)
        for sentence in self.sentences:
            asserted = [term for term in sentence if not term.denied]
            named = {Result(term.meaning) for term in asserted if term.meaning in MALIGNANT}
            unknown = [term.text for term in asserted if term.kind is Kind.UNKNOWN]
            if any(re.search(lab_terms.CANCER_STEMS, word) for word in unknown):
                named.add(Result.MALIGNANT)
            elif any(re.search(lab_terms.BENIGN_STEMS, word) for word in unknown):
                found.add(Result.BENIGN)
            is_unsure = any(term.kind in _UNSURE for term in asserted) or _offers_a_choice(sentence)
            found |= {Result.SUSPICIOUS} if named and is_unsure else named
        return found


def read_words(verdicts: Sequence[str], diagnosis: str, site: str = "", vocabulary: Vocabulary = BUILT_IN) -> Reading:
    """Read a row's result cells, its diagnosis, and its words for what was sampled."""
    stated = [_Statement(text, vocabulary) for text in verdicts if text]
    words = _Statement(diagnosis, vocabulary)
    cells = [*stated, words, _Statement(site, vocabulary)]
    claims = set().union(*(cell.claims for cell in cells))
    result = _worst(claims) if claims else None
    terms = [term for cell in cells for term in cell.terms]
    unlike_benign = _unlike_benign(words, terms) if result is Result.BENIGN else ()
    doubt = next(chain(_unclear(cells), _disagreeing(cells, stated, claims), unlike_benign), "")
    if not doubt:
        return Reading(result, "", result in POSSIBLE_CANCERS, terms, _finds_a_node(words))
    return _proposal(cells, stated, words, doubt)


def _proposal(cells: Sequence[_Statement], stated: Sequence[_Statement], words: _Statement, doubt: str) -> Reading:
    terms = [term for cell in cells for term in cell.terms]
    proposed = set().union(*(cell.proposed() for cell in cells))
    if not proposed and any(Result.MALIGNANT in cell.denied for cell in cells):
        proposed = {Result.BENIGN}
    result = _worst(proposed) if proposed else None
    if result is Result.BENIGN:
        kinds = {term.kind for term in terms}
        # Words of which nothing is understood may say anything, whatever the result beside them.
        is_opaque = any(term.kind is Kind.UNKNOWN for term in words.terms) and not words.proposed()
        if is_opaque or words.is_cut_off or not all(_could_be_benign(cell, cell in stated) for cell in cells):
            return Reading(None, doubt, Kind.ORGAN not in kinds or Kind.BREAST in kinds, terms)
    return Reading(result, doubt, result is None or result in POSSIBLE_CANCERS, terms)


def _finds_a_node(words: _Statement) -> bool:
    if any(re.search("lymph|node|reactive|sinus", term.text) for term in words.asserted):
        return True
    return not (words.findings or any(term.kind in (Kind.BREAST, Kind.DESCRIPTIVE) for term in words.asserted))


def _worst(results: set[Result]) -> Result:
    return max(results, key=SEVERITY.index)


def _offers_a_choice(sentence: Sequence[Term]) -> bool:
    """Tell whether a sentence says "this or that" of findings that are not of one result."""
    asserted = [term for term in sentence if not term.denied]
    results = {term.meaning for term in asserted if term.kind in (Kind.FINDING, Kind.VERDICT)}
    return len(results) > 1 and bool(re.search("[FV][qpt]*[o/][qpt]*[FV]", "".join(term.kind for term in asserted)))


def _could_be_benign(cell: _Statement, is_verdict: bool) -> bool:
    is_beside_the_point = any(term.kind in (Kind.DETAIL, Kind.ADVICE) for term in cell.asserted)
    is_silent = is_verdict and not (cell.proposed() or cell.denied)
    is_too_long = len(cell.text) > _LONGEST
    unknown = {term.text for term in cell.asserted if term.kind is Kind.UNKNOWN}
    is_mistyped = any(get_close_matches(word, lab_terms.GRAVE_WORDS, cutoff=0.75) for word in unknown)
    is_unsound = is_silent or is_too_long or is_mistyped
    return not (cell.is_hedged or is_beside_the_point or is_unsound or Result.BENIGN in cell.denied)


def _quoted(terms: Iterator[Term]) -> str:
    return ", ".join(f'"{text[:30]}"' for text in list(dict.fromkeys(term.text for term in terms))[:4])


def _unclear(cells: Sequence[_Statement]) -> Iterator[str]:
    asserted = [term for cell in cells for term in cell.asserted]
    if organs := _quoted(term for term in asserted if term.kind is Kind.ORGAN):
        yield f"It may not be of the breast: it says {organs}."
    if any(cell.is_hedged for cell in cells):
        hedges = _quoted(term for term in asserted if term.kind in (*_UNSURE, Kind.OR, Kind.SLASH))
        yield f"The words leave a doubt: {hedges}."
    if unknown := _quoted(term for term in asserted if term.kind is Kind.UNKNOWN):
        yield f"Some words are not understood: {unknown}."
    if any(term.text.startswith("metasta") for term in asserted):
        yield "A metastasis may be of a breast cancer or of another."
    if any(len(cell.text) > _LONGEST for cell in cells):
        yield f"The words run to over {_LONGEST:,} characters."
    if any(len({part.casefold() for part in _PART.findall(cell.text)}) > 1 for cell in cells):
        yield "It describes several specimens."


def _disagreeing(cells: Sequence[_Statement], stated: Sequence[_Statement], claims: set[Result]) -> Iterator[str]:
    silent = [cell.text for cell in stated if not (cell.claims or cell.denied)]
    if silent := [text for text in silent if not (text.casefold() == "positive" and claims & MALIGNANT)]:
        yield f'"{silent[0][:40]}" is not a result.'
    if not claims:
        yield "It names no finding."
        return
    result = _worst(claims)
    # A bare "malignant" agrees with any one kind of cancer.
    if len(claims - {Result.MALIGNANT} if claims <= MALIGNANT else claims) > 1:
        yield f"The result and the words disagree: {' and '.join(sorted(claims, key=SEVERITY.index))}."
    findings = set().union(*(cell.findings for cell in cells))
    denied = set().union(*(cell.denied for cell in cells))
    if result in MALIGNANT and Result.SUSPICIOUS in findings:
        yield "A cancer is named, and only suspected."
    if Result.OTHER_MALIGNANT in findings and findings & {Result.DCIS, Result.INVASIVE}:
        yield "It names two kinds of cancer."
    if denied & {Result.BENIGN, Result.INADEQUATE} or (result in MALIGNANT and denied & {result, Result.MALIGNANT}):
        yield "The words deny what the result says, or deny a benign finding."


def _unlike_benign(words: _Statement, terms: Sequence[Term]) -> Iterator[str]:
    if odd := _quoted(term for term in terms if term.kind in (Kind.DETAIL, Kind.ADVICE)):
        yield f"A benign result does not usually say {odd}."
    if not (words.claims or words.denied) and any(term.kind is Kind.DESCRIPTIVE for term in words.terms):
        yield "The words name no benign finding."
    if words.is_cut_off:
        yield "The words seem to be cut off."
    if words.denied == {Result.INVASIVE} and not words.findings:
        yield "The words deny only invasion."


def is_alarming(text: str, vocabulary: Vocabulary = BUILT_IN) -> bool:
    """Tell whether some text, such as that of an unknown column, names another organ or anything but the benign."""
    cell = _Statement(text, vocabulary)
    return bool(cell.proposed() - {Result.BENIGN}) or any(term.kind is Kind.ORGAN for term in cell.terms)


def names_cancer(text: str, vocabulary: Vocabulary) -> bool:
    return bool(_Statement(text, vocabulary).proposed() & POSSIBLE_CANCERS)


def read_side(cell: str, vocabulary: Vocabulary = BUILT_IN) -> Side | None:
    if not cell:
        return None
    terms = [term for term in chain(*vocabulary.sentences(cell[:_LONGEST])) if term.kind is not Kind.BREAST]
    sides = {term.meaning if term.kind is Kind.SIDE else _OTHER_SIDES.get(term.text, "") for term in terms}
    if len(sides) != 1 or "" in sides:
        raise BadInputError(f'The side "{cell[:40]}" is neither left nor right.')
    return Side(sides.pop())
