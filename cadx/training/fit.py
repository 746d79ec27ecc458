"""One seeded, resumable training loop for every network."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.random import Generator

from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.durable import whole_file

BATCH = 16
Batch = tuple[Any, ...]


@dataclass(frozen=True)
class Plan:
    name: str
    epochs: int
    rate: float
    examples: int
    seed: int

    @property
    def steps(self) -> int:
        return max(1, self.examples // BATCH)


def shuffled_batches(count: int, rng: Generator) -> Iterator[list[int]]:
    order = rng.permutation(count)
    for start in range(0, max(1, count - BATCH + 1), BATCH):
        yield [int(index) for index in order[start : start + BATCH]]


class _LayerwiseAdamW(keras.optimizers.AdamW):  # type: ignore[misc]
    """AdamW with a rate for each variable, so that a transformer's lower blocks keep what they know."""

    relative_rate: Callable[[keras.Variable], float]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        own = self._trainable_variables[self._get_variable_index(variable)]
        super().update_step(gradient, variable, learning_rate * self.relative_rate(own))


def fit(
    model: keras.Model,
    plan: Plan,
    *,
    losses: dict[str, Any],
    batch: Callable[[list[int], Generator], Batch],
    validate: Callable[[keras.Model], dict[str, float]],
    checkpoints: Path,
    progress: Progress,
    relative_rate: Callable[[keras.Variable], float] | None = None,
) -> list[dict[str, float]]:
    """Train in place from the last whole epoch, and return each epoch's figures. `losses` goes to `compile`."""
    total = plan.epochs * plan.steps
    warmup = min(plan.steps // 2, total - 1)
    schedule = keras.optimizers.schedules.CosineDecay(
        plan.rate / 20, total - warmup, alpha=0.01, warmup_target=plan.rate, warmup_steps=warmup
    )
    if relative_rate:
        optimizer = _LayerwiseAdamW(schedule, weight_decay=0.05, global_clipnorm=3.0)
        optimizer.relative_rate = relative_rate
    else:
        optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.02)
    model.compile(optimizer, jit_compile=False, auto_scale_loss=False, **losses)
    model.optimizer.build(model.trainable_variables)

    checkpoints.mkdir(parents=True, exist_ok=True)
    log = checkpoints / f"{plan.name}.json"
    history = _history(log, plan)
    if history:
        model.load_weights(_weights(checkpoints, plan, len(history)))

    for epoch in range(len(history), plan.epochs):
        rng = np.random.default_rng([plan.seed, epoch])
        model.reset_metrics()
        loss = math.nan
        for step, indices in enumerate(shuffled_batches(plan.examples, rng)):
            progress.check()
            loss = model.train_on_batch(*batch(indices, rng), return_dict=True)["loss"]
            progress.report(f"Training {plan.name}", epoch * plan.steps + step + 1, total)
        history.append({"loss": round(float(loss), 4), **validate(model)})
        model.save_weights(_weights(checkpoints, plan, epoch + 1))
        # The log names the checkpoint to resume from, so it changes only once that file is whole.
        with whole_file(log) as file:
            file.write(json.dumps({"plan": vars(plan), "epochs": history}).encode())
        _weights(checkpoints, plan, epoch).unlink(missing_ok=True)
    return history


def _weights(checkpoints: Path, plan: Plan, epoch: int) -> Path:
    return checkpoints / f"{plan.name}-{epoch}.weights.h5"


def _history(log: Path, plan: Plan) -> list[dict[str, float]]:
    if not log.exists():
        return []
    saved = json.loads(log.read_text())
    if saved["plan"] != vars(plan):
        raise BadInputError(f"{log.parent} holds a run with other data or settings. Choose another checkpoint folder.")
    return list(saved["epochs"])
