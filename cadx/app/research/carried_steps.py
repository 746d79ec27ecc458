"""Reviewers' holds and boxes, which a folder carries so that a restored workspace does not uncover what they hid."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from cadx.app.research.items import Item
from cadx.app.research.project import Project
from cadx.storage.records import preferences, projects, research
from cadx.storage.records.research import TextReview
from cadx.storage.store import Store

_STEPS = TypeAdapter(dict[str, TextReview])


def packed(store: Store, project: Project, steps: dict[str, TextReview]) -> str:
    """Encrypt the items' holds and added boxes for the manifest, and note that this workspace knows them."""
    hiding = {
        name: TextReview(added=one.added, held_by=one.held_by)
        for name, one in steps.items()
        if one.added or one.held_by is not None
    }
    if not hiding:
        return ""
    text = projects.sealed(store, project.id, _STEPS.dump_json(hiding).decode())
    preferences.put_fact(store, _known(project, text), "yes")
    return text


def take_up(store: Store, project: Project, items: Sequence[Item]) -> None:
    """Add the folder's holds and boxes to the workspace's, if they were made after its backup."""
    if not project.steps or preferences.fact(store, _known(project, project.steps)):
        return
    steps = _STEPS.validate_json(projects.unsealed(store, project.id, project.steps) or "{}")
    with store.transaction():
        for item in (item for item in items if item.name in steps):
            own = research.get(store, item.study, item.image)
            research.put(store, item.study, item.image, own.hiding_too(steps[item.name]))
        preferences.put_fact(store, _known(project, project.steps), "yes")


def _known(project: Project, text: str) -> str:
    return f"review steps {project.pseudonyms.code('steps', text)}"
