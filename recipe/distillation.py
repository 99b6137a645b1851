"""Teach the student the teacher's score, its grids of features, where the objects are, and how spoiled a view is."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from howhard.core.atomic import atomic_file
from howhard.core.statistics import kendall_tau
from howhard.networks.views import quickly_resized
from recipe.lessons import Batch, Lessons
from recipe.scenes import Scene
from recipe.student import CELL_CHANNELS, GREY, SIDE, Student

_STEPS_BETWEEN_CHECKPOINTS = 500
_LOSS_WEIGHTS = {"score": 1.5, "damage": 0.5, "summary": 1.0, "cells": 3.0, "objects": 8.0}


@dataclass(frozen=True)
class Schedule:
    steps: int = 5000
    batch: int = 32
    filter_rate: float = 1.3e-3
    """Muon's, for the student's filters: about the share by which a step changes each."""
    other_rate: float = 1e-3
    """AdamW's, for biases and heads."""
    seed: int = 0


class Pupil(nn.Module):
    """The student with a head for each target. Only those of the score and the damage are kept afterwards."""

    def __init__(self, example: Scene) -> None:
        super().__init__()
        self.student = Student()
        self.score, self.damage = nn.Linear(CELL_CHANNELS, 1), nn.Linear(CELL_CHANNELS, 1)
        self.summary = nn.Linear(CELL_CHANNELS, len(example.summary()))
        self.cells = nn.Linear(CELL_CHANNELS, example.cells.shape[2])
        self.objects = nn.Linear(CELL_CHANNELS, example.object_maps().shape[2])
        nn.init.constant_(self.objects.bias, -4)
        nn.init.constant_(self.damage.bias, -2)

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(batch.pixels.device.type, torch.bfloat16):
            embedding, cells = self.student(batch.pixels)
            dense, maps = self.cells(cells), self.objects(cells)
        pooled = embedding[:, :CELL_CHANNELS].float()
        # What a spoiled view shows cannot be known exactly, so it must not take up the network.
        trust = (1 - batch.damage) ** 2
        losses = (
            ((self.score(pooled)[:, 0] - batch.score) ** 2 * torch.where(batch.damage > 0, 0.5, 1)).mean(),
            functional.binary_cross_entropy_with_logits(self.damage(pooled)[:, 0], batch.damage),
            _mean_by(trust, functional.smooth_l1_loss(self.summary(pooled), batch.summary, reduction="none")),
            _mean_by(trust, functional.mse_loss(dense.float(), batch.cells, reduction="none")),
            _mean_by(trust, functional.binary_cross_entropy_with_logits(maps.float(), batch.objects, reduction="none")),
        )
        return torch.stack(losses)


def distil(lessons: Lessons, held_out: Sequence[Scene], schedule: Schedule, checkpoint: Path) -> Pupil:
    """Train, or carry on from `checkpoint`. Agreement with the teacher on `held_out` is printed along the way."""
    torch.manual_seed(schedule.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    pupil = Pupil(lessons.scenes[0]).to(device)
    optimisers, done = _optimisers(pupil, schedule), 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, map_location=device)
        for part, state in zip((pupil, *optimisers), states, strict=True):
            part.load_state_dict(state)  # type: ignore[attr-defined]
    weights = torch.tensor(list(_LOSS_WEIGHTS.values()), device=device)
    recent, started = [], time.monotonic()
    for step in range(done, schedule.steps):
        batch = lessons.batch(schedule.batch, np.random.default_rng([schedule.seed, step]))
        losses = pupil(Batch(*(part.to(device) for part in batch)))
        (losses @ weights).backward()
        nn.utils.clip_grad_norm_(pupil.parameters(), 5.0)
        for optimiser, rate in zip(optimisers, (schedule.filter_rate, schedule.other_rate), strict=True):
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 30, 1, 1.25 * (1 - step / schedule.steps))
            optimiser.step()
            optimiser.zero_grad()
        recent.append(losses.detach())
        if (step + 1) % _STEPS_BETWEEN_CHECKPOINTS == 0 or step + 1 == schedule.steps:
            with atomic_file(checkpoint) as scratch:
                torch.save([step + 1, *(part.state_dict() for part in (pupil, *optimisers))], scratch)
            means = zip(_LOSS_WEIGHTS, torch.stack(recent).mean(0).tolist(), strict=True)
            print(
                f"step {step + 1} of {schedule.steps}, {time.monotonic() - started:.0f} s,",
                *(f"{name} {mean:.4f}," for name, mean in means),
                f"τ with the teacher {_agreement(pupil, held_out):.3f}",
                flush=True,
            )
            recent.clear()
    return pupil.cpu().eval()


def as_input(scenes: Sequence[Scene]) -> Tensor:
    views = np.stack([quickly_resized(scene.image, (SIDE, SIDE)) for scene in scenes])
    return (torch.from_numpy(views).float() - GREY).permute(0, 3, 1, 2)


def _optimisers(pupil: Pupil, schedule: Schedule) -> tuple[torch.optim.Optimizer, torch.optim.Optimizer]:
    learned = {name: parameter for name, parameter in pupil.named_parameters() if parameter.requires_grad}
    filters = [learned.pop(name) for name in list(learned) if name.startswith("student") and learned[name].ndim == 2]
    return (
        torch.optim.Muon(filters, schedule.filter_rate, weight_decay=0.01, momentum=0.9),
        torch.optim.AdamW(learned.values(), schedule.other_rate, betas=(0.9, 0.99), weight_decay=0, fused=True),
    )


@torch.no_grad()
def _agreement(pupil: Pupil, scenes: Sequence[Scene]) -> float:
    device, scores = pupil.score.weight.device, []
    for start in range(0, len(scenes), 32):
        embedding, _ = pupil.student(as_input(scenes[start : start + 32]).to(device))
        scores += pupil.score(embedding[:, :CELL_CHANNELS])[:, 0].tolist()
    return kendall_tau(np.array(scores), np.array([scene.score for scene in scenes]))


def _mean_by(weights: Tensor, losses: Tensor) -> Tensor:
    return (losses.flatten(1).mean(1) * weights).mean()
