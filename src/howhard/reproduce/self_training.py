"""Section 5 of the paper: self-training that takes easy images first."""

from functools import partial

from howhard.reproduce.data import PaperData
from howhard.reproduce.table import PaperTable
from howhard.self_training.ranking import HeuristicMap
from howhard.self_training.rounds import COMBINED, HEURISTICS
from howhard.self_training.self_training import self_train

REPEATS = 20
LABELLED_SIZES = (500, 100)

_PAPER = {"rand": "lower", "gt-difficulty": "about +1", "pr-difficulty": "about +1"}


def tables(data: PaperData) -> list[PaperTable]:
    return [_table(data, size) for size in LABELLED_SIZES]


def _table(data: PaperData, size: int) -> PaperTable:
    run = partial(
        self_train,
        data.dataset.take(data.train),
        test=data.dataset.take(data.val),
        scores=data.out_of_fold,
        keep_labels=size,
        repeats=REPEATS,
        device=data.device,
        progress=data.progress,
    )
    result, narrow = run(human_scores=data.scores, compare=True), run(heuristic=COMBINED, candidates=0.25)
    titles = {**HEURISTICS, COMBINED: f"{HEURISTICS[COMBINED]}, K = {result.candidates:,.0f}"}
    rows = [_row(titles[name], own, _PAPER.get(name, "")) for name, own in result.heuristics.items()]
    rows.append(_row(f"{HEURISTICS[COMBINED]}, K = a quarter of the pool left", narrow.heuristics[COMBINED], ""))
    for name in ("rand", "pr-difficulty"):
        plain = run(heuristic=name, centring=0).heuristics[name]
        rows.append(_row(f"{HEURISTICS[name]}, with the SVM's own threshold", plain, _PAPER[name]))
    note = (
        f"Each of {result.repeats} repeats draws {result.labelled} `train` photographs, with at least two of each "
        f"class, and takes the other {result.pool:,} as the pool. {result.rounds} rounds add {result.per_round} "
        f"images each. mAP is over {len(result.classes)} classes on the {result.test:,} `val` photographs, with "
        f"features from {result.backbone}. The 95% intervals are over repeats, and differences are paired. "
        "Predicted difficulty is out of fold."
    )
    columns = ["Heuristic", "mAP halfway", "mAP at the end", "Less the baseline", "Paper"]
    return PaperTable(f"self-training-{size}", f"Self-training from {size} labelled images", columns, rows, [note])


def _row(title: str, own: HeuristicMap, paper: str) -> list[str]:
    halfway = own.by_round[len(own.by_round) // 2]
    return [title, f"{halfway:.2f}", f"{own.final:.2f}", f"{own.gain:+.2f}" if own.gain else "", paper]
