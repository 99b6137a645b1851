import pytest

from howhard import evaluate


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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


def test_monday_is_not_judged_by_tuesday(run, tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / f"{day}.csv").write_text("image,score\n" + "".join(f"{day}/{n}.jpg,{n}\n" for n in range(3)))
    refused = run("evaluate", "monday.csv", "tuesday.csv")
    assert (refused.status, "--by-stem" in refused.err) == (1, True)
    joined = run("evaluate", "monday.csv", "tuesday.csv", "--by-stem", "--json")
    assert (joined.json["join"]["matched_by"], "3 by stem" in joined.err) == ({"stem": 3}, True)


@pytest.mark.parametrize(
    "options",
    [
        ["ours.csv", "mos.csv", "--image-column", "photo", "--score-column", "MOS"],
        ["ours.csv", "mos.csv", "--image-column", "2", "--score-column", "3"],
        ["mos.csv", "mos.csv", "--image-column", "photo", "--score-column", "MOS", "--predicted-column", "guess"],
    ],
)
def test_columns_can_be_named_in_either_table(run, tmp_path, options):
    (tmp_path / "ours.csv").write_text("image,score,percentile\na,3,1\nb,2,2\nc,1,3\n")
    (tmp_path / "mos.csv").write_text("guess,photo,MOS\n3,a,1\n2,b,2\n1,c,3\n")
    assert run("evaluate", *options, "--json").json["tau"] == -1
    assert "--image-column and --score-column" in run("evaluate", "ours.csv", "mos.csv").err
    assert "no 'typo' column" in run("evaluate", "ours.csv", "ours.csv", "--score-column", "typo").err


def test_a_perfect_ranking_of_two_levels_has_every_pair_in_order():
    result = evaluate({str(n): n for n in range(20)}, {str(n): n // 10 for n in range(20)})
    assert result.pairs_in_order == 1


def test_the_report_names_its_inputs_and_the_widest_disagreements(run, tmp_path):
    (tmp_path / "ours.csv").write_text("".join(f"{n}.jpg,{n or 99}\n" for n in range(30)))
    (tmp_path / "theirs.csv").write_text("".join(f"{n}.jpg,{n}\n" for n in range(30)))
    for name in ("report.md", "report.html"):
        assert run("evaluate", "ours.csv", "theirs.csv", "--report", name).status == 0
        assert "theirs.csv" in (tmp_path / name).read_text()
    assert "| 0.jpg | 100 | 0 |" in (tmp_path / "report.md").read_text().partition("Easier than")[2]


def test_a_code_page_is_said_or_can_be_given(run, tmp_path):
    (tmp_path / "ours.csv").write_text("image,score\npiñata,1\n狗,2\nb,3\n", encoding="utf-8")
    (tmp_path / "western.csv").write_text("image,score\npiñata,1\nb,3\n", encoding="cp1252")
    (tmp_path / "chinese.csv").write_text("image,score\n狗,1\nb,3\n", encoding="gbk")
    assert "read as Windows-1252: western.csv" in run("evaluate", "ours.csv", "western.csv").err
    assert "--encoding" in run("evaluate", "ours.csv", "chinese.csv").err
    assert run("evaluate", "ours.csv", "chinese.csv", "--encoding", "gbk", "--json").json["n"] == 2
