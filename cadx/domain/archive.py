"""A PACS, and a search in it."""

import datetime
import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from cadx.domain.errors import BadInputError
from cadx.domain.value import Value


def _ae_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title.strip()):
        raise ValueError("an AE title has 1 to 16 ASCII characters and no backslash")
    return title.strip()


AeTitle = Annotated[str, AfterValidator(_ae_title)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Archive(Value):
    name: str = Field(min_length=1, max_length=64)
    host: str = Field(min_length=1, max_length=253)
    port: Port
    aet: AeTitle
    local_aet: AeTitle = "CADX"
    local_port: Port = 11112
    # Seconds of silence, across both associations, before giving up.
    timeout: float = Field(30, gt=0, le=3600)


@dataclass(frozen=True)
class Query:
    name: str = ""
    patient_id: str = ""
    accession: str = ""
    study_uid: str = ""
    since: datetime.date | None = None
    until: datetime.date | None = None
    modality: str = ""


def date_range(text: str) -> tuple[datetime.date | None, datetime.date | None]:
    """One day, or FROM-TO with either end open. Days are YYYYMMDD or YYYY-MM-DD."""
    day = r"(\d{8}|\d{4}-\d\d-\d\d)"
    match = re.fullmatch(rf"{day}?\s*(-|\.\.|:|to)?\s*{day}?", text.strip())
    try:
        if match is None or (match[1] and match[3] and not match[2]):
            raise ValueError
        since, until = (datetime.date.fromisoformat(part) if part else None for part in (match[1], match[3]))
    except ValueError:
        raise BadInputError(f"'{text}' is not a date or range. Write 2026-03-31, or 20260301-20260331.") from None
    if since and until and since > until:
        raise BadInputError(f"The range '{text}' ends before it starts.")
    return since, until if match[2] else since
