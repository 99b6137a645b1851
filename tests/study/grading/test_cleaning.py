"""Each rule on a case small enough to work out by hand."""

import json
import math

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howhard
from howhard.core.errors import HowhardError, UsageError
from howhard.study import Cleaning


def person(name, times, *, images=None, wrong=(), roles=None):
    images = images or "abcdefghijklmnopqrstuvwxyz"[: len(times)]
    correct = [at not in wrong for at in range(len(times))]
    columns = {"image": list(images), "rt_s": [float(time) for time in times], "correct": correct}
    return pl.DataFrame({"participant": name, **columns, "role": roles or "main"})


def score(*people, **cleaning):
    return howhard.study.score(pl.concat(people), Cleaning(**cleaning))


def removed(result):
    return {rule.rule: (rule.trials, rule.people) for rule in result.removed if rule.trials or rule.people}


def test_times_are_standardised_for_each_person_and_shifted():
    # Both have z = −1, 0, 1, whatever their pace.
    result = score(person("quick", [1, 2, 3]), person("slow", [5, 10, 15]))
    assert result.table.frame.rows() == [("a", 2, 2, 0), ("b", 3, 2, 0), ("c", 4, 2, 0)]


def test_score_is_the_geometric_mean_with_its_standard_error():
    # Image a has 2 and 4. Their logs are ln 2 apart, so the mean log has an error of ln 2 / 2.
    first = score(person("p", [1, 2, 3]), person("q", [3, 2, 1])).table[0]
    assert first["score"] == pytest.approx(math.sqrt(8))
    assert first["standard_error"] == pytest.approx(math.sqrt(8) * math.log(2) / 2)


def test_slow_answers_go_before_standardising():
    result = score(person("p", [18, 19, 20, 20.001]), max_mean_time=20)
    assert removed(result) == {"too_slow": (1, 0)}
    assert result.table.frame["score"].to_list() == [2, 3, 4, None]


def test_an_image_that_loses_every_answer_keeps_its_row():
    result = score(person("p", [1, 2, 3, 30]))
    assert result.table[3] == {"image": "d", "score": None, "n_answers": 0, "standard_error": None}
    assert (result.images, result.images_scored) == (4, 3)
    assert "no answer left" in result.notes[0]


def test_fast_answers_go_only_when_asked_or_impossible():
    trials = person("p", [1, 2, 3, 0.1, -1])
    assert removed(score(trials)) == {"too_fast": (1, 0)}
    assert removed(score(trials, min_time=0.2)) == {"too_fast": (2, 0)}


def test_people_with_under_three_answers_left_are_dropped():
    result = score(person("kept", [1, 2, 3]), person("two", [1, 2, 25]), person("none", [30]))
    assert removed(result) == {"too_slow": (2, 0), "too_few": (2, 2)}
    assert [gone.participant for gone in result.excluded] == ["none", "two"]


def test_slow_people_are_dropped_only_with_under_ten_answers():
    result = score(person("nine", range(7, 16)), person("ten", range(7, 17)), person("edge", [9, 10, 11]))
    assert removed(result) == {"few_and_slow": (9, 1)}


def test_exactly_ninety_percent_is_accurate_enough():
    result = score(person("nine", range(1, 11), wrong=[0]), person("eight", range(1, 11), wrong=[0, 1]))
    assert [(gone.participant, gone.rule, gone.accuracy) for gone in result.excluded] == [("eight", "inaccurate", 0.8)]


def test_a_few_checks_neither_fail_nor_pass_anyone():
    times = [1 + at / 10 for at in range(26)]
    slipped = person("slipped", times, wrong=[0], roles=["check"] * 5 + ["main"] * 21)
    lucky = person("lucky", times[:8], wrong=[1, 3, 5, 7], roles=["check"] + ["main"] * 7)
    assert [gone.participant for gone in score(slipped, lucky).excluded] == ["lucky"]


def test_ten_checks_vouch_for_someone_whose_other_questions_were_hard():
    roles, times = ["check"] * 10 + ["main"] * 10, [1 + at / 10 for at in range(20)]
    passes = person("passes", times, wrong=[0, 11, 12, 13], roles=roles)
    fails = person("fails", times, wrong=[0, 1, 12, 13], roles=roles)
    assert [gone.participant for gone in score(passes, fails).excluded] == ["fails"]


def test_a_wrong_answer_raises_the_score():
    result = score(person("p", [1, 2, 3], wrong=[0]), min_accuracy=0, wrong_penalty=1.5)
    assert result.table.scores.tolist() == [3.5, 3, 4]


