"""A model is a folder: its weights, and a card that says what they are and holds their checksums."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from cadx.domain.errors import ModelError
from cadx.models.preprocess import Array

SHIPPED = Path(__file__).parent / "shipped"
FORMAT = 1
CARD = "card.json"
# What decides an answer. The rest of a card only describes the model.
_DECISIVE = ("task", "sha256", "settings")

Card = dict[str, Any]


class Model:
    """One task's folder. Every file is checked against the card as it is read."""

    def __init__(self, models: Path, task: str) -> None:
        self.folder = models / task
        try:
            self.card: Card = json.loads((self.folder / CARD).read_bytes())
            if self.card["format"] > FORMAT:
                raise ModelError(f"The {task} model in {models} was made by a newer cadx.")
            sound = self.card["task"] == task and self.card["seal"] == _seal(self.card)
        except OSError:
            raise ModelError(f"There is no {task} model in {models}: {task}/{CARD} cannot be read.") from None
        except (ValueError, KeyError, TypeError):
            sound = False
        if not sound:
            raise ModelError(f"The model card {self.folder / CARD} has been altered or damaged.")
        self.settings: Card = self.card["settings"]

    def read(self, name: str) -> bytes:
        try:
            content = (self.folder / name).read_bytes()
        except OSError:
            raise ModelError(f"The model file {self.folder / name} is missing or cannot be read.") from None
        if checksum(content) != self.card["sha256"].get(name):
            raise ModelError(f"The model file {self.folder / name} has been altered: it does not match its card.")
        return content

    def require_trunk(self, member: str, sha256: str, title: str) -> None:
        """For a model that was fitted on the features of one of the ensemble's members."""
        models, task = self.folder.parent, self.folder.name
        if Model(models, "birads").card["sha256"][f"{member}.onnx"] != sha256:
            raise ModelError(
                f"The {task} model in {models} was trained on another {title}. Run `cadx train {task}` for that folder."
            )

    def arrays(self, name: str) -> dict[str, Array]:
        return dict(np.load(io.BytesIO(self.read(name)), allow_pickle=False))

    def files(self) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.card["sha256"]}


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def packed(arrays: dict[str, Any]) -> bytes:
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def write_model(models: Path, card: Card, files: dict[str, bytes]) -> Model:
    folder = models / card["task"]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return write_card(models, {**card, "sha256": {name: checksum(content) for name, content in files.items()}})


def write_card(models: Path, card: Card) -> Model:
    sealed = {**card, "format": FORMAT, "seal": _seal(card)}
    text = json.dumps(sealed, indent=1, ensure_ascii=False, allow_nan=False)
    (models / card["task"] / CARD).write_bytes(f"{text}\n".encode())
    return Model(models, card["task"])


def version_of(models: Path) -> str:
    """A short name for a folder of models, which changes whenever an answer could."""
    seals = [Model(models, card.parent.name).card["seal"] for card in sorted(models.glob(f"*/{CARD}"))]
    if not seals:
        raise ModelError(f"There are no models in {models}.")
    return checksum("".join(seals).encode())[:12]


def _seal(card: Card) -> str:
    return checksum(json.dumps([card[part] for part in _DECISIVE], sort_keys=True).encode())
