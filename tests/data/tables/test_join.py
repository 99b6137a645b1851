import numpy as np
import pytest

from howhard import HowhardError, evaluate, read_scores
from howhard.data.tables.join import match_names


@pytest.mark.parametrize(
    ("wanted", "offered", "positions"),
    [
        (["photos/2008_000008.JPG", "x.jpg"], ["2008_000009", "2008_000008"], [1, -1]),
        (["root/a/1.jpg", "root/b/1.jpg"], ["b/1.jpg", "a/1.jpg"], [1, 0]),
        (["C:\\old\\a\\1.jpg", "C:\\old\\b\\1.jpg"], ["./new/b/1.png", "./new/a/1.png"], [1, 0]),
        (["d/x.jpg", "d/x.png"], ["x.png", "x.jpg"], [1, 0]),
        (["a/1.jpg", "b/1.jpg"], ["a/1.jpg", "c/1.jpg"], [0, -1]),
        (["cafe\u0301.jpg"], ["café.jpg"], [0]),
        (["shard.tar::7.jpg"], ["7"], [0]),
        (["img.v1", "img.v2"], ["img.v2.jpg", "img.v1.jpg"], [1, 0]),
        (["b", "a", "b"], ["a.jpg", "b.jpg"], [1, 0, 1]),
        (["at 9\u202fAM.png", "b.jpg "], ["b.jpg", "at 9 AM.png"], [1, 0]),
        (["123"], ["000123"], [-1]),
    ],
)
def test_names_for_the_same_image_match(wanted, offered, positions):
    assert match_names(wanted, offered).tolist() == positions


@pytest.mark.parametrize("rivals", [["a/1.jpg", "b/1.jpg"], ["1.jpg", "1.png"]])
def test_a_stem_that_could_be_two_images_names_both(rivals):
    for sides in ((["1"], rivals), (rivals, ["1"])):
        with pytest.raises(HowhardError, match=f"'1' could be '{rivals[0]}' or '{rivals[1]}'"):
            match_names(*sides)


def test_a_join_counts_what_is_left_over_on_both_sides():
    join = read_scores({"a": 1, "b": None, "c": 3}).join(["b.jpg", "a.jpg", "z.jpg"])
    np.testing.assert_equal(join.scores, [np.nan, 1, np.nan])
    assert (join.matched, join.images_without_row, join.images_without_score, join.rows_without_image) == (1, 1, 1, 1)
    assert len(join.notes) == 3


def test_evaluate_worked_by_hand(run, tmp_path):
    (tmp_path / "ours.csv").write_text("image,score\nd/a.jpg,1\nd/b.jpg,2\nd/c.jpg,4\nd/d.jpg,3\nd/e.jpg,\n")
    (tmp_path / "theirs.csv").write_text("a,1\nb,2\nc,3\nd,4\ne,5\n")
    outcome = run("evaluate", tmp_path / "ours.csv", tmp_path / "theirs.csv", "--json")
    figures = [outcome.json[key] for key in ("tau", "n", "pairs_in_order", "mse", "constant_mse")]
    assert figures == pytest.approx([4 / 6, 4, 5 / 6, 0.5, 1.25])
    assert outcome.json == evaluate(tmp_path / "ours.csv", tmp_path / "theirs.csv").to_dict()
    assert "no score" in outcome.err


@pytest.mark.parametrize(
    ("predicted", "message"),
    [("x,1\ny,2\n", "no score for any"), ("a,1\nb,1\n", "no order"), ("a,1\na,2\nb,3\n", "more than one row for a")],
)
def test_evaluate_refuses_what_has_no_answer(run, tmp_path, predicted, message):
    (tmp_path / "ours.csv").write_text(predicted)
    (tmp_path / "theirs.csv").write_text("a,1\nb,2\n")
    outcome = run("evaluate", tmp_path / "ours.csv", tmp_path / "theirs.csv")
    assert (outcome.status, message in outcome.err) == (1, True)
