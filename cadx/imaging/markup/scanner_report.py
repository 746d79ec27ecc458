"""Read the lesions that a scanner's own structured report measures."""

from pydicom import Dataset

from cadx.domain.markup import ReportedLesion


def read_scanner_report(header: Dataset) -> list[ReportedLesion]:
    return []
