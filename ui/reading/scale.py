"""Let the reader set the scale of an image that has none, from a caliper that she drew along its ruler."""

import math
import re
from collections.abc import Callable
from functools import partial

from cadx.domain.errors import BadInputError
from cadx.domain.marks import SHORTEST_SCALE, Mark
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.shortcuts import hint
from cadx.ui.reading.viewer.pane import Pane
from cadx.ui.widgets.dialogs import Question

# A ruler is marked in centimetres and a report is written in millimetres, so a bare number could be either.
_LENGTH = re.compile(r"(\d{1,3}(?:[.,]\d{1,2})?) ?([cm]m)\.?", re.IGNORECASE)
_ASKED = "How long is this line on the ruler? Sizes on this image will be marked as by the reader's scale."


def ask_for_scale(pane: Pane, say: Callable[[str], object], complain: Callable[[str], object]) -> None:
    annotations, player, line = pane.annotations, pane.player, pane.caliper
    if not (annotations and player and pane.canvas.has_image and pane.canvas.may_draw):
        complain("Only a radiologist sets a scale, on an image that is shown.")
        return
    size = pane.canvas.picture.size()
    try:
        if line is None or math.dist(*line.points) < SHORTEST_SCALE:
            raise BadInputError(f"Measure a good length of the ruler with {hint('caliper')} first.")
        player.calibration.check_scale(line, size.width(), size.height())
    except BadInputError as error:
        complain(str(error))
        return
    keep = partial(_keep, annotations, player.image.id, line)

    def answered(typed: str) -> None:
        try:
            say(keep(_millimetres(typed)))
        except BadInputError as error:
            ask(f"{error} {_ASKED}")

    def ask(text: str) -> None:
        question = Question(pane, "Set the scale", text, "Set", answered, prompt="Such as 2 cm, or 20 mm")
        # The answer belongs to this study alone.
        annotations.destroyed.connect(question.reject)

    ask(_ASKED)


def _millimetres(typed: str) -> float:
    match = _LENGTH.fullmatch(typed)
    mm = float(match[1].replace(",", ".")) * (10 if match[2].lower() == "cm" else 1) if match else 0
    if not 1 <= mm <= 500:
        raise BadInputError("Give a length from 1 mm to 50 cm, with its unit.")
    return mm


def _keep(annotations: StudyAnnotations, image: int, line: Mark, mm: float) -> str:
    with annotations.as_one_step("the scale"):
        for old in [mark for mark in annotations.marks[image] if mark.kind == "scale"]:
            annotations.change_mark(image, old, None)
        annotations.change_mark(image, line, None)
        annotations.change_mark(image, None, Mark(kind="scale", frame=line.frame, points=line.points, mm=mm))
    return f"The scale is set: that line is {mm:g} mm."
