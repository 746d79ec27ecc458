"""The names and numbers that a header gives away, to be searched for in whatever else leaves."""

import re
from collections.abc import Iterable, Iterator

from pydicom import Dataset
from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_for_tag

from cadx.domain.study import folded
from cadx.imaging.dicom_file import is_sequence, text

_IDENTIFYING = re.compile(
    r"(Other)?PatientIDs?|Accession\w*Number|StudyID|AdmissionID|InstitutionName|StationName|DeviceSerialNumber"
    r"|\w+(Address|TelephoneNumbers|OrderNumber\w*)|MedicalRecordLocator|PatientBirthDate|VerifyingOrganization"
)
_NO_NAME = {"dr", "mr", "mrs", "ms", "md", "prof", "none", "unknown", "removed", "anonymous", "anonymized"}
# Chinese, Japanese, Korean and Thai set no space around a name.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff]")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LOOKS_IDENTIFYING = re.compile(
    "|".join(
        [
            r"\S+@\S+|https?://\S+",
            r"\b\d{1,4}([./-])\d{1,2}\1\d{2,4}\b|\b\d{1,2}/\d{4}\b|\d{4}\s?[年년][\d\s月월日일]*",
            rf"\b(?:\d\d?(?:st|nd|rd|th)?[ .-]*(?:of )?)?{_MONTH}[ ,.-]*(?:\d\d?(?:st|nd|rd|th)?[ ,]+)?(?:19|20)\d\d\b",
            rf"\b\d\d?(?:st|nd|rd|th)?[ .-]*{_MONTH}-\d\d\b",
            r"[\w-]*\d{5,}[\w-]*|\+?\(?\d{2,4}\)?(?:[ -]\d{2,4}){2,}|\b\d{3}-\d{4}\b",
            r"\b(?:9\d|1[01]\d)[ -]?(?:years?|yrs?|y/?o)\b|\baged? (?:9\d|1[01]\d)\b",
            r"\b(?:dr|doctor|prof|mrs?|ms|miss|nurse)\b\.? ?(?-i:(?:[^\W\da-z][\w'’.-]* ?){1,3})",
        ]
    ),
    re.IGNORECASE,
)
SCRUBBED = "[removed]"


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
    def of(cls, header: Dataset, names: Iterable[str] = ()) -> "Identifiers":
        found = list(_identifying(header))
        return cls(
            [*names, *(value for is_name, value in found if is_name)],
            [part for is_name, value in found if not is_name for part in value.split("\\")],
        )

    def found_in(self, value: str) -> bool:
        words = f" {folded(value)} "
        return any(phrase in words for phrase in self._spaced) or any(part in words for part in self._unspaced)

    def scrub(self, prose: str) -> str:
        """Remove the identifiers, and what looks like a date, a number or a titled name.

        Other names need a reviewer.
        """
        prose = _LOOKS_IDENTIFYING.sub(lambda match: SCRUBBED + " " * match[0].endswith(" "), prose)
        words = list(re.finditer(r"(?:[^\W_]|[\u0300-\u036f])+", prose))
        spelt = [folded(word[0]) for word in words]
        hits = {index for index, word in enumerate(spelt) if any(part in word for part in self._unspaced)}
        for phrase in map(str.split, self._spaced):
            for start in range(len(words)):
                if spelt[start : start + len(phrase)] == phrase:
                    hits.update(range(start, start + len(phrase)))
        for index in sorted(hits, reverse=True):
            prose = prose[: words[index].start()] + SCRUBBED + prose[words[index].end() :]
        return prose


def _identifying(header: Dataset) -> Iterator[tuple[bool, str]]:
    for tag in list(header.keys()):
        if tag.is_private or not dictionary_has_tag(tag):
            continue
        if is_sequence(header, tag):
            for item in header[tag].value:
                yield from _identifying(item)
        elif (is_name := dictionary_VR(tag) == "PN") or _IDENTIFYING.fullmatch(keyword_for_tag(tag)):
            yield is_name, text(header, keyword_for_tag(tag))
