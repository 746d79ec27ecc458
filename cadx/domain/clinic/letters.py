"""Letters about follow-ups: which template fits, and what may be filled into it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from cadx.domain.clinic.follow_up import Kind, Standing
from cadx.domain.clinic.outcomes import Result
from cadx.domain.errors import BadInputError

LONGEST_TEMPLATE = 10_000
# It heads every page, above the place where an envelope has its window.
LETTERHEAD_LINES, LETTERHEAD_WIDTH = 5, 80
_PLACEHOLDER = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")
_MONTHS = "January February March April May June July August September October November December"


class Recipient(StrEnum):
    PATIENT = "patient"
    REFERRER = "referrer"


class Template(StrEnum):
    LETTERHEAD = "letterhead"
    RECHECK = "recheck"
    MORE_IMAGING = "more-imaging"
    BIOPSY = "biopsy"
    RESULT = "result"
    APPOINTMENT = "appointment"
    OTHER = "other"
    REFERRER = "referrer"

    @property
    def placeholders(self) -> tuple[str, ...]:
        """A patient's letter has none for a category or a result, so it cannot break a diagnosis by post."""
        if self is Template.LETTERHEAD:
            return ("institution",)
        common = ("institution", "patient_name", "patient_id", "birth_date", "exam_date", "due_date")
        own = {Template.APPOINTMENT: ("booked_date",), Template.REFERRER: ("referrer", "follow_ups")}
        return (*common, *own.get(self, ()))


def _to_a_patient(*paragraphs: str) -> str:
    return "\n\n".join(["Dear {patient_name},", *paragraphs, "Yours sincerely,\n{institution}"])


_MEANWHILE = "If you notice a change in your breasts in the meantime, please see your doctor without waiting."
DEFAULTS = {
    Template.LETTERHEAD: "{institution}",
    Template.RECHECK: _to_a_patient(
        "After your breast ultrasound on {exam_date}, the radiologist advised another scan, to check that nothing has "
        "changed. Such checks are common.",
        "It was advised for about {due_date}. Please telephone us to book a time that suits you. If you have "
        "already had the scan somewhere else, please let us know.",
        _MEANWHILE,
    ),
    Template.MORE_IMAGING: _to_a_patient(
        "To finish the report on your breast ultrasound of {exam_date}, the radiologist needs more pictures, or "
        "pictures that were taken of you before. This is often so.",
        "Please telephone us in the next few days, so that we can arrange it. If you have already had more pictures "
        "taken somewhere else, please let us know.",
    ),
    Template.BIOPSY: _to_a_patient(
        "After your breast ultrasound on {exam_date}, the radiologist advised a biopsy. That is a short test in which "
        "the skin is numbed and a small sample is taken with a needle. It is the way to be sure what the scan shows.",
        "If you have not had it yet, it is important that you do. Please telephone us in the next few days. We will "
        "arrange it and answer your questions. If you have had it, please tell us where and when.",
    ),
    Template.RESULT: _to_a_patient(
        "We would like to talk with you about your recent breast tests, and about what comes next. We do this in "
        "person or by telephone, so that you can ask questions.",
        "Please telephone us in the next few days. It is important that we reach you. You are welcome to bring someone "
        "with you to any visit. If your doctor has already talked with you, please let us know.",
    ),
    Template.APPOINTMENT: _to_a_patient(
        "This is to remind you of your appointment on {booked_date}, which follows your recent breast tests.",
        "If you cannot come, please telephone us, and we will find another day.",
    ),
    Template.OTHER: _to_a_patient(
        "We would like to arrange the next step after your breast ultrasound of {exam_date}.",
        "Please telephone us, so that we can find a time that suits you.",
    ),
    Template.REFERRER: "\n\n".join(
        [
            "Dear colleague,",
            "Re: {patient_name}, born {birth_date}, ID {patient_id}",
            "Our records show that this is still outstanding for your patient:",
            "{follow_ups}",
            "If it has been done elsewhere, or will not be done, please let us know, and send us any result. Otherwise "
            "we would be grateful for your help in arranging it.",
            "Yours sincerely,\n{institution}",
        ]
    ),
}
# Every result has the same letter, so that none can be told from its wording.
_FOR_A_PATIENT = {
    Kind.RECHECK: Template.RECHECK,
    Kind.INCOMPLETE: Template.MORE_IMAGING,
    Kind.BIOPSY: Template.BIOPSY,
    Kind.MANUAL: Template.OTHER,
}
_DIAGNOSES: dict[str, str] = {
    Result.INADEQUATE: "normal tissue or an inadequate sample (B1)",
    Result.BENIGN: "benign (B2)",
    Result.HIGH_RISK: "a high-risk lesion (B3)",
    Result.SUSPICIOUS: "suspicious of malignancy (B4)",
    Result.DCIS: "ductal carcinoma in situ (B5a)",
    Result.INVASIVE: "invasive carcinoma (B5b)",
    Result.MALIGNANT: "malignant (B5)",
    Result.OTHER_MALIGNANT: "a malignancy other than breast carcinoma",
}
_TELEPHONE = re.compile(r"(\d[ ()./-]{0,2}){6}")


