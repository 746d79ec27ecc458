"""Documents that other systems leave in an archive."""

import io

from matplotlib.figure import Figure
from pydicom import uid

from cadx.app.demo.outside_report import outside_report


def a_pdf(image, words=None, content=None):
    """An encapsulated PDF that says nothing of what kind of document it is."""
    dataset = outside_report(image, {})
    for keyword in ("ContentSequence", "ConceptNameCodeSequence", "VerificationFlag", "CompletionFlag"):
        delattr(dataset, keyword)
    page, stream = Figure(), io.BytesIO()
    page.text(0.1, 0.8, words or "")
    page.savefig(stream, format="pdf")
    content = content or stream.getvalue()
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.EncapsulatedPDFStorage, uid.generate_uid()
    dataset.SeriesInstanceUID, dataset.Modality, dataset.DocumentTitle = uid.generate_uid(), "DOC", "Scanned page"
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument = content + b"\n" * (len(content) % 2)
    return dataset
