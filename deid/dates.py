"""Keep a cleaned object from giving away its patient's date shift."""

from datetime import date

from pydicom import Dataset
from pydicom.datadict import keyword_for_tag
from pydicom.multival import MultiValue

from cadx.domain.dates import dicom_date
from cadx.imaging.dicom_file import text

_NO_DATE, _MIDNIGHT = "19000101", "000000"
# A report's content may state any moment, such as when the result was told.
_STATED = {"Date", "DateTime"}


def keep_exam_dates(cleaned: Dataset) -> None:
    """Leave no date but the exam's own. An exam may run past midnight, and a report is dated as its exam.

    The real value of any other may be known: the day on which a report was signed, or on which an archive sent the
    file. Its shifted value would then give the shift, and so the exam's date.
    """
    _redate(cleaned, dicom_date(text(cleaned, "StudyDate")), text(cleaned, "ValueType") == "CONTAINER")


def _redate(dataset: Dataset, exam: date | None, is_report: bool) -> None:
    for tag, element in list(dataset.items()):
        if element.VR == "SQ":
            for item in dataset[tag].value:
                _redate(item, exam, is_report)
        elif element.VR in ("DA", "DT", "TM") and (value := dataset[tag].value):
            keyword = keyword_for_tag(tag)
            if is_report and not keyword.startswith("Study"):
                day = exam.isoformat().replace("-", "") if exam and keyword not in _STATED else _NO_DATE
            elif element.VR != "TM" and not _is_of_exam(keyword, value, exam):
                day = _NO_DATE
            else:
                continue
            dataset.add_new(tag, element.VR, {"DA": day, "DT": day + _MIDNIGHT, "TM": _MIDNIGHT}[element.VR])


def _is_of_exam(keyword: str, value: object, exam: date | None) -> bool:
    # An archive may make the file anew as it sends it, the morning after.
    reach = 0 if keyword == "InstanceCreationDate" else 1
    days = [dicom_date(str(one)[:8]) for one in (value if isinstance(value, MultiValue) else [value])]
    return all(exam and day and abs((day - exam).days) <= reach for day in days)
