"""The command that answers for a whole stored study."""

from typing import TYPE_CHECKING, Any

import typer

from cadx.cli.context import AsJson, StudyId, finish, open_session, print_json, progress_bar, say, show

if TYPE_CHECKING:
    from cadx.domain.exam import ExamAnswer, Finding
    from cadx.domain.markup import Label

commands = typer.Typer()


def _place(label: "Label") -> dict[str, Any]:
    return label.model_dump(mode="json", exclude={"plane", "both_sides"})


def _finding(finding: "Finding") -> dict[str, Any]:
    verdict = finding.verdict
    return {
        "images": finding.images,
        **_place(finding.label),
        "size_mm": [size for size in finding.size_mm if size] or None,
        "size_source": finding.size_source,
        "measured": finding.measured,
        "category": verdict and verdict.category,
        "malignancy": verdict and verdict.malignancy,
        "grade": verdict and verdict.grade,
        "descriptors": finding.descriptors,
        "caveats": finding.caveats,
        "dismissed": finding.dismissed,
        "key_images": [view.model_dump(mode="json", exclude={"contour"}) for view in finding.key_images],
    }


def _fields(answer: "ExamAnswer") -> dict[str, Any]:
    from cadx.domain.exam_checks import unjudged

    images = [
        {
            "id": image.id,
            "number": image.number,
            **_place(image.markup.label),
            "plane": image.markup.label.plane,
            "measurements": [one.model_dump(mode="json") for one in image.markup.measurements],
            "declined": image.declined,
        }
        for image in answer.images
    ]
    return {
        "complete": answer.complete,
        "examined": answer.examined,
        "category": answer.category,
        "images": images,
        "findings": list(map(_finding, answer.findings)),
        "notes": [*answer.notes, *unjudged(answer), *filter(None, [answer.withheld])],
        "model": answer.model,
    }


@commands.command()
def findings(study: StudyId, as_json: AsJson = False) -> None:
    """Read a stored study's labels and calipers, and list its findings, most suspicious first."""
    from cadx.app.studies import exam, worklist
    from cadx.domain.filing import blocked_message
    from cadx.domain.markup import Source

    with open_session(create=False) as session, progress_bar() as progress:
        answer = exam.read_exam(session, study, progress)
        session.log("viewed findings", study)
        if (held := worklist.get_study(session, study)).blocked:
            say(blocked_message(held))
    if as_json:
        print_json(_fields(answer))
    else:
        numbers = {image.id: place for place, image in enumerate(answer.images, 1)}
        rows = [
            {
                "finding": place,
                "place": finding.label.place or "not labelled",
                "size_mm": " × ".join(f"{size:g}" for size in finding.size_mm if size)
                + " (reader's scale)" * (finding.size_source is Source.READERS_SCALE),
                "AI": finding.verdict and f"{finding.verdict.grade}, {finding.verdict.malignancy:.0%}",
                "images": " ".join(str(numbers[image]) for image in finding.images),
                "note": " ".join(["Dismissed."] * finding.dismissed + [*finding.label.conflicts, *finding.caveats]),
            }
            for place, finding in enumerate(answer.findings, 1)
        ]
        show(rows, False, empty="No finding. That does not rule a lesion out.")
        for note in _fields(answer)["notes"]:
            say(note)
    finish(list(answer.problems))
