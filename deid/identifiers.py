"""The names and numbers that a header gives away, to be searched for in whatever else leaves."""

import re
from collections.abc import Iterable, Iterator

from pydicom import Dataset
from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_for_tag

from cadx.deid.word_lists import word_list
from cadx.domain.study import folded
from cadx.imaging.dicom_file import is_sequence, text

_IDENTIFYING = re.compile(
    r"(Other)?PatientIDs?|Accession\w*Number|StudyID|AdmissionID|InstitutionName|StationName|DeviceSerialNumber"
    r"|\w+(Address|TelephoneNumbers|OrderNumber\w*)|MedicalRecordLocator|PatientBirthDate|VerifyingOrganization"
)
_NO_NAME = {"dr", "mr", "mrs", "ms", "md", "prof", "none", "unknown", "removed", "anonymous", "anonymized"}
# Chinese, Japanese, Korean and Thai set no space around a name.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"(?:[^\W_][\u0300-\u036f]{0,8})++")
# Where two words meet with no space between them: AnnaSmith, Smith1970.
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[^\W\d])|(?<=[A-Z])(?=\d)")
_LONGEST_PHRASE = 12
# An ID without its letters and leading zeros, as it would stand in a field for numbers.
_DIGITS = re.compile(r"[1-9]\d{4,}")
_ANY_INSTITUTION = re.compile(
    r"(?:hosp|cl?inic|klini|medic|health|cent[er]|univers|radiolog|imag|diagnos|depart|institut|infirmar|women|cancer"
    r"|general|region|communit|count|city|memorial|nation|found|trust|group|servic|system|care|saint|north|south|east"
    r"|west|main|unit|screen|ultras|mammo)"
)

Span = tuple[int, int]


class Identifiers:
    """A patient's names and numbers, to be looked for in text.

    They match as whole words, whatever the case, accents or punctuation: Ann is not in 'scanner'.
    """

    def __init__(self, names: Iterable[str] = (), others: Iterable[str] = ()) -> None:
        words = {word for name in names for word in folded(name).split()} - _NO_NAME
        phrases = {folded(other) for other in others} - _NO_NAME
        # A lone letter or a short number is in every text.
        known = {word for word in words if len(word) > (2 if word.isdigit() else 1) or _UNSPACED.search(word)}
        known |= {phrase for phrase in phrases if len(phrase) > 3}
        self._spaced = {f" {phrase} " for phrase in known}
        self._unspaced = {phrase for phrase in known if _UNSPACED.search(phrase)}

    @classmethod
    def of(cls, header: Dataset, names: Iterable[str] = (), related: Iterable[Dataset] = ()) -> "Identifiers":
        """Collect those of an object's header, and of the related headers of its study."""
        people, others = list(names), list[str]()
        for one in (header, *related):
            for is_name, value in _identifying(one):
                (people if is_name else others).extend(value.split("\\"))
            others += _DIGITS.findall(f"{text(one, 'PatientID')} {text(one, 'AccessionNumber')}")
            others += [day := text(one, "StudyDate"), day[2:], *_institutions_own_words(one)]
        return cls(people, others)

    def found_in(self, value: str) -> bool:
        words = f" {folded(value)} "
        return any(phrase in words for phrase in self._spaced) or any(part in words for part in self._unspaced)

    def spans(self, prose: str) -> Iterator[Span]:
        """Find each word of the prose that is an identifier or a part of one."""
        words = list(_WORD.finditer(prose))
        spelt = [folded(word[0]) for word in words]
        phrases = {tuple(phrase.split()[:_LONGEST_PHRASE]) for phrase in self._spaced}
        lengths = {len(phrase) for phrase in phrases}
        for index, word in enumerate(words):
            parts = _JOINT.split(word[0])
            if any((folded(part),) in phrases for part in parts) or any(
                name in spelt[index] for name in self._unspaced
            ):
                yield word.span()
            for length in lengths:
                if tuple(spelt[index : index + length]) in phrases:
                    yield from (each.span() for each in words[index : index + length])


def _institutions_own_words(header: Dataset) -> list[str]:
    """Give the words by which the institution is known for short: Brendan, of St Brendan's Breast Clinic."""
    makers = folded(text(header, "Manufacturer")).split()
    return [
        word
        for word in folded(text(header, "InstitutionName")).split()
        if not (_ANY_INSTITUTION.match(word) or word in makers)
        and not (word in word_list("clinical_words") or word.upper() in word_list("terms"))
    ]


def _identifying(header: Dataset) -> Iterator[tuple[bool, str]]:
    for tag in list(header.keys()):
        if tag.is_private or not dictionary_has_tag(tag):
            continue
        if is_sequence(header, tag):
            for item in header[tag].value:
                yield from _identifying(item)
        elif (is_name := dictionary_VR(tag) == "PN") or _IDENTIFYING.fullmatch(keyword_for_tag(tag)):
            yield is_name, text(header, keyword_for_tag(tag))
