import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howhard
from howhard.comparison.comparison import compare
from howhard.comparison.routing.mixing import Mixer, threshold_for
from howhard.core.errors import UsageError

COSTS = {"cheap_cost": 1, "costly_cost": 11}


def route(folder, scores=None, **options):
    truth, small, large = (next(folder.glob(f"{name}.*")) for name in ("truth", "small", "large"))
    return howhard.route(truth, scores or folder / "scores.csv", small, large, **COSTS | options)


def test_difficulty_beats_random_where_it_predicts_failure(classifiers):
    result = route(classifiers, budget=5)
    assert (result.threshold, result.chosen.cost, result.chosen.value) == (59, 5, 0.99)
    assert result.chosen.random_value == pytest.approx(0.59 + 0.4 * 0.4, abs=0.02)
    assert result.verdict == "better"
    assert (result.curve[0].value, result.curve[-1].value) == (result.cheap.value, result.costly.value)


def test_reversed_and_unrelated_scores_do_not(classifiers):
    assert route(classifiers, {f"{n}.jpg": -float(n) for n in range(100)}).verdict == "worse"
    assert route(classifiers, {f"{n}.jpg": float(n % 2) for n in range(100)}).verdict == "unclear"


def test_random_routing_gets_the_scorers_money(classifiers):
    result = route(classifiers, scorer_cost=8, budget=10)
    assert (result.chosen.costly_share, result.chosen.cost) == (0.1, 10)
    assert result.chosen.random_value == pytest.approx(0.59 + 0.4 * 0.9, abs=0.02)
    assert result.verdict == "worse"


def test_mixed_detections_give_the_map_of_pycocotools(detectors, coco_map):
    result = route(detectors)
    expected = coco_map([(n, "large" if n >= 30 else "small") for n in range(60)])[0]
    assert (result.threshold, result.chosen.value) == (29, pytest.approx(expected, abs=1e-9))


def test_tied_confidences_rank_in_the_images_order_whichever_model_gave_them(detectors, coco_map):
    result = route(detectors, {f"{n}.jpg": float(n % 2) for n in range(60)})
    expected = coco_map([(n, "large" if n % 2 else "small") for n in range(60)])[0]
    assert result.chosen.value == pytest.approx(expected, abs=1e-9)


def test_scores_with_no_order_are_refused(classifiers):
    with pytest.raises(howhard.HowhardError, match="no order"):
        route(classifiers, {f"{n}.jpg": 1.0 for n in range(100)})


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30), st.floats(0, 1))
def test_the_threshold_is_the_lowest_within_the_budget(scores, share):
    scores = np.array(scores, dtype=float)
    sent = (scores > threshold_for(scores, share)).mean()
    options = [(scores > threshold).mean() for threshold in (-1, *scores)]
    assert sent == max(option for option in options if option * len(scores) <= share * len(scores) + 1e-9)


@pytest.mark.parametrize(("budget", "threshold"), [(1, math.inf), (50, -math.inf)])
def test_budgets_at_the_ends(classifiers, budget, threshold):
    result = route(classifiers, budget=budget)
    assert (result.threshold, result.gain.value, result.verdict) == (threshold, 0, "unclear")
    howhard.write_report(result, classifiers / "r.html")


@pytest.mark.parametrize(
    "options",
    [{"budget": 0.5}, {"budget": math.nan}, {"cheap_cost": 11}, {"scorer_cost": -1}, {"metric": "f1"}],
)
def test_wrong_usage(classifiers, options):
    with pytest.raises(UsageError):
        route(classifiers, **options)


def test_the_costly_model_alone_is_the_advice_where_the_budget_covers_it(classifiers):
    result = route(classifiers, scorer_cost=8, budget=11)
    assert (result.best, result.threshold, result.chosen.costly_share) == ("costly", -math.inf, 0.2)
    assert result.document().lead.endswith("send every image to the costly model.")
    assert set(result.table["route"]) == {"costly"}


