"""Section 5 of the paper: self-training that takes easy images first, and the default method beside it."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from howhard.reproduce import published
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import PaperTable
from howhard.self_training.heuristics import HEURISTICS
from howhard.self_training.result import SelfTraining
from howhard.self_training.self_training import self_train
from howhard.training.labelled import label_matrix

REPEATS = 10
FEW, MANY = 100, 500
SMALL_POOLS = (900, 100)

_COLUMNS = ["Case", "Labelled", "Pool", "mAP without the pool", "Gain"]


def tables(data: PaperData) -> list[PaperTable]:
    return [default_table(data), awkward_table(data), order_table(data), paper_table(data)]


def default_table(data: PaperData) -> PaperTable:
    methods: dict[str, dict[str, Any]] = {
        "The default": {},
        "With difficulty as a prior": {"difficulty_prior": True, "scores": data.out_of_fold},
    }
    runs = [(title, _run(data, keep_labels=size, **own)) for size in (FEW, MANY) for title, own in methods.items()]
    rows = [_row(*run) for run in runs]
    return PaperTable("self-training", "Self-training by the default method", _COLUMNS, rows, [_method(runs[0][1])])


def awkward_table(data: PaperData) -> PaperTable:
    """Pools from which there is little to learn, or something wrong."""
    train, generator = data.dataset.take(data.train), np.random.default_rng(0)
    rows = []
    for size in (FEW, MANY):
        for pool in SMALL_POOLS:
            some = train.take(np.sort(generator.permutation(len(train))[: size + pool]))
            rows.append(_row("A small pool", _run(data, labelled=some, keep_labels=size)))
    labels = label_matrix(train, train.classes)
    is_few = generator.permutation(len(train)) < FEW + FEW // 10
    few, narrow = (train.take(np.flatnonzero(rows)) for rows in (is_few, ~is_few & labels[:, :3].any(1)))
    rows.append(_row("A pool of only three of the classes", _run(data, labelled=few, pool=narrow, keep_labels=FEW)))
    learned = [name for name in train.classes[::2] if name != "person"]
    has_learned = labels[:, np.isin(train.classes, learned)].any(1)
    known = replace(train, objects=train.objects.filter(pl.col("label").is_in(learned)))
    others = train.take(np.flatnonzero(~has_learned))
    known = known.take(np.flatnonzero(has_learned))
    rows.append(_row("Half the pool is of other classes", _run(data, labelled=known, pool=others, keep_labels=FEW)))
    few = known.take(np.sort(generator.permutation(len(known))[: FEW + FEW // 10]))
    rows.append(_row("Nearly all of it is", _run(data, labelled=few, pool=others, keep_labels=FEW)))
    note = f"In the last two rows {len(learned)} classes are learned, and every labelled image holds one of them."
    return PaperTable("self-training-awkward", "Self-training from awkward pools", _COLUMNS, rows, [note])


def order_table(data: PaperData) -> PaperTable:
    """Which third of the pool teaches the default method most."""
    scores = data.out_of_fold.frame
    orders: dict[str, dict[str, Any]] = {
        "The most confident": {},
        "The easiest": {"heuristic": "pr-difficulty", "scores": scores},
        "Random images": {"heuristic": "rand"},
        "The hardest": {"heuristic": "pr-difficulty", "scores": scores.with_columns(-pl.col("score"))},
    }
    rows = [[title] for title in orders]
    for size in (FEW, MANY):
        third = {"rounds": 3, "per_round": max(1, (len(data.train) - size) // 9)}
        for row, settings in zip(rows, orders.values(), strict=True):
            row.append(_row("", _run(data, keep_labels=size, **third, **settings))[-1])
    columns = ["Added", *(f"Gain from {size} labels" for size in (FEW, MANY))]
    note = "The default method, stopped when three rounds have added a third of the pool."
    return PaperTable("self-training-orders", "Which images teach most", columns, rows, [note])


def paper_table(data: PaperData) -> PaperTable:
    scores: dict[str, Any] = {"scores": data.out_of_fold, "human_scores": data.scores}
    result = _run(data, preset="paper", compare=True, keep_labels=MANY, **scores)
    rows = [
        [
            HEURISTICS[name],
            f"{own.final:.1f}",
            f"{own.gain:+.2f}" if own.gain else "",
            published.SELF_TRAINING.get(name),
        ]
        for name, own in result.heuristics.items()
    ]
    note = (
        f"{result.labelled:,} labelled images and a pool of {result.pool:,}. {result.rounds} rounds add "
        f"{result.per_round} images each, and K is {result.candidates:,.0f}. {_method(result)}"
    )
    columns = ["Heuristic", "mAP", "Gain", "Gain in the paper"]
    return PaperTable("self-training-paper", "Self-training by the paper's protocol", columns, rows, [note])


def _run(data: PaperData, **settings: Any) -> SelfTraining:
    sets: dict[str, Any] = {"labelled": data.dataset.take(data.train), "test": data.dataset.take(data.val)}
    return self_train(**sets | settings, repeats=REPEATS, device=data.device, progress=data.progress)


def _row(title: str, result: SelfTraining) -> list[str]:
    own = result.heuristics[result.heuristic]
    return [title, f"{result.labelled:,}", f"{result.pool:,}", f"{own.by_round[0]:.1f}", f"{own.gain:+.2f}"]


def _method(result: SelfTraining) -> str:
    return (
        f"Each of {result.repeats} repeats draws the labelled images from train, with two or more of each class, and "
        f"takes the rest as the pool. mAP is over {len(result.classes)} classes on the {result.test:,} val "
        f"photographs, with features from {result.backbone}. Intervals are over the repeats, and gains are paired. "
        "Predicted difficulty is out of fold."
    )
