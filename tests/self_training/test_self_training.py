from dataclasses import replace

import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

import howhard
from howhard.core.errors import HowhardError
from howhard.self_training.heuristics import HEURISTICS


@pytest.fixture(scope="module")
def sets(scenes, tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    return {
        "labelled": scenes.copy(root / "labelled", range(8)),
        "pool": scenes.copy(root / "pool", range(8, 18), by_class=False),
        "test": scenes.copy(root / "test", range(18, 24)),
    }


@pytest.fixture(scope="module")
def self_train(scenes, sets):
    defaults = {**sets, "scores": scenes.scores, "per_round": 4}
    return lambda **settings: howhard.self_train(**{**defaults, **settings})


def test_it_labels_the_pool_and_takes_the_easiest_first(self_train, scenes):
    result = self_train(heuristic="pr-difficulty")
    assert result.table["label"].to_list() == list(scenes.labels.values())[8:18]
    assert result.table["round"].to_list() == [1, 1, 1, 1, 2, 2, 2, 2, 3, 3]
    assert result.heuristics["pr-difficulty"].by_round == (100, 100, 100, 100)
    assert "The pool is used up after round 3." in result.notes


def test_the_pools_labels_and_the_test_set_are_not_learned_from(self_train, scenes, sets, tmp_path):
    pool = howhard.read_dataset(scenes.copy(tmp_path, range(8, 18)))
    swapped = replace(pool, objects=pool.objects.with_columns(pl.col("label").reverse()))
    assert_frame_equal(self_train(pool=swapped, test=None).table, self_train(pool=pool).table)


def test_hidden_labels_join_the_pool_and_repeats_are_seeded(self_train, scenes):
    settings = {"pool": None, "keep_labels": 4, "repeats": 3, "compare": True, "human_scores": scenes.scores}
    result = self_train(**settings)
    assert (result.labelled, result.pool, list(result.heuristics)) == (4, 4, list(HEURISTICS))
    assert result.heuristics["rand"].gain.n == 3
    assert result.table.equals(self_train(**settings).table)
    assert not result.table.equals(self_train(**settings, seed=1).table)


def test_copies_across_the_sets_are_left_out(self_train, scenes, tmp_path):
    result = self_train(pool=scenes.root / "images", test=scenes.copy(tmp_path, [0, 20, 21]))
    assert (result.pool, result.test) == (14, 2)
    assert sum("left out" in note for note in result.notes) == 2


def test_images_may_get_several_labels_or_none(self_train, scenes, tmp_path):
    names = [str(scenes.root / "images" / name) for name in list(scenes.labels)[:8]]
    rows = [f"{name},cat\n{name},animal\n" for name in names[::2]] + [f"{name},\n" for name in names[1::2]]
    (tmp_path / "labels.csv").write_text("image,label\n" + "".join(rows))
    result = self_train(labelled=tmp_path / "labels.csv")
    assert result.table["label"].to_list() == ["animal", "cat", None] * 5
    assert "Classes that no test image has, left out of mAP (1): animal." in result.notes
    assert "Test classes that were not learned, left out of mAP (1): cup." in result.notes


def test_pictures_in_memory_get_the_default_models_difficulty(self_train, sets):
    pictures = [Image.open(file) for file in sorted(sets["pool"].iterdir())]
    result = self_train(pool=pictures, test=None, scores=None, heuristic="pr-difficulty", per_round=1, rounds=1)
    assert result.table["round"].arg_max() == howhard.score(pictures).scores.argmin()


def test_the_command_writes_labels_that_howhard_reads_back(run, scenes, sets, tmp_path):
    pool = scenes.copy(tmp_path / "pool", range(8, 12), by_class=False)
    (pool / "empty.jpg").touch()
    (tmp_path / "scores.csv").write_text("image,score\n09,1\n08,2\n")
    output, page = tmp_path / "labels.csv", tmp_path / "page.html"
    outcome = run(
        *("self-train", sets["labelled"], pool, "--test", sets["test"], "--compare", "-o", output),
        *("--scores", tmp_path / "scores.csv", "--report", page),
    )
    assert outcome.status == 3
    for note in ("empty.jpg", "count as the hardest: 2", "gt-difficulty needs people's scores"):
        assert note in outcome.err
    assert howhard.read_dataset(output).objects["label"].to_list() == ["cat", "cup", "cat", "cup"]
    assert "lo-confidence+pr-difficulty" in outcome.out
    assert "mAP after each round" in page.read_text()


def test_the_command_replaces_only_its_own_output_unless_told(run, sets, tmp_path):
    (output := tmp_path / "labels.csv").write_text("image,label\nmine.jpg,cat\n")
    command = ("self-train", sets["labelled"], sets["pool"], "-o", output)
    assert (run(*command).status, "mine.jpg" in output.read_text()) == (2, True)
    assert [run(*command, "--overwrite").status, run(*command).status] == [0, 0]
    assert pl.read_csv(output).height == 10


def test_the_papers_preset_runs_on_a_cnn_and_takes_fifty_a_round(run, scenes, sets, tmp_path):
    (scores := tmp_path / "scores.csv").write_text("file,a,b\n" + "".join(f"{name},1,2\n" for name in scenes.labels))
    options = ("--scores", scores, "--human-scores", scores, "--image-column", "file", "--score-column", "b")
    found = run(
        "self-train",
        sets["labelled"],
        sets["pool"],
        "--test",
        sets["test"],
        "--preset",
        "paper",
        "--compare",
        *options,
        "--json",
    ).json
    assert (found["per_round"], found["rounds"], list(found["heuristics"])) == (50, 1, list(HEURISTICS))
    assert "mobilenet" in found["backbone"]
    assert found["classes"] == {"cat": 5, "cup": 5}


def test_json_is_the_results_dictionary(run, self_train, sets):
    options = ("--heuristic", "none", "--per-round", 4, "--json")
    outcome = run("self-train", sets["labelled"], sets["pool"], *options)
    assert outcome.json == self_train(test=None, scores=None, heuristic="none").to_dict()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"heuristic": "best"}, "Unknown heuristic"),
        ({"heuristic": "gt-difficulty"}, "needs people's scores"),
        ({"compare": True, "test": None}, "need a test set"),
        ({"repeats": 2}, "need `keep_labels=`"),
        ({"keep_labels": 9}, "`keep_labels=` must be from 1 to 8"),
        ({"candidates": 0}, "`candidates=` must be"),
        ({"centring": 2}, "`centring=` must be"),
        ({"preset": "mine"}, "Unknown preset"),
        ({"preset": "paper", "difficulty_prior": True}, "belongs to the default method"),
        ({"pool": None}, "Give a pool"),
        ({"pool": "nowhere"}, "nowhere does not exist"),
        ({"pool": []}, "The pool is empty"),
    ],
)
def test_wrong_settings_are_named(self_train, settings, message):
    with pytest.raises(HowhardError, match=message):
        self_train(**settings)


def test_sets_that_cannot_teach_or_measure_are_refused(self_train, scenes, sets, tmp_path):
    cats = "".join(f"{scenes.root / 'images' / name},cat\n" for name in ("00.png", "02.png"))
    (tmp_path / "cats.csv").write_text("image,label\n" + cats)
    with pytest.raises(HowhardError, match="images with it and images without it"):
        self_train(labelled=tmp_path / "cats.csv")
    with pytest.raises(HowhardError, match=r"can measure nothing\. Test images that are labelled images"):
        self_train(test=sets["labelled"])
