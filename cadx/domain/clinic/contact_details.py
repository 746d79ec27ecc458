"""Where a patient can be reached."""

import re
from collections.abc import Mapping

from pydantic import Field, field_validator

from cadx.domain import names
from cadx.domain.errors import BadInputError
from cadx.domain.study import Patient
from cadx.domain.value import Value
from cadx.domain.written_dates import could_mean

ADDRESS_LINES = 7
# A table's columns, each with its other spellings.
COLUMNS = {
    "patient id": ("MRN", "ID", "patient number", "hospital number", "medical record number", "PID"),
    "name": ("patient name", "full name", "patient"),
    "last name": ("surname", "family name"),
    "first name": ("given name", "forename", "given names", "first names", "forenames"),
    "birth date": ("date of birth", "DOB", "born", "patient birth date"),
    "house number": ("house no", "street number"),
    "address": ("address 1", "address line 1", "street", "street address", "postal address", "home address"),
    "address 2": ("address line 2", "apartment"),
    "address 3": ("address line 3",),
    "city": ("town", "town or city", "town/city", "city/town"),
    "region": ("state", "county", "province"),
    "postcode": ("ZIP", "ZIP code", "postal code"),
    "country": (),
    "phone": ("telephone", "phone number", "telephone number", "tel", "home phone"),
    "mobile": ("mobile phone", "mobile number", "cell", "cell phone"),
    "email": ("email address",),
}


class ContactDetails(Value):
    # As it goes on the envelope, without her name.
    address: str = Field(default="", max_length=400)
    phone: str = Field(default="", max_length=100)
    email: str = Field(default="", max_length=254)

    @field_validator("address")
    @classmethod
    def _in_lines(cls, address: str) -> str:
        lines = [line for line in map(_plain, address.splitlines()) if line]
        if len(lines) > ADDRESS_LINES:
            raise ValueError(f"it has room for {ADDRESS_LINES} lines")
        return "\n".join(lines)

    @field_validator("phone", "email")
    @classmethod
    def _on_one_line(cls, text: str) -> str:
        return _plain(text)


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def details_in(cells: Mapping[str, str]) -> dict[str, str]:
    """Give the fields that a table's row fills."""
    lines = [" ".join(filter(None, [cells["house number"], cells["address"]]))]
    lines += [cells[name] for name in ("address 2", "address 3", "city", "region", "postcode", "country")]
    if any(lines) and not cells["address"]:
        raise BadInputError("It has part of an address, but no street.")
    phones = " or ".join(dict.fromkeys(filter(None, [cells["mobile"], cells["phone"]])))
    details = ContactDetails.parse({"address": "\n".join(lines), "phone": phones, "email": cells["email"]})
    if not (fields := {name: value for name, value in details if value}):
        raise BadInputError("It has no address, telephone number or email.")
    return fields


def whose(cells: Mapping[str, str], candidates: Mapping[int, Patient]) -> list[int]:
    """Pick the records whose name and birth date are a row's, among those with its ID. A letter must not go astray."""
    if not (known := {record: person for record, person in candidates.items() if person.has_id}):
        raise BadInputError("No patient has this ID.")
    name = f"{cells['last name']}^{cells['first name']}" if cells["last name"] else cells["name"].replace(",", "^", 1)
    if not (named := {record: person for record, person in known.items() if _is_named(person, name)}):
        raise BadInputError("The patient with this ID has another name.")
    births = {record: person.real_birth_date for record, person in named.items()}
    if not any(births.values()):
        raise BadInputError("The patient with this ID has no birth date on record. Enter her details by hand.")
    if not (fitting := [record for record, born in births.items() if born and could_mean(cells["birth date"], born)]):
        raise BadInputError("The patient with this ID has another birth date.")
    return fitting


def _is_named(person: Patient, name: str) -> bool:
    """Either may have a middle name or a title that the other lacks, but a surname alone is not enough."""
    if not (names.spellings(name) and names.spellings(person.name)):
        return False
    pairs = ((mine.words, theirs.words) for mine in names.spellings(person.name) for theirs in names.spellings(name))
    return names.are_equal(person.name, name) or any(len(a & b) > 1 and (a <= b or b <= a) for a, b in pairs)
