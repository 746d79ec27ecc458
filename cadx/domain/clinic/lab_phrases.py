"""Split a laboratory's text into known terms, and work out which of them are denied."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from cadx.domain.clinic import lab_terms
from cadx.domain.clinic.outcomes import Result


class Kind(StrEnum):
    """What a term does in a sentence. Each is one character, so that the grammar below can be patterns."""

    VERDICT = "V"
    FINDING = "F"
    NORMAL_TISSUE = "T"
    DETAIL = "d"
    INCIDENTAL = "i"
    DENIAL = "N"
    WIDE_DENIAL = "W"
    LATE_DENIAL = "L"
    NO = "O"
    NEGATIVE = "G"
    MINUS = "s"
    SUSPICIOUS_FOR = "S"
    QUALIFIER = "q"
    PLAIN = "p"
    DESCRIPTIVE = "t"
    BREAST = "b"
    NODE = "n"
    ORGAN = "x"
    SIDE = "e"
    PROCEDURE = "r"
    AMENDED = "m"
    ADVICE = "v"
    HEDGE = "h"
    UNKNOWN = "u"
    AND = "a"
    OR = "o"
    SLASH = "/"
    COMMA = ","
    COLON = ":"
    STOP = ";"


class Term(NamedTuple):
    kind: Kind
    text: str
    # The result, side or procedure that it names.
    meaning: str = ""
    # Whether it is part of a denial that was understood, such as "no atypia or malignancy".
    denied: bool = False


_WORD = re.compile(r"[^\W\d_]\w*(?:'\w+)?|\+ve|\d+(?:[.,]\d+)?|[^ \t\r]")
_DENIED = re.compile(
    "|".join(
        [
            # Without "or" at its end, what follows a comma may be a new statement: "no atypia, invasive carcinoma".
            # A finding before a colon is the next label of a form: "calcification: no malignancy: present".
            "[NO]q*[Fdi](?!:)(?:/q*[Fdi]|(?:,q*[Fdi])*,?oq*[Fdi])*",
            "Wq*[Fdi](?:/q*[Fdi]|(?:,q*[Fdi])*,?(?:oq*[Fdi]|aq*[Fdi](?=[,;])))*",
            "(?<![^,;])q*[Fi](?:[oa/]q*[Fi])*q*(?::?L|:[OG](?=[,;]))",
            "[din]q*:?[LGs]|d:O(?=[,;])|G[dn]|iq*L",
            "(?<![^,;])G(?=[,;])",
        ]
    )
)
_SUSPECTED = re.compile("Sq*F(?:[o/]q*F)*")


def _words(text: str) -> list[str]:
    text = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    text = re.sub(r"[\u2010-\u2015\u2212]", "-", text.replace("\u2019", "'"))
    # "B 5" is a code, but "specimen B 2 cores" is not.
    text = re.sub(r"^([bc])[ -]([12])$|\b([bc])[ -]([345])", r"\1\2\3\4", text)
    text = re.sub(r",(?= (?:consistent|in keeping) with)", "", text)
    text = re.sub(r"\b(?:category|code):? (?=[bc]\d)", "", text)
    text = re.sub(r"\(-\)|(?<![a-z])-ve\b|(?<=[a-z\d])-ve\b|-(?= ?(?:[,;./)]|$))", " \u2212 ", text)
    return _WORD.findall(re.sub(r"(?<=\w)-(?=\w)", " ", text))


def _singular(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words)


def _built_in() -> Iterator[Term]:
    plain = {
        Kind.PLAIN: lab_terms.PLAIN,
        Kind.DESCRIPTIVE: lab_terms.DESCRIPTIVE,
        Kind.QUALIFIER: lab_terms.QUALIFIERS,
        Kind.NORMAL_TISSUE: lab_terms.NORMAL_TISSUE,
        Kind.DETAIL: lab_terms.DETAILS,
        Kind.INCIDENTAL: lab_terms.INCIDENTALS,
        Kind.DENIAL: lab_terms.DENIALS,
        Kind.WIDE_DENIAL: lab_terms.WIDE_DENIALS,
        Kind.LATE_DENIAL: lab_terms.LATE_DENIALS,
        Kind.NO: ["no", "none"],
        Kind.NEGATIVE: ["negative", "neg", "not malignant", "non-malignant", "nonmalignant"],
        Kind.MINUS: ["(-)"],
        Kind.SUSPICIOUS_FOR: ["suspicious for", "suspicious of"],
        Kind.BREAST: lab_terms.BREAST,
        Kind.NODE: lab_terms.NODES,
        Kind.ORGAN: lab_terms.ORGANS,
        Kind.AMENDED: lab_terms.AMENDED,
        Kind.ADVICE: lab_terms.ADVICE,
        Kind.HEDGE: lab_terms.HEDGES,
        Kind.AND: ["and", "&"],
        Kind.OR: ["or", "nor", "and/or"],
        Kind.SLASH: ["/"],
        Kind.COMMA: [","],
        Kind.COLON: [":"],
        Kind.STOP: [*".;()[]\n"],
    }
    for kind, texts in plain.items():
        yield from (Term(kind, text) for text in texts)
    for kind, meanings in (
        (Kind.FINDING, lab_terms.FINDINGS.items()),
        (Kind.VERDICT, lab_terms.VERDICTS.items()),
        (Kind.PROCEDURE, lab_terms.PROCEDURES.items()),
        (Kind.SIDE, lab_terms.SIDES.items()),
    ):
        yield from (Term(kind, text, meaning) for meaning, texts in meanings for text in texts)


_BUILT_IN = {_singular(_words(term.text)): term for term in _built_in()} | {("-",): Term(Kind.STOP, "-")}
# What a laboratory's own word may be said to mean.
MEANINGS = {
    **dict.fromkeys(map(str, Result), Kind.FINDING),
    **dict.fromkeys(lab_terms.SIDES, Kind.SIDE),
    **dict.fromkeys(lab_terms.PROCEDURES, Kind.PROCEDURE),
    "breast": Kind.BREAST,
    "node": Kind.NODE,
    "other organ": Kind.ORGAN,
    "amended": Kind.AMENDED,
    "no": Kind.DENIAL,
    "or": Kind.OR,
    "nothing": Kind.PLAIN,
}


class Vocabulary:
    """The built-in terms, and a laboratory's own words with their meanings."""

    def __init__(self, own: Mapping[str, str] | None = None) -> None:
        added = (Term(MEANINGS[meaning], text, meaning) for text, meaning in (own or {}).items())
        self._terms = _BUILT_IN | {_singular(_words(term.text)): term for term in added}
        self._starts = {words[:length] for words in self._terms for length in range(1, len(words) + 1)}

    def sentences(self, text: str) -> list[list[Term]]:
        """Split text into sentences of terms. What is only suspected reads as the finding "suspicious"."""
        terms = [*self._split(_words(text)), Term(Kind.STOP, "")]
        kinds = "".join(term.kind for term in terms)
        for found in _DENIED.finditer(kinds):
            terms[slice(*found.span())] = (term._replace(denied=True) for term in terms[slice(*found.span())])
        for found in _SUSPECTED.finditer(kinds):
            for place in range(*found.span()):
                terms[place] = Term(Kind.FINDING, terms[place].text, Result.SUSPICIOUS)
        return [terms[slice(*found.span())] for found in re.finditer("[^;]+", kinds)]

    def _split(self, words: list[str]) -> Iterator[Term]:
        keys, start = _singular(words), 0
        while start < len(words):
            is_number = re.fullmatch(r"\d{1,3}([.,]\d+)?", words[start])
            found, end = Term(Kind.PLAIN if is_number else Kind.UNKNOWN, ""), start + 1
            for stop in range(start + 1, len(words) + 1):
                if keys[start:stop] not in self._starts:
                    break
                if keys[start:stop] in self._terms:
                    found, end = self._terms[keys[start:stop]], stop
            yield found._replace(text=" ".join(words[start:end]))
            start = end
