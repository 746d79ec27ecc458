"""What the contact sheet says of each image, and the groups that it sorts them into."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from cadx.domain.exam import Finding, Origin
from cadx.domain.lesion import Side
from cadx.domain.markup import Label, Site
from cadx.domain.study import Image
from cadx.domain.suggestion import Grade
from cadx.ui.reading.viewer.shown_study import ShownStudy

# Each grade has a shape, for those who cannot tell its colour.
_SIGNS = {Grade.BENIGN: "○", Grade.PROBABLY_BENIGN: "◐", Grade.LOW_SUSPICION: "△", Grade.HIGH_SUSPICION: "▲"}


class Group(StrEnum):
    RIGHT = "Right breast"
    LEFT = "Left breast"
    AXILLAE = "Axillae"
    BOTH = "Both sides"
    CONFLICT = "Side in conflict"
    UNLABELLED = "Side not labelled"


@dataclass(frozen=True)
class Tile:
    image: Image
    number: int
    label: Label
    # None on a prior, where nobody keeps count.
    is_viewed: bool | None
    is_key_image: bool
    # The most suspicious of those that are drawn or measured on it.
    finding: Finding | None

    @property
    def group(self) -> Group:
        label = self.label
        if label.site is Site.AXILLA:
            return Group.AXILLAE
        if label.side:
            return Group.RIGHT if label.side is Side.RIGHT else Group.LEFT
        return Group.BOTH if label.both_sides else Group.CONFLICT if label.conflicts else Group.UNLABELLED

    @property
    def place(self) -> str:
        """The place in the few letters that fit under a thumbnail, without what its group's heading says."""
        label = self.label
        if label.site is Site.AXILLA:
            return "both" if label.both_sides else label.side or ""
        distance = "" if label.distance_cm is None else f"{label.distance_cm:g} cm"
        return " ".join(filter(None, [f"{label.clock}:00" if label.clock else label.area, distance]))

    @property
    def sign(self) -> str:
        """Its finding's grade, or a cross like a caliper's for a finding with no verdict."""
        if self.finding is None:
            return ""
        return _SIGNS[self.finding.verdict.grade] if self.finding.verdict else "+"

    @property
    def description(self) -> str:
        """All that the tile's signs say, in words."""
        verdict = self.finding.verdict if self.finding else None
        words = [
            f"{'Clip' if self.image.frames > 1 else 'Image'} {self.number}",
            self.label.place,
            self.label.plane,
            {True: "viewed", False: "not viewed", None: ""}[self.is_viewed],
            "key image" * self.is_key_image,
            f"finding: {verdict.grade}" if verdict else "finding" if self.finding else "",
            *self.label.conflicts,
        ]
        return " · ".join(filter(None, words))


def tiles_of(shown: ShownStudy, viewed: Collection[int]) -> dict[Group, list[Tile]]:
    """Gives the groups that have images, each in the order of the exam."""
    labels = {image.id: image.markup.label for image in shown.answer.images}
    key_images = {key_image.image for lesion in shown.report.lesions for key_image in lesion.key_images}
    findings = {
        view.image: finding
        for finding in reversed(shown.answer.findings)
        for view in finding.views
        if view.origin is not Origin.LABEL and not finding.dismissed
    }
    groups: dict[Group, list[Tile]] = {group: [] for group in Group}
    unread = Label()
    for number, image in enumerate(shown.images, 1):
        label, is_viewed = labels.get(image.id, unread), None if shown.is_prior else image.id in viewed
        tile = Tile(image, number, label, is_viewed, image.id in key_images, findings.get(image.id))
        groups[tile.group].append(tile)
    return {group: tiles for group, tiles in groups.items() if tiles}
