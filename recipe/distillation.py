"""Teach the student the teacher's score, a large backbone's patch features, and where the objects are."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from howhard.core.files import atomic_file
from howhard.core.statistics import Floats
from recipe.student import CELL_CHANNELS, Student
from recipe.views import Scene, random_view

_STEPS_BETWEEN_CHECKPOINTS = 250


@dataclass(frozen=True)
class Schedule:
    steps: int = 2500
    batch: int = 32
    learning_rate: float = 4e-4
    weight_decay: float = 0.05
    mosaic_share: float = 0.3
    dense_weight: float = 4.0
    seed: int = 0


class Lessons:
    """Batches of views. A view's score is the teacher's, moved by what the crop did to its summary."""

    def __init__(self, scenes: list[Scene], teacher_scores: Floats) -> None:
        self.scenes = scenes
        summaries = np.stack([scene.summary() for scene in scenes])
        self.centre, self.spread = summaries.mean(0), summaries.std(0) + 1e-3
        standard = (summaries - self.centre) / self.spread
        self.slope = RidgeCV(np.logspace(1, 3, 5)).fit(standard, teacher_scores).coef_
        self.unexplained = teacher_scores - standard @ self.slope

    def batch(self, schedule: Schedule, step: int) -> list[Tensor]:
        random = np.random.default_rng([schedule.seed, step])
        rows = []
        for first in random.choice(len(self.scenes), schedule.batch).tolist():
            view, shares = random_view(self.scenes, first, random.random() < schedule.mosaic_share, random)
            summary = ((view.summary() - self.centre) / self.spread).clip(-6, 6)
            score = summary @ self.slope + sum(self.unexplained[at] * share for at, share in shares.items())
            trust = 1.0 if len(shares) == 1 else 0.4
            targets = (view.cells, view.object_maps(), summary, score, trust, *_random_colours(random))
            rows.append((np.asarray(view.image), *(np.asarray(target, np.float32) for target in targets)))
        return [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]


def _random_colours(random: np.random.Generator) -> tuple[Floats, Floats]:
    """A matrix and an offset that change saturation, tint, contrast and brightness, then normalise."""
    saturation = 0 if random.random() < 0.05 else random.uniform(0.6, 1.4)
    contrast = random.uniform(0.75, 1.25)
    matrix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.299], [0.587], [0.114]])
    matrix = matrix * contrast * random.uniform(0.94, 1.06, 3)
    offset = 0.45 * (1 - contrast) + random.uniform(-0.08, 0.08)
    return matrix / 255 / IMAGENET_DEFAULT_STD, (offset - np.array(IMAGENET_DEFAULT_MEAN)) / IMAGENET_DEFAULT_STD


class Pupil(nn.Module):
    """The student with a head for each target. Only the score's head is kept afterwards."""

    def __init__(self, example: Scene) -> None:
        super().__init__()
        self.student = Student()
        self.score = nn.Linear(CELL_CHANNELS, 1)
        self.summary = nn.Linear(CELL_CHANNELS, len(example.summary()))
        self.cells = nn.Linear(CELL_CHANNELS, example.cells.shape[2])
        self.objects = nn.Linear(CELL_CHANNELS, example.object_maps().shape[2])
        nn.init.constant_(self.objects.bias, -4)

    def forward(self, batch: list[Tensor]) -> Tensor:
        pixels, cells, objects, summary, score, trust, matrix, offset = batch
        pixels = (pixels[..., None] * matrix[:, None, None]).sum(3) + offset[:, None, None]
        with torch.autocast(pixels.device.type, torch.bfloat16):
            embedding, own_cells = self.student(pixels.permute(0, 3, 1, 2))
            own_cells = own_cells.permute(0, 2, 3, 1)
            dense, maps = self.cells(own_cells), self.objects(own_cells)
        pooled = embedding[:, :CELL_CHANNELS].float()
        losses = (
            (trust * (self.score(pooled)[:, 0] - score) ** 2).mean(),
            functional.smooth_l1_loss(self.summary(pooled), summary),
            functional.mse_loss(dense.float(), cells),
            functional.binary_cross_entropy_with_logits(maps.float(), objects),
        )
        return torch.stack(losses)


def distil(lessons: Lessons, schedule: Schedule, checkpoint: Path, compile_graph: bool = True) -> Pupil:
    """Train, or carry on from `checkpoint`."""
    torch.manual_seed(schedule.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    pupil = Pupil(lessons.scenes[0]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # With so few photographs, what pretraining taught is worth keeping: its statistics stay, and steps are small.
    pupil.student.eval()
    learned = [parameter for parameter in pupil.parameters() if parameter.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in learned if parameter.ndim > 1]},
        {"params": [parameter for parameter in learned if parameter.ndim == 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=schedule.weight_decay, fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        pupil.load_state_dict(saved["pupil"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    losses_of = torch.compile(pupil) if compile_graph else pupil
    weights = torch.tensor([1.0, 1.0, schedule.dense_weight, 8.0], device=device)
    recent, started = [], time.monotonic()
    for step in range(done, schedule.steps):
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * _pace(step, schedule.steps)
        losses = losses_of([part.to(device) for part in lessons.batch(schedule, step)])
        (losses @ weights).backward()
        nn.utils.clip_grad_norm_(learned, 2.0)
        optimiser.step()
        optimiser.zero_grad()
        recent.append(losses.detach())
        if (step + 1) % _STEPS_BETWEEN_CHECKPOINTS == 0 or step + 1 == schedule.steps:
            with atomic_file(checkpoint) as scratch:
                state = {"pupil": pupil.state_dict(), "optimiser": optimiser.state_dict(), "done": step + 1}
                torch.save(state, scratch)
            means = torch.stack(recent).mean(0).cpu().numpy().round(4)
            print(
                f"step {step + 1} of {schedule.steps}, {time.monotonic() - started:.0f} s, losses {means}",
                flush=True,
            )
            recent.clear()
    finished: Pupil = pupil.cpu().eval()
    return finished


def _pace(step: int, steps: int) -> float:
    warm_up = min(1.0, (step + 1) / 100)
    return warm_up * (1 + math.cos(math.pi * step / steps)) / 2
