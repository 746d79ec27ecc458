import json
import re

import typer

from cadx import cli
from support.reading import imported
from support.shared import ROOT

REFERENCE = (ROOT / "docs" / "commands.md").read_text("utf-8")


def names(command, path):
    children = getattr(command, "commands", {})
    return [name for word, child in children.items() for name in names(child, f"{path} {word}")] or [path]


def test_the_reference_names_every_command():
    assert [name for name in names(typer.main.get_command(cli.build()), "cadx") if f"`{name}" not in REFERENCE] == []


def test_the_references_draft_can_be_signed(session, cadx, tmp_path):
    study = imported(session)
    (tmp_path / "draft.json").write_text(re.search(r"```json(.*?)```", REFERENCE, re.DOTALL)[1])
    assert (
        cadx("report", "draft", study, "--from", tmp_path / "draft.json").code
        == cadx("report", "sign", study).code
        == 0
    )
    assert json.loads(cadx("report", "list", "--json").out)[0]["category"] == "4A"


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
        assert [target for target in targets if not (page.parent / target).exists()] == [], page.name
