"""Keep a cleaned object from giving away its patient's date shift."""

from datetime import date

from pydicom import Dataset
from pydicom.multival import MultiValue

from cadx.domain.dates import dicom_date
from cadx.imaging.dicom_file import text

NO_DATE = "19000101"


def keep_exam_dates(cleaned: Dataset) -> None:
    """Blank each date that is not the exam's own. An exam may run past midnight.

    The real value of any other may be known: the day on which a report was signed, or on which an archive sent the
    file. Its shifted value would then give the shift, and so the exam's date.
    """
    _blank_others(cleaned, dicom_date(text(cleaned, "StudyDate")))


def _blank_others(dataset: Dataset, exam: date | None) -> None:
    for tag, element in list(dataset.items()):
        if element.VR == "SQ":
            for item in dataset[tag].value:
                _blank_others(item, exam)
        elif element.VR in ("DA", "DT") and (value := dataset[tag].value):
            days = [dicom_date(str(one)[:8]) for one in (value if isinstance(value, MultiValue) else [value])]
            if not all(exam and day and abs((day - exam).days) <= 1 for day in days):
                dataset.add_new(tag, element.VR, NO_DATE if element.VR == "DA" else f"{NO_DATE}000000")