def test_the_shift_grows_to_keep_every_time_positive():
    # One short time among 15 long ones has z = −15/4.
    result = score(person("p", [1] + [5] * 15))
    assert result.shift_used == pytest.approx(4.75)
    assert result.table.scores[:2].tolist() == [1, 5]


def test_the_log_method_standardises_logarithms():
    assert score(person("p", [1, 2, 4]), method="log").table.scores.tolist() == [2, 3, 4]


def test_equal_times_count_as_average_and_are_reported():
    result = score(person("robot", [0.1] * 3), person("p", [1, 2, 3]))
    assert result.table.scores == pytest.approx([math.sqrt(6), 3, math.sqrt(12)])
    assert "all equal" in result.notes[0]
    assert "robot" in result.notes[0]


def test_a_lone_answer_borrows_the_spread_of_the_others():
    result = score(person("p", [1, 2, 3], images="abx"), person("q", [3, 2, 1], images="aby"))
    pooled_variance = (math.log(2) ** 2 / 2 + 0) / 2
    assert result.table[2]["standard_error"] == pytest.approx(4 * math.sqrt(pooled_variance))


def test_agreement_with_and_without_oneself():
    # Two pairs of images agree and one does not. In the mean of both people, b and c tie.
    pair = score(person("p", [1, 2, 3]), person("s", [1, 3, 2])).agreement
    assert pair.leave_one_out.tau == pytest.approx(1 / 3)
    assert pair.including_self.tau == pytest.approx(2 / math.sqrt(3 * 2))
    same = score(person("p", [1, 2, 3]), person("q", [2, 4, 6])).agreement
    assert (same.leave_one_out.tau, same.split_half.tau) == (1, 1)
    assert same.split_half.reliability == pytest.approx(1)


def test_agreement_uses_the_shared_set_where_there_is_one():
    roles = ["shared"] * 3 + ["main"] * 2
    found = score(person("p", [1, 2, 3, 4, 5], roles=roles), person("q", [3, 4, 5, 2, 1], roles=roles)).agreement
    assert (found.on_shared_set, found.images, found.leave_one_out.tau) == (True, 3, 1)


def test_questions_that_most_got_wrong_are_listed():
    people = [person(f"p{at}", range(1, 21), wrong=wrong) for at, wrong in enumerate([[0, 1], [0], []])]
    assert [(doubt.image, doubt.wrong) for doubt in score(*people).doubtful_questions] == [("a", 2)]


def test_sensitivity_sees_a_setting_that_changes_the_order():
    # With the penalty of 1, image a (z = −1.16) passes b (z = −0.39): one pair of six.
    result = score(person("p", [1, 2, 3, 4], wrong=[0]), min_accuracy=0)
    taus = {(change.setting, change.value): change.tau for change in result.sensitivity}
    assert taus["wrong_penalty", 0] == pytest.approx(4 / 6)
    assert taus["shift", 10] == 1


def test_a_harder_task_is_told_the_cause_and_the_setting():
    people = person("p", range(1, 11), wrong=[0, 1]), person("q", range(1, 11), wrong=[0, 1, 2])
    with pytest.raises(
        HowhardError, match=r"^Nobody is left, because of the accuracy rule.*70% to 80%.*=0.7` .* 2 of 2"
    ):
        score(*people)
    assert score(*people, min_accuracy=0.7).people_kept == 2
    assert any("rule removed 2 of 3 people" in note for note in score(*people, person("r", [1, 2, 3])).notes)


def test_removing_everything_names_the_rule():
    with pytest.raises(HowhardError, match=r"slower than 0.5 s removed 3 of 3. Raise `max_time=`"):
        score(person("p", [1, 2, 3]), max_time=0.5)


@pytest.mark.parametrize("setting", [{"min_accuracy": 90}, {"shift": math.nan}, {"method": "median"}])
def test_impossible_settings_are_refused(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        Cleaning(**setting)


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from([0, 0.1, 1, 2.5, 15, 21]), min_size=1, max_size=8), max_size=4))
def test_every_answer_is_accounted_for_and_nothing_is_nan(crowd):
    people = [person("anchor", [1, 2, 3]), *(person(f"p{at}", times) for at, times in enumerate(crowd))]
    result = howhard.study.score(pl.concat(people), time_unit="s")
    table = result.table.frame
    assert result.trials == table["n_answers"].sum() + sum(rule.trials for rule in result.removed)
    assert table.height == max(each.height for each in people)
    assert not table.select(pl.any_horizontal(pl.col("score", "standard_error").is_nan().any())).item()
    json.dumps(result.to_dict(), allow_nan=False)
