"""Whether easy-first pacing helps where curricula are said to pay: in short runs, and with wrong labels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from howhard.core.progress import track
from howhard.core.statistics import Floats, Indices, mean_estimate
from howhard.data.images.decoder import decode
from howhard.networks.naming import backbone_spec
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import Cell, PaperTable
from howhard.sampler import CurriculumSampler
from howhard.self_training.pools import gather_sets
from howhard.self_training.ranking import mean_average_precision
from howhard.training.labelled import DEFAULT_BACKBONE, Flags

SEEDS = 10
SHORT, LONG = 3, 12

_WRONG_SHARE = 0.4
_BATCH, _SIDE = 64, 24
_HEAD, _CNN = "A head on DINOv2", "A small CNN"
_CLEAN, _NOISY, _NOISY_IF_HARD = "Right", "40% wrong, at random", "40% wrong, more if hard"
_CASES = (
    *((_HEAD, epochs, labels) for epochs in (SHORT, LONG) for labels in (_CLEAN, _NOISY, _NOISY_IF_HARD)),
    *((_CNN, SHORT, labels) for labels in (_CLEAN, _NOISY)),
)


@dataclass(frozen=True)
class _Learner:
    make: Callable[[], nn.Module]
    train: Tensor
    val: Tensor


def tables(data: PaperData) -> list[PaperTable]:
    train, val = data.dataset.take(data.train), data.dataset.take(data.val)
    sets = gather_sets(train, [], val, backbone_spec(DEFAULT_BACKBONE), data.device, data.progress)
    names = [sets.refs[at].id for at in sets.labelled]
    predicted, human = (table.join(names).scores for table in (data.out_of_fold, data.scores))
    features = torch.from_numpy(sets.features / sets.features[sets.labelled].std()).float()
    pixels = torch.stack([_small(decode(ref.load(), _SIDE).image) for ref in sets.refs])
    width, classes = features.shape[1], len(sets.classes)
    learners = {
        _HEAD: _Learner(lambda: _head(width, classes), features[sets.labelled], features[sets.test]),
        _CNN: _Learner(lambda: _cnn(classes), pixels[sets.labelled], pixels[sets.test]),
    }
    results = np.empty((len(_CASES), SEEDS, 3))
    jobs = list(product(enumerate(_CASES), range(SEEDS)))
    for (number, (name, epochs, noise)), seed in track(jobs, "Training", len(jobs), data.progress):
        labels = _mislabelled(sets.labels, noise, human, np.random.default_rng(seed))
        for order, (sign, start) in enumerate(((1, 1), (1, 0.25), (-1, 0.25))):
            sampler = CurriculumSampler(
                sign * predicted,
                labels=list(map(np.flatnonzero, labels)),
                start=start,
                ramp_epochs=2 * epochs // 3,
                seed=seed,
            )
            values = _train(learners[name], labels, sampler, epochs, seed)
            results[number, seed, order] = mean_average_precision(sets.test_labels, values)
    rows: list[list[Cell]] = [
        [*case, f"{shuffled.mean():.1f}", *(f"{mean_estimate(paced - shuffled):+.2f}" for paced in orders)]
        for case, (shuffled, *orders) in zip(_CASES, results.transpose(0, 2, 1), strict=True)
    ]
    columns = ["Learner", "Epochs", "Labels", "mAP, shuffled", "Gain, easy first", "Gain, hard first"]
    note = (
        f"Trained on {len(names):,} train photographs and measured on {len(sets.test):,} val ones, with {SEEDS} seeds. "
        "Intervals are over seeds, and gains are paired: the orders share their first weights, labels and number of "
        "steps. Each class is paced by itself from a quarter of its images to all, over two thirds of the run, by "
        "difficulty predicted out of fold. Wrong labels are simulated: an image takes those of another, with a "
        "chance that is even, or that rises with its rank in people's scores. The head has one hidden layer; the CNN "
        f"has three, sees {_SIDE} px, and starts from nothing. No setting was tuned."
    )
    return [PaperTable("sampler", "Pacing a training loop", columns, rows, [note])]


def _mislabelled(labels: Flags, noise: str, human: Floats, generator: np.random.Generator) -> Flags:
    ranks: Indices = human.argsort().argsort()
    rising = 2 * _WRONG_SHARE * ranks / len(ranks)
    chance = rising if noise == _NOISY_IF_HARD else {_CLEAN: 0, _NOISY: _WRONG_SHARE}[noise]
    return np.where((generator.random(len(labels)) < chance)[:, None], generator.permutation(labels), labels)


def _train(learner: _Learner, labels: Flags, sampler: CurriculumSampler, epochs: int, seed: int) -> Floats:
    """The trained network's values for the val photographs."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = learner.make()
    targets, steps = torch.from_numpy(labels).float(), epochs * -(-len(labels) // _BATCH)
    optimizer = torch.optim.AdamW(network.parameters(), 0.01, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for epoch in range(epochs):
        sampler.set_epoch(epoch)
        for batch in torch.tensor(list(sampler)).split(_BATCH):
            optimizer.zero_grad()
            loss = nn.functional.binary_cross_entropy_with_logits(network(learner.train[batch]), targets[batch])
            torch.autograd.backward(loss)
            optimizer.step()
            decay.step()
    with torch.no_grad():
        return np.asarray(network.eval()(learner.val))


def _head(width: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, classes))


def _cnn(classes: int) -> nn.Module:
    stages = [
        nn.Sequential(nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU())
        for before, after in ((3, 16), (16, 32), (32, 64))
    ]
    return nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def _small(image: Image.Image) -> Tensor:
    return torch.tensor(np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))).permute(2, 0, 1) / 128 - 1
