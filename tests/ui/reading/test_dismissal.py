"""Telling the AI that a finding is no lesion."""

import json

from cadx.app.studies import viewing
from support.driver import Driver
from support.phantoms import CANCER, scan
from support.reading import imported
from support.samples import an_image


def test_a_dismissed_finding_stays_in_view_cannot_be_accepted_and_can_be_taken_back(qapp, session, cadx):
    grey, box = scan(CANCER)
    study = imported(session, an_image(pixels=grey))
    (image,) = viewing.list_images(session, study)
    with Driver(session) as user:
        user.open(study)
        user.push("Not a lesion")
        (mark,) = viewing.list_marks(session, image.id)
        assert mark.kind == "dismissal" and mark.box.iou(box) > 0.6
        assert [finding.mark for finding, _ in user.pane.canvas.findings] == [mark]
        assert user.reading.ai.opinion is None and "not a lesion" in user.reading.ai.note.text()
        assert json.loads(cadx("suggest", image.id).out)["marks"] == {}
        user.press("A")
        assert user.reading.draft.report.lesions == ()

        user.drag(box.centre)
        user.press("Del")
        assert viewing.list_marks(session, image.id) == []
        user.press("A")
        assert len(user.reading.draft.report.lesions) == 1 and not user.reading.ai.dismiss.isVisible()


def test_a_box_on_a_dismissed_finding_overrules_the_dismissal(qapp, session):
    grey, box = scan(CANCER)
    study = imported(session, an_image(pixels=grey))
    with Driver(session) as user:
        user.open(study)
        user.push("Not a lesion")
        user.press("B")
        user.drag((box.x, box.y), (box.right, box.bottom))
        assert [finding.mark.kind for finding, _ in user.pane.canvas.findings] == ["box"]
