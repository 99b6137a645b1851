"""On simulated people, whose true figures are known."""

import numpy as np
import polars as pl
import pytest

import howhard
from benchmarks.study_crowds import Crowd, simulate
from benchmarks.study_recovery import recovery, retest, share_kept
from howhard.core.errors import HowhardError
from howhard.core.statistics import kendall_tau
from howhard.study import Cleaning

CAREFUL = Crowd(lapses=0, guessers=0)


def tau_with(truth, result):
    table = result.table.frame.drop_nulls("score")
    return kendall_tau(table["score"], truth[table["image"].cast(pl.Int64)])


def test_cleaning_recovers_difficulty_better_than_raw_means():
    taus = recovery(Crowd(), 1000, seed=0)
    assert taus["Log"] > taus["Paper"] > taus["Raw mean"] + 0.05


@pytest.mark.parametrize("crowd", [Crowd(), Crowd(no_is_slower=0.8), Crowd(lost=0.15)])
def test_reliability_and_errors_are_those_of_a_retest(crowd):
    found = retest(crowd, Cleaning(), 400, 10)
    assert found["reported"] == pytest.approx(found["true"], rel=0.1)
    assert found["error ratio"] == pytest.approx(1, abs=0.1)


def test_the_plain_procedure_takes_slow_no_answers_for_noise():
    assert retest(Crowd(no_is_slower=0.8), Cleaning(method="paper"), 400, 6)["error ratio"] > 1.25


def test_an_image_that_loses_its_no_answers_does_not_become_easy():
    trials, _ = simulate(Crowd(lapses=0, guessers=0, no_is_slower=0.8), 400, seed=0)
    fewer = trials.filter(pl.col("present") | (pl.col("image") >= 100))

    def change(method):
        tables = (howhard.study.score(rows, Cleaning(method=method)).table.frame for rows in (trials, fewer))
        before, after = (table.filter(pl.col("image").cast(pl.Int64) < 100)["score"].mean() for table in tables)
        return after - before

    assert change("paper") < -0.3
    assert abs(change("adjusted")) < 0.1


@pytest.mark.parametrize("column", ["trial", "set_size"])
def test_a_named_column_is_taken_out(column):
    trials, truth = simulate(CAREFUL, 400, seed=0)
    trials = trials.with_columns(
        trial=pl.row_index().over("participant"), set_size=pl.format("n{}", pl.col("image") % 3)
    )
    effects = {"trial": 1 + 3 * (-pl.col("trial").cast(pl.Float64) / 40).exp(), "set_size": 1 + pl.col("image") % 3}
    trials = trials.with_columns(pl.col("rt_s") * effects[column])
    plain, adjusted = (howhard.study.score(trials, Cleaning(method="log"), adjust=names) for names in ([], [column]))
    assert tau_with(truth, adjusted) > max(0.65, tau_with(truth, plain) + 0.05)
    assert adjusted.adjusted_for == ("present", column)


def test_a_column_that_cannot_be_adjusted_for_is_named():
    trials = simulate(CAREFUL, 200, seed=0)[0].with_columns(tag=pl.format("t{}", "image"))
    with pytest.raises(HowhardError, match="'tag' has 200 different values"):
        howhard.study.score(trials, adjust=["tag"])
    with pytest.raises(HowhardError, match="no 'device' column"):
        howhard.study.score(trials, adjust=["device"])


def test_each_target_keeps_its_own_score(tmp_path, run):
    questions = [("a", "cup", 1), ("a", "fork", 3), ("b", "cup", 2)]
    rows = [f"{who},{image},{target},{time * who}" for who in (1, 2) for image, target, time in questions]
    (log := tmp_path / "log.csv").write_text("\n".join(["participant,image,target,rt", *rows]))
    for _ in range(2):
        outcome = run("study", "score", log, "--targets", tmp_path / "targets.csv", "-o", tmp_path / "scores.csv")
        assert outcome.status == 0
    assert "1 image was searched for several targets" in outcome.err
    by_target = pl.read_csv(tmp_path / "targets.csv").select("image", "target", "score")
    assert by_target.rows() == [("a", "cup", 2), ("a", "fork", 4), ("b", "cup", 3)]
    assert howhard.read_scores(tmp_path / "scores.csv").scores == pytest.approx([np.sqrt(8), 3])


def test_small_studies_keep_careful_people_and_no_guessers():
    assert share_kept(0.97, 0.97, answers=36, checks=8, people=1000) > 0.96
    assert share_kept(0.5, 0.5, answers=20, checks=1, people=1000) < 0.005
    assert share_kept(0.5, 0.5, answers=210, checks=10, people=1000) == 0