class Letter(NamedTuple):
    letterhead: str
    day: date
    # The recipient's name comes first.
    address: Sequence[str]
    text: str
    # Says on every page whose letter it is.
    reference: str


def template_for(recipient: Recipient, standing: Standing, today: date) -> Template:
    if recipient is Recipient.REFERRER:
        return Template.REFERRER
    if standing.state(today) == "booked":
        return Template.APPOINTMENT
    return _FOR_A_PATIENT.get(standing.follow_up.kind, Template.RESULT)


def outstanding(standing: Standing, exam_day: date | None) -> str:
    """Tell a referrer what one follow-up awaits. A result comes first, as it is the news."""
    asked = standing.follow_up
    if result := asked.result:
        place = asked.about if asked.track else f"{result.side} breast" if result.side else "side not known"
        facts = f"Pathology of {in_words(result.date)}, {place}: {_DIAGNOSES[result.result]}"
        is_cancer = asked.kind is Kind.MALIGNANT
        awaited = "word that she has been told and referred" if is_cancer else asked.awaited.partition(" (")[0]
    else:
        exam = f"Breast ultrasound of {in_words(exam_day)}" if exam_day else "Breast ultrasound"
        finding = "" if asked.kind is Kind.MANUAL else asked.about
        facts = ", ".join(filter(None, [exam, finding, asked.category and f"BI-RADS {asked.category}"]))
        awaited = asked.awaited
    booked = f", booked for {in_words(standing.booked)}" if standing.booked else ""
    return f"• {facts}. Awaited: {awaited}. Due on {in_words(asked.due)}{booked}."


def has_telephone_number(text: str) -> bool:
    return bool(_TELEPHONE.search(text))


def checked(template: Template, text: str) -> str:
    """Give a template's text as it is stored, or say what is wrong with it."""
    text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    if not 0 < len(text) <= LONGEST_TEMPLATE:
        raise BadInputError(f"The {template} template needs a text, of at most {LONGEST_TEMPLATE:,} characters.")
    known = ", ".join(f"{{{name}}}" for name in template.placeholders)
    for found in _PLACEHOLDER.finditer(text):
        name, pattern = found.groups()
        if name not in template.placeholders:
            raise BadInputError(f"The {template} template has no placeholder {found[0][:60]}. It has: {known}.")
        if pattern is not None and not (name.endswith("_date") and all(part in pattern for part in ("MM", "YYYY"))):
            raise BadInputError(f"{found[0][:60]} is not understood. Only a date takes a pattern, such as DD.MM.YYYY.")
    if re.search(r"[{}]", _PLACEHOLDER.sub("", text)):
        raise BadInputError(f"A brace is not part of a placeholder. The {template} template has: {known}.")
    lines = text.splitlines()
    if template is Template.LETTERHEAD and (len(lines) > LETTERHEAD_LINES or max(map(len, lines)) > LETTERHEAD_WIDTH):
        raise BadInputError(f"The letterhead has room for {LETTERHEAD_LINES} lines of {LETTERHEAD_WIDTH} characters.")
    if template is Template.REFERRER and "{follow_ups}" not in text:
        raise BadInputError("The referrer's template needs {follow_ups}, which says what is outstanding.")
    return text


def filled(text: str, values: Mapping[str, str | date | None]) -> str:
    def written(found: re.Match[str]) -> str:
        value = values[found[1]]
        if not isinstance(value, date):
            return value or "(not recorded)"
        if not found[2]:
            return in_words(value)
        return found[2].replace("YYYY", str(value.year)).replace("MM", f"{value:%m}").replace("DD", f"{value:%d}")

    return _PLACEHOLDER.sub(written, text)


def name_in_a_letter(name: str) -> str:
    """Write a DICOM name as one addresses a person: title, given names, family name."""
    spelling = next((one for one in name.split("=") if one.strip("^ ")), "")
    family, given, middle, title, suffix = (*spelling.split("^"), "", "", "", "")[:5]
    is_east_asian = any(unicodedata.east_asian_width(letter) == "W" for letter in family)
    parts = (family, given, middle) if is_east_asian else (title, given, middle, family, suffix)
    return " ".join(" ".join(parts).split())


def in_words(day: date) -> str:
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}"
