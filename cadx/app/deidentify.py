"""De-identify files outside any workspace, under a project's key."""

from collections.abc import Iterator
from pathlib import Path

from cadx.app.research.manifest import export_around
from cadx.deid.profile import Options
from cadx.deid.pseudonyms import Pseudonyms
from cadx.deid.tree import Outcome, deidentify
from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.storage.crypto.keyfile import load_or_create_key


def deidentify_tree(
    source: Path, destination: Path, project: str | None, options: Options, progress: Progress
) -> Iterator[Outcome]:
    """With no name, the destination is a project of its own."""
    if export := export_around(destination):
        raise BadInputError(f"These files would leave with the export {export}, unreviewed. Choose another folder.")
    which = ("name", project.strip()) if project else ("folder", str(destination.resolve()))
    return deidentify(source, destination, Pseudonyms(load_or_create_key()).digest(*which), options, progress)
