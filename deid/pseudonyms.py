"""Keyed stand-ins for patients, UIDs and dates. Without the key they cannot be reversed or recomputed."""

import base64
import hmac
import json
from dataclasses import dataclass
from datetime import date, timedelta

from pydicom.uid import UID_dictionary

from cadx.domain.study import Patient, folded

_SHIFT_DAYS = range(366, 3653)


@dataclass(frozen=True)
class Alias:
    """Who a patient is in de-identified data, and how far back all her dates move."""

    name: str
    shift: timedelta

    def shifted(self, day: date) -> date | None:
        return day - self.shift if day - date.min >= self.shift else None


class Pseudonyms:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def digest(self, *parts: str) -> bytes:
        return hmac.digest(self._key, json.dumps(parts).encode(), "sha256")

    def code(self, *parts: str) -> str:
        """Derive a code of 80 bits that is fit for a file name on any system."""
        return base64.b32encode(self.digest(*parts)[:10]).decode()

    def uid(self, original: str) -> str:
        """Derive a UID's stand-in. The standard's own UIDs name no one, so they stay."""
        if not original or original in UID_dictionary:
            return original
        number = int.from_bytes(self.digest("uid", original)[:16])
        # The version and variant bits of a UUID, which the root 2.25 calls for.
        return f"2.25.{number & ~(0xF << 76 | 3 << 62) | 8 << 76 | 2 << 62}"

    def patient(self, patient: Patient, study_uid: str) -> Alias:
        """Derive a patient's alias.

        Two who share an alias are one person by `Patient.is_same_person`. With no real ID, each study stands alone.
        """
        words = sorted(set(folded(patient.name).split()))
        if not patient.has_id:
            return self.alias("study", study_uid, *words)
        if patient.real_birth_date:
            # Surnames change, so beside a birth date only the first given name counts.
            family, _, given = patient.name.strip("=").split("=")[0].partition("^")
            words = folded(given).split()[:1] or folded(family).split()[-1:]
        return self.alias(patient.issuer, patient.patient_id, str(patient.born), *words)

    def alias(self, *who: str) -> Alias:
        days = _SHIFT_DAYS[int.from_bytes(self.digest("shift", *who)[:8]) % len(_SHIFT_DAYS)]
        return Alias(self.code("patient", *who), timedelta(days))
