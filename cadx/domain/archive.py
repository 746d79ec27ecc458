"""A PACS, and a search in it."""

import datetime
import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cadx.domain.errors import BadInputError
from cadx.domain.value import Value


def _ae_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title.strip()):
        raise ValueError("an AE title has 1 to 16 ASCII characters and no backslash")
    return title.strip()


AeTitle = Annotated[str, AfterValidator(_ae_title)]
Port = Annotated[int, Field(ge=1, le=65535)]


CharacterSet = Literal[
    "default",
    "ISO_IR 192",
    "ISO_IR 100",
    "ISO_IR 101",
    "ISO_IR 126",
    "ISO_IR 127",
    "ISO_IR 138",
    "ISO_IR 144",
    "ISO_IR 148",
    "ISO_IR 166",
    "GB18030",
    "\\ISO 2022 IR 87",
    "\\ISO 2022 IR 149",
]


class Archive(Value):
    name: str = Field(min_length=1, max_length=64, description="Name in cadx")
    host: str = Field(min_length=1, max_length=253, description="Archive's host name or address")
    port: Port = Field(description="Archive's port")
    aet: AeTitle = Field(description="Archive's AE title")
    local_aet: AeTitle = Field(default="CADX", description="This workstation's AE title")
    local_port: Port = Field(default=11112, description="This workstation's port, to which the archive sends images")
    method: Literal["move", "get"] = Field(
        default="move", description="Retrieve by C-MOVE, or by C-GET, which needs no port"
    )
    by_series: bool = Field(default=False, description="Retrieve series by series")
    timeout: float = Field(default=30, gt=0, le=3600, description="Seconds of silence before giving up")
    answer_limit: int = Field(default=1000, ge=1, le=100_000, description="Most studies in one search")
    character_set: CharacterSet = Field(
        default="default", description="Character set of its searches, and of text that it calls Latin-1 or nothing"
    )
    reports: Literal["both", "pdf", "sr"] = Field(default="both", description="Which of a report's objects it takes")
    other_aets: str = Field(default="", description="Other AE titles that the archive sends from, with commas between")
    other_hosts: str = Field(default="", description="Other hosts that the archive sends from, with commas between")
    tls: bool = Field(default=False, description="Use TLS, and check the archive's certificate")
    ca_file: str = Field(default="", description="Certificates to trust (PEM file), in place of the system's")
    certificate_file: str = Field(default="", description="This workstation's certificate (PEM file)")
    key_file: str = Field(default="", description="This workstation's private key (PEM file)")

    @property
    def report_forms(self) -> tuple[str, ...]:
        return ("sr", "pdf") if self.reports == "both" else (self.reports,)

    @model_validator(mode="after")
    def _never_half_encrypted(self) -> Self:
        if not self.tls and (self.ca_file or self.certificate_file or self.key_file):
            raise ValueError("certificates are given, but TLS is off")
        if self.tls and self.method == "move" and not self.certificate_file:
            raise ValueError("C-MOVE with TLS needs this workstation's certificate; give one, or retrieve by C-GET")
        return self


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
    """Parse one day, or FROM-TO with either end open. Days are YYYYMMDD or YYYY-MM-DD."""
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
