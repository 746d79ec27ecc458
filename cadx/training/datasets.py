"""Read labelled images from BUS-BRA, BrEaST and BUS-UCLM as they are downloaded, and from a cadx export."""

import csv
import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import openpyxl
from PIL import Image

from cadx.app.tables import read_table
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.imaging.picture import Picture, Still
from cadx.models.outline import Outline
from cadx.models.preprocess import Array, to_grey
from cadx.models.shape import mask_box

VALIDATION_SHARE, TEST_SHARE = 0.16, 0.2

CREDITS = {
    "BUS-BRA": "Gómez-Flores, Gregorio-Calas and Pereira, Med Phys 51(4):3110-3123, 2024, "
    "doi:10.1002/mp.16812; data doi:10.5281/zenodo.8231412; CC BY 4.0",
    "BrEaST": "Pawłowska et al., Sci Data 11:148, 2024, doi:10.1038/s41597-024-02984-z; "
    "data doi:10.7937/9WKK-Q141; CC BY 4.0",
    "BUS-UCLM": "Vallez et al., Sci Data 12:242, 2025, doi:10.1038/s41597-025-04562-3; data doi:10.17632/7fvgj4jsp7.3; "
    "CC BY 4.0 by the data's own record, which we follow. The licence file of its authors' code says CC BY-NC",
}
# BUS-UCLM publishes no split. Its other patients are for training.
_UCLM_SPLITS = {
    **dict.fromkeys(("ANAT", "ASSC", "CHSP", "ELCO", "FUHI", "OSCU"), "test"),
    **dict.fromkeys(("CAWI", "COVA", "FLKA", "PLBA"), "validation"),
}


@dataclass(frozen=True)
class Sample:
    """One lesion on one image. A normal image has no box. A label that is None is unknown."""

    source: str
    patient: str
    split: str
    image: Path
    box: Box | None = None
    mask: Path | None = None
    other_masks: tuple[Path, ...] = ()
    birads: int | None = None
    malignant: bool | None = None
    mm_per_pixel: float | None = None
    descriptors: dict[str, str] = field(default_factory=dict, hash=False)
    doppler: bool = False
    scanner: str = ""
    # In place of a box: a finding that a reader said is no lesion, on an image that may hold one elsewhere.
    dismissed: Box | None = None

    @property
    def is_normal(self) -> bool:
        return self.box is None and self.dismissed is None

    @property
    def class_index(self) -> int | None:
        """The place of the radiologist's category among the ensemble's classes 2, 3 and 4/5."""
        return {2: 0, 3: 1, 4: 2, 5: 2}.get(self.birads or 0)

    def pixels(self) -> Array:
        with Image.open(self.image) as picture:
            return np.asarray(picture.convert("RGBA").convert("RGB"))

    def picture(self) -> Picture:
        return Still(self.pixels())

    def grey(self) -> Array:
        return to_grey(self.pixels())

    def own_mask(self) -> Array:
        """The mask of the labelled lesion alone, where one file outlines several."""
        assert self.mask and self.box
        mask = read_mask(self.mask)
        _, parts = cv2.connectedComponents(mask)
        return np.asarray(mask & np.isin(parts, parts[self.box.slices]))

    def all_masks(self, shape: tuple[int, ...]) -> Array:
        """The mask of every lesion on the image."""
        masks = [read_mask(path) for path in (self.mask, *self.other_masks) if path]
        return np.asarray(np.max([np.zeros(shape, np.uint8), *masks], 0))


def read_mask(path: Path) -> Array:
    with Image.open(path) as picture:
        return (np.asarray(picture.convert("RGBA").convert("L")) > 0).astype(np.uint8)


def read_samples(folders: Iterable[Path]) -> list[Sample]:
    """Every data set in the folders, or one level below them."""
    samples: list[Sample] = []
    for folder in folders:
        if not folder.is_dir():
            raise BadInputError(f"{folder} is not a folder.")
        places = [folder, *sorted(path for path in folder.iterdir() if path.is_dir())]
        try:
            found = [sample for place in places for sample in _read_place(place)]
        except (KeyError, ValueError) as error:
            raise BadInputError(f"A table in {folder} lacks or misspells {error}.") from error
        if not found:
            raise BadInputError(f"{folder} holds neither BUS-BRA, BrEaST, BUS-UCLM nor a cadx export with labels.")
        samples += found
    return list(dict.fromkeys(samples))


def _read_place(folder: Path) -> Iterator[Sample]:
    if (folder / "bus_data.csv").exists():
        yield from _read_bus_bra(folder)
    for table in folder.glob("BrEaST-Lesions-USG-clinical-data*.xlsx"):
        yield from _read_breast(table)
    if (folder / "INFO.csv").exists():
        yield from _read_bus_uclm(folder)
    if (folder / "labels.csv").exists():
        yield from _read_export(folder)