def test_the_cheap_model_alone_is_the_advice_where_it_is_better(classifiers):
    files = (classifiers / f"{name}.csv" for name in ("truth", "scores", "large", "small"))
    result = howhard.route(*files, **COSTS)
    assert (result.best, result.threshold) == ("cheap", math.inf)
    assert "above" not in result.document().lead


def test_a_mix_must_clearly_beat_the_better_model_alone(classifiers):
    # The costly model fails on the 50 easiest, and mends only image 99.
    for name, is_wrong in (("small", lambda n: n == 99), ("large", lambda n: n < 50)):
        rows = "".join(f"{n}.jpg,{'dog' if is_wrong(n) else 'cat'}\n" for n in range(100))
        (classifiers / f"{name}.csv").write_text("image,label\n" + rows)
    result = route(classifiers)
    assert (result.chosen.value, result.cheap.value, result.best) == (1, 0.99, "cheap")


def test_a_cascade_pays_for_the_cheap_model_and_can_win(classifiers):
    small = pl.read_csv(classifiers / "small.csv")
    small.with_columns(confidence=0.5 + 0.4 * (pl.col("label") == "cat")).write_csv(classifiers / "small.csv")
    result = route(classifiers, {f"{n}.jpg": float(n % 2) for n in range(100)})
    cascade, oracle = result.options["cascade"], result.options["oracle"]
    assert (cascade.costly_share, cascade.cost, cascade.value) == (0.41, pytest.approx(1 + 0.41 * 11), 0.99)
    assert (oracle.costly_share, oracle.value) == (0.4, 0.99)
    assert (result.best, cascade.lead.verdict) == ("cascade", "worse")


def test_chance_gets_the_whole_budget_where_tied_scores_leave_some_unspent(classifiers):
    result = route(classifiers, {f"{n}.jpg": float(n >= 95) for n in range(100)})
    assert (result.chosen.costly_share, result.options["random"].costly_share, result.best) == (0.05, 0.5, "random")
    assert result.gain.value == pytest.approx(result.chosen.value - result.chosen.random_value)


def test_an_images_gain_follows_what_it_adds_to_the_map(detectors):
    models = {name: detectors / f"{name}.json" for name in ("small", "large")}
    mixer = Mixer.of(*compare(howhard.read_dataset(detectors / "truth.json"), None, models, None).marks.values())
    others = np.random.default_rng(0).random((20, 60)) < 0.5
    added = [mixer.measure(others | alone) - mixer.measure(others & ~alone) for alone in np.eye(60, dtype=bool)]
    assert np.corrcoef(mixer.gains(), added)[0, 1] > 0.9
    assert np.polyfit(added, mixer.gains() / 60, 1)[0] == pytest.approx(1, abs=0.25)


def test_scores_or_learning_are_needed(classifiers):
    with pytest.raises(UsageError, match="`learn=`"):
        howhard.route(classifiers / "truth.csv", None, "small.csv", "large.csv", **COSTS)


def test_command(classifiers, run, monkeypatch):
    monkeypatch.chdir(classifiers)
    command = (
        "route",
        "truth.csv",
        "--scores",
        "scores.csv",
        "--cheap",
        "small.csv",
        "--costly",
        "large.csv",
    )
    command += ("--cheap-cost", 1, "--costly-cost", 11, "--budget", 5)
    expected = howhard.route("truth.csv", "scores.csv", "small.csv", "large.csv", **COSTS, budget=5)
    assert run(*command, "--json").json == expected.to_dict()
    outcome = run(*command, "-o", "routes.csv", "--report", "r.html")
    assert "score above 59 to the costly model" in outcome.out
    assert "counted as free" in outcome.err
    assert pl.read_csv("routes.csv")["route"].to_list() == ["cheap"] * 60 + ["costly"] * 40
    assert "beats routing at random" in (classifiers / "r.html").read_text("utf-8")
    assert run(*command, "-o", "routes.csv").status == 0
    assert run(*command, "-o", "small.csv", "--overwrite").status == 2
