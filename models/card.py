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
FORMAT = 2
CARD = "card.json"
# What decides an answer. The rest of a card only describes the model.
_DECISIVE = ("task", "sha256", "settings", "depends_on", "input_version")
# The version of the code that prepares each model's input. A change that alters what a network sees adds one.
INPUT_VERSIONS = {"birads": 1, "finder": 1, "outline": 1, "phog": 1, "photo": 1, "video": 1}
# The version of the code that decodes a picture and turns the networks' outputs into an answer.
# Stored answers of another version are made again.
ANSWERS_VERSION = 3
# In format 1, a card named only the trunk that it was fitted on, among its settings.
_FORMAT_1_TRUNKS = {"backbone_sha256": "birads/densenet121.onnx", "trunk_sha256": "birads/resnet50.onnx"}

Card = dict[str, Any]


class Model:
    """One task's folder. Every file is checked against the card as it is read."""

    def __init__(self, models: Path, task: str) -> None:
        self.task = task
        self.folder = folder_of(models, task)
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

    @property
    def depends_on(self) -> dict[str, str]:
        """The checksum of each of the other models' networks that this one was fitted with, by its path."""
        trunks = {path: self.settings[name] for name, path in _FORMAT_1_TRUNKS.items() if name in self.settings}
        return {**trunks, **self.card.get("depends_on", {})}

    def changed_dependencies(self) -> list[str]:
        return [path for path, sha256 in self.depends_on.items() if _sha256_of(self.folder.parent, path) != sha256]

    def checked(self) -> "Model":
        """Refuses a model whose thresholds no longer fit the networks or the code around it."""
        models, command = self.folder.parent, f"cadx train {self.task}"
        if self.card.get("input_version", 1) != INPUT_VERSIONS[self.task]:
            raise ModelError(
                f"The {self.task} model in {models} was trained on input that this cadx prepares in another way. "
                f"Run `{command}` for that folder."
            )
        if changed := self.changed_dependencies():
            if self.task != "video" and not any(path.startswith("birads/") for path in changed):
                command += " --keep-networks"
            raise ModelError(
                f"The {self.task} model in {models} was fitted with another {changed[0]}. "
                f"Run `{command}` for that folder."
            )
        return self

    def arrays(self, name: str) -> dict[str, Array]:
        return dict(np.load(io.BytesIO(self.read(name)), allow_pickle=False))

    def files(self) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.card["sha256"]}


def folder_of(models: Path, task: str) -> Path:
    """A folder of models from before there was a finder borrows the shipped one."""
    if task == "finder" and not (models / task).exists() and (models / "outline").exists():
        return SHIPPED / task
    return models / task


def outdated(models: Path) -> list[str]:
    """Says which of a folder's models no longer fit the others, and what to run."""
    advice = []
    for task in (task for task in INPUT_VERSIONS if (models / task / CARD).exists()):
        try:
            Model(models, task).checked()
        except ModelError as error:
            advice.append(str(error))
    return advice


def dependencies(models: Path, *paths: str) -> dict[str, str]:
    """For a card's `depends_on`: the present checksums of networks, each named as TASK/FILE."""
    return {path: _sha256_of(models, path) for path in paths}


def _sha256_of(models: Path, path: str) -> str:
    task, _, name = path.partition("/")
    return str(Model(models, task).card["sha256"].get(name))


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
    card = {"input_version": INPUT_VERSIONS[card["task"]], **card}
    sealed = {**card, "format": FORMAT, "seal": _seal(card)}
    text = json.dumps(sealed, indent=1, ensure_ascii=False, allow_nan=False)
    (models / card["task"] / CARD).write_bytes(f"{text}\n".encode())
    return Model(models, card["task"])


def version_of(models: Path) -> str:
    """A short name for a folder of models, which changes whenever an answer could."""
    tasks = [task for task in INPUT_VERSIONS if (folder_of(models, task) / CARD).exists()]
    if not tasks:
        raise ModelError(f"There are no models in {models}.")
    seals = [Model(models, task).card["seal"] for task in tasks]
    return checksum("".join([*seals, str(ANSWERS_VERSION)]).encode())[:12]


def _seal(card: Card) -> str:
    return checksum(json.dumps([card[part] for part in _DECISIVE if part in card], sort_keys=True).encode())
