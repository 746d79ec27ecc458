"""An export's marked and normal frames, laid out for nnU-Net (version 2) and as COCO annotations."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cadx.app.research.files import write_bytes, write_png
from cadx.app.research.labels import Row
from cadx.domain.clinic.outcomes import grouped

_NNUNET = "nnunet/Dataset501_BreastUltrasound"
_SPLITS = ("train", "validation", "test")
# The start of the COCO files' names, and the column that each of their lesions has. Tools for masks fail on a bare box.
_COCO = {"": "w", "outlines_": "mask"}
# All that the two layouts write.
PATTERNS = (
    *(f"{_NNUNET}/{name}" for name in ("dataset.json", "splits_final.json")),
    *(f"{_NNUNET}/{kind}T[rs]/{'[A-Z2-7]' * 16}-*.png" for kind in ("images", "labels")),
    *(f"coco/{prefix}{split}.json" for prefix in _COCO for split in _SPLITS),
)


def _frames(table: Sequence[Row], normal: set[str], mark: str) -> dict[str, list[Row]]:
    """Give the rows of each frame that is known to be normal, or whose every lesion has the `mark` column."""
    frames = grouped((row for row in table if row.get("png")), lambda row: str(row["png"]))
    return {png: rows for png, rows in frames.items() if rows[0]["study"] in normal or all(r.get(mark) for r in rows)}


def _mask(folder: Path, row: Row) -> np.ndarray:
    with Image.open(folder / str(row["mask"])) as mask:
        return (np.asarray(mask) > 0).astype(np.uint8)


def write_nnunet(folder: Path, table: Sequence[Row], normal: set[str]) -> None:
    """Write one grey channel and a map of 0 and 1 for each B-mode frame. `normal` names the studies with no lesion."""
    dataset, cases = folder / _NNUNET, {split: list[str]() for split in _SPLITS}
    for png, rows in _frames(table, normal, "mask").items():
        if rows[0]["doppler"] == "yes":
            continue
        case, part = Path(png).stem, "Ts" if rows[0]["split"] == "test" else "Tr"
        with Image.open(folder / png) as picture:
            grey = picture.convert("L")
        lesions = np.zeros((grey.height, grey.width), np.uint8)
        for row in rows:
            lesions |= _mask(folder, row) if row.get("mask") else 0
        write_png(dataset / f"images{part}/{case}_0000.png", grey)
        write_png(dataset / f"labels{part}/{case}.png", Image.fromarray(lesions))
        cases[str(rows[0]["split"])].append(case)
    description = {
        "channel_names": {"0": "ultrasound"},
        "labels": {"background": 0, "lesion": 1},
        "numTraining": len(cases["train"]) + len(cases["validation"]),
        "file_ending": ".png",
    }
    _write_json(dataset / "dataset.json", description)
    # nnU-Net's own folds are by image, which would put one patient on both sides.
    _write_json(dataset / "splits_final.json", [{"train": cases["train"], "val": cases["validation"]}])


def write_coco(folder: Path, table: Sequence[Row], normal: set[str]) -> None:
    """Write the files for detection, and those for segmentation. Their images are the export's own PNGs."""
    for prefix, mark in _COCO.items():
        _write_splits(folder, prefix, _frames(table, normal, mark))


def _write_splits(folder: Path, prefix: str, frames: dict[str, list[Row]]) -> None:
    """Write a COCO file for each split. The ids run on across the three."""
    images = {split: list[dict[str, object]]() for split in _SPLITS}
    annotations = {split: list[dict[str, object]]() for split in _SPLITS}
    for image, (png, rows) in enumerate(frames.items(), 1):
        split = str(rows[0]["split"])
        described = {name: rows[0][name] for name in ("width", "height", "patient", "study", "doppler", "calipers")}
        images[split].append({"id": image, "file_name": png, **described})
        for row in (row for row in rows if row.get("w")):
            number = 1 + sum(map(len, annotations.values()))
            annotations[split].append({"id": number, "image_id": image, **_annotation(folder, row)})
    for split in _SPLITS:
        content = {
            "info": {"description": f"Breast ultrasound, {split} split"},
            "licenses": [],
            "images": images[split],
            "annotations": annotations[split],
            "categories": [{"id": 1, "name": "lesion", "supercategory": "lesion"}],
        }
        _write_json(folder / f"coco/{prefix}{split}.json", content)


def _annotation(folder: Path, row: Row) -> dict[str, object]:
    box = [int(str(row[name])) for name in "xywh"]
    polygons, area = [], box[2] * box[3]
    if row.get("mask"):
        mask = _mask(folder, row)
        polygons, area = _polygons(mask), int(mask.sum())
    labels = {name: row.get(name) for name in ("lesion", "kind", "category", "pathology")}
    return {"category_id": 1, "bbox": box, "area": area, "segmentation": polygons, "iscrowd": 0, "attributes": labels}


def _polygons(mask: np.ndarray) -> list[list[float]]:
    """Trace a mask along its pixels' outer edges, so that COCO's tools draw the same mask again."""
    # A contour runs through the centres of the border pixels, which in a finer grid lie next to those edges.
    contours, _ = cv2.findContours(mask.repeat(4, 0).repeat(4, 1), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = (((contour[:, 0] + 0.5) / 4).round() for contour in contours)
    return [points[(points != np.roll(points, 1, 0)).any(axis=1)].ravel().tolist() for points in corners]


def _write_json(path: Path, content: object) -> None:
    write_bytes(path, json.dumps(content).encode())