def draw_of(patient: str) -> float:
    """A number in 0..1 that is as good as random, and always the same for one patient."""
    return int.from_bytes(hashlib.sha256(patient.encode()).digest()[:4]) / 2**32


def split_of(patient: str, *, test: bool | None = None) -> str:
    """The same on every run and as data is added. Where no test split is published, a hash decides that too."""
    draw = draw_of(patient)
    if test or (test is None and draw > 1 - TEST_SHARE):
        return "test"
    return "validation" if draw < VALIDATION_SHARE else "train"


def _rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def _read_bus_bra(folder: Path) -> Iterator[Sample]:
    folds = {row["ID"]: row["kFold"] for row in _rows(folder / "5-fold-cv.csv")}
    for row in _rows(folder / "bus_data.csv"):
        patient = f"BUS-BRA/{row['Case']}"
        yield Sample(
            source="BUS-BRA",
            patient=patient,
            split=split_of(patient, test=folds[row["ID"]] == "5"),
            image=folder / "Images" / f"{row['ID']}.png",
            box=Box(*json.loads(row["BBOX"])),
            mask=folder / "Masks" / f"{row['ID'].replace('bus', 'mask')}.png",
            birads=int(row["BIRADS"]),
            malignant=row["Pathology"] == "malignant",
            scanner=row.get("Device", ""),
        )


def _read_breast(table: Path) -> Iterator[Sample]:
    images = table.parent / "BrEaST-Lesions_USG-images_and_masks"
    header, *rows = openpyxl.load_workbook(table).worksheets[0].values
    for values in rows:
        row = {str(name): str(value or "") for name, value in zip(header, values, strict=True)}
        patient = f"BrEaST/{row['CaseID']}"
        mask = images / row["Mask_tumor_filename"] if row["Mask_tumor_filename"] else None
        yield Sample(
            source="BrEaST",
            patient=patient,
            split=split_of(patient, test=int(row["CaseID"]) % 5 == 0),
            image=images / row["Image_filename"],
            box=mask_box(read_mask(mask)) if mask else None,
            mask=mask,
            other_masks=tuple(images / name for name in row["Mask_other_filename"].split("&") if name),
            birads=int(row["BIRADS"][0]),
            malignant=row["Classification"] == "malignant",
            mm_per_pixel=float(row["Pixel_size"]) * 10,
            descriptors=_breast_descriptors(row) if mask else {},
        )


def _breast_descriptors(row: dict[str, str]) -> dict[str, str]:
    return {
        "shape": row["Shape"],
        "margin": row["Margin"].split(" - ")[0],
        "echo_pattern": row["Echogenicity"].replace("cystic/solid", "cystic and solid"),
        "posterior": "none" if row["Posterior_features"] == "no" else row["Posterior_features"],
    }


def _read_bus_uclm(folder: Path) -> Iterator[Sample]:
    """Reads whole exams. An image's box is that of its largest lesion."""
    images = {path.stem: path for path in (folder / "images").iterdir()}
    for row in _rows(folder / "INFO.csv", ";"):
        name = Path(row["Image"]).stem
        mask = None if row["Label"] == "Normal" else folder / "masks" / f"{name}.png"
        yield Sample(
            source="BUS-UCLM",
            patient=f"BUS-UCLM/{name[:4]}",
            split=_UCLM_SPLITS.get(name[:4], "train"),
            image=images[name],
            box=Outline.of(read_mask(mask)).box if mask else None,
            mask=mask,
            malignant=row["Label"] == "Malignant",
            doppler=row["Doppler"] == "Yes",
        )


def _read_export(folder: Path) -> Iterator[Sample]:
    names = ("patient", "split", "png", "mask", "x", "y", "w", "h", "category", "pathology")
    later = ("study_category", "kind", "cancer_within_year", "doppler")
    for row in (line.cells for line in read_table(folder / "labels.csv", dict.fromkeys((*names, *later), ()), names)):
        split, doppler = row["split"].lower(), row["doppler"] == "yes"
        # An exam that was called negative before a cancer may show that cancer.
        if row["png"] and not row["w"] and row["study_category"] == "1" and row["cancer_within_year"] != "yes":
            yield Sample("export", row["patient"], split, folder / row["png"], malignant=False, doppler=doppler)
        if not (row["png"] and row["w"]) or row.get("kind") == "node":
            continue
        yield Sample(
            source="export",
            patient=row["patient"],
            split=split,
            image=folder / row["png"],
            box=Box(*(int(row[name]) for name in "xywh")),
            mask=folder / row["mask"] if row["mask"] else None,
            birads=int(row["category"][0]) if row["category"] else None,
            malignant={"malignant": True, "benign": False}.get(row["pathology"].lower()),
            doppler=doppler,
        )
