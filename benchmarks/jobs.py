"""What `benchmarks.commands` times: each command, beside the Python that does the same work."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks import simulated


@dataclass(frozen=True)
class Job:
    name: str
    unit: str
    sizes: tuple[int, ...]
    """Small, usual, and ten times the usual."""
    write_inputs: Callable[[int, simulated.Photos], None]
    command: str | None
    """The words after `howhard`. Where there is no command, `python` runs as a script instead."""
    python: str | None
    """Statements that follow `import howhard`. Both write under `out/`."""
    keeps_cache: bool = False


_ROWS, _DETECTED, _PICTURES = (1000, 100_000, 1_000_000), (50, 5000, 50_000), (50, 200, 2000)
_SELECTIONS = {
    "hardest": ("--hardest 10%", "hardest='10%'"),
    "balanced": ("--easiest 500 --balance", "easiest=500, balance=True"),
    "buckets": ("--buckets 10", "buckets=10"),
    "stages": ("--stages 3", "stages=3"),
    "splits": ("--splits 80/10/10", "splits='80/10/10'"),
    "grouped-splits": ("--splits 80/10/10 --group folder", "splits='80/10/10', group='folder'"),
}
_LOCALIZE = "localize labels.csv -o out/boxes.json", "howhard.localize('labels.csv').write('out/boxes.json')"

JOBS = (
    Job("help", "screen", (1,), simulated.nothing, "--help", None),
    Job("demo", "run", (1,), simulated.nothing, "demo --report out/demo.html", None),
    Job(
        "evaluate",
        "rows",
        _ROWS,
        simulated.score_tables,
        "evaluate scores.csv human.csv",
        "howhard.evaluate('scores.csv', 'human.csv')",
    ),
    *(
        Job(
            f"select-{name}",
            "rows",
            _ROWS,
            simulated.score_tables,
            f"select scores.csv {options} -o out/selected.csv",
            f"howhard.select('scores.csv', {arguments}).write('out/selected.csv')",
        )
        for name, (options, arguments) in _SELECTIONS.items()
    ),
    Job(
        "report",
        "rows",
        _ROWS,
        simulated.score_tables,
        "view scores.csv --report out/report.html",
        "howhard.write_report(howhard.read_scores('scores.csv'), 'out/report.html')",
    ),
    Job(
        "sampler",
        "rows",
        _ROWS,
        simulated.score_tables,
        None,
        "table = howhard.read_scores('scores.csv')\n"
        "list(howhard.CurriculumSampler(table, table.images, labels=[n % 100 for n in range(len(table))]))",
    ),
    Job(
        "slice",
        "images",
        _DETECTED,
        simulated.detections,
        "slice truth.json --scores scores.csv -p large.json --mistakes out/mistakes.csv",
        "howhard.slice_metrics('truth.json', 'scores.csv', 'large.json').write_mistakes('out/mistakes.csv')",
    ),
    Job(
        "route",
        "images",
        _DETECTED,
        simulated.detections,
        "route truth.json --scores scores.csv --cheap small.json --costly large.json "
        "--cheap-cost 20 --costly-cost 100 --scorer-cost 2",
        "howhard.route('truth.json', 'scores.csv', 'small.json', 'large.json', "
        "cheap_cost=20, costly_cost=100, scorer_cost=2)",
    ),
    Job(
        "route-learn",
        "images",
        _PICTURES,
        simulated.photographs_with_guesses,
        "route labels.csv --cheap small.csv --costly large.csv --cheap-cost 20 --costly-cost 100 --scorer-cost 2 "
        "--learn out/router",
        "howhard.route('labels.csv', cheap='small.csv', costly='large.csv', "
        "cheap_cost=20, costly_cost=100, scorer_cost=2, learn='out/router')",
    ),
    Job(
        "select-diverse",
        "images",
        _PICTURES,
        simulated.photographs_with_guesses,
        "select scores.csv --diverse 3 -o out/selected.csv",
        "howhard.select('scores.csv', diverse=3).write('out/selected.csv')",
    ),
    Job(
        "score-video",
        "seconds",
        (3, 30, 300),
        simulated.video,
        "score clip.mp4 -o out/frames.csv",
        "howhard.score('clip.mp4', output='out/frames.csv')",
    ),
    Job(
        "analyze",
        "images",
        (15, 12_000, 120_000),
        simulated.coco_with_masks,
        "analyze truth.json --scores scores.csv --no-baselines",
        "howhard.analyze('truth.json', 'scores.csv', baselines=False)",
    ),
    Job(
        "analyze-baselines",
        "images",
        (4, 10, 100),
        simulated.photographs,
        "analyze labels.csv --scores scores.csv",
        "howhard.analyze('labels.csv', 'scores.csv')",
    ),
    Job(
        "train",
        "images",
        _PICTURES,
        simulated.photographs,
        "train images scores.csv -o out/model",
        "howhard.train('images', 'scores.csv', 'out/model')",
    ),
    Job(
        "regressor",
        "rows",
        (100, 5000, 50_000),
        simulated.features,
        None,
        "from numpy import load\n"
        "from howhard.core.regression import fit_regressor\n"
        "fit_regressor(load('features.npy'), load('targets.npy'), method='svr', tune=False)",
    ),
    Job(
        "study-new",
        "images",
        _PICTURES,
        simulated.photographs,
        "study new questions.csv -o out/study",
        "howhard.study.new('questions.csv', 'out/study')",
    ),
    Job(
        "study-export",
        "trials",
        _ROWS,
        simulated.finished_study,
        "study export study -o out/trials.csv",
        "howhard.study.export('study', 'out/trials.csv')",
    ),
    Job(
        "study-score",
        "trials",
        (1200, 100_800, 1_008_000),
        simulated.trials,
        "study score trials.csv -o out/scores.csv",
        "howhard.study.score('trials.csv').table.write('out/scores.csv')",
    ),
    Job("localize", "images", (4, 18, 180), simulated.photographs, *_LOCALIZE),
    Job("localize-cached", "images", (10, 437, 4370), simulated.repeated_photographs, *_LOCALIZE, keeps_cache=True),
    Job(
        "self-train",
        "images",
        (10, 20, 200),
        simulated.photographs,
        "self-train few.csv images --per-round 5 -o out/labels.csv",
        "howhard.self_train('few.csv', 'images', per_round=5).write('out/labels.csv')",
    ),
)
