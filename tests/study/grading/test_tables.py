import json

import pytest

import howhard
from howhard.core.errors import HowhardError

ROWS = [(who, f"00{at}", time) for who, times in (("0", (1, 2, 3)), ("b", (2, 4, 6))) for at, time in enumerate(times)]
SCORES = [("000", 2), ("001", 3), ("002", 4)]


def write(path, header, line, rows=ROWS):
    lines = [line.format(who=who, image=image, s=time, ms=time * 1000) for who, image, time in rows]
    path.write_text("\n".join([header, *lines]), encoding="utf-8")
    return path


def scores(result):
    return result.table.frame.select("image", "score").rows()


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("participant,image,correct,rt_s", "{who},{image},1,{s}"),
        ("Subject;Stimulus;Correct;RT", "{who};{image};TRUE;{s},0"),
        ("participant,image,rt", "{who},{image},{ms}"),
        ("participant;image;rt;correct", "{who};{image};{s};WAHR"),
        ("participant,image,rt,correct", "{who},{image},{s},1.000e+00"),
        ("participant\timage\tRT (ms)\tcorrect", "{who}\t{image}\t{ms}\ttrue"),
        ("image,key_resp.corr,key_resp.rt,participant,", "{image},1,[{s}.0],{who},"),
    ],
)
def test_a_log_as_people_save_it(tmp_path, header, line):
    result = howhard.study.score(write(tmp_path / "log.csv", header, line))
    assert scores(result) == SCORES
    assert result.times.max() == 6


def test_jspsych_files_with_one_person_each(tmp_path):
    for who in ("0", "b"):
        screens = [{"trial_type": "html-keyboard-response", "stimulus": "<p>Hello</p>", "rt": 900}]
        for _, image, time in (row for row in ROWS if row[0] == who):
            screens += [
                {"trial_type": "html-keyboard-response", "stimulus": "+", "rt": None},
                {"trial_type": "image-keyboard-response", "stimulus": image, "rt": time * 1000, "correct": True},
            ]
        (tmp_path / f"{who}.json").write_text(json.dumps(screens))
    result = howhard.study.score(tmp_path)
    assert scores(result) == SCORES
    assert (result.people, result.set_aside["not_a_trial"]) == (2, 8)


def test_columns_can_be_named(tmp_path, run):
    log = write(tmp_path / "log.csv", "who,pic,resp.rt,resp.corr", "{who},{image},{s},1")
    named = ["--image-column", "pic", "--rt-column", "resp.rt", "--correct-column", "resp.corr"]
    assert "--participant-column" in run("study", "score", log, *named).err
    assert run("study", "score", log, *named, "--participant-column", "who", "--json").json["accuracy"] == 1


@pytest.mark.parametrize(("header", "time"), [("rt", "{s}0"), ("rt_s", "{ms}"), ("rt_ms", "{s}")])
def test_a_doubtful_unit_is_asked_for(tmp_path, header, time):
    log = write(tmp_path / "log.csv", f"participant,image,{header}", "{who},{image}," + time)
    with pytest.raises(HowhardError, match="time_unit="):
        howhard.study.score(log)
    assert scores(howhard.study.score(log, time_unit="s" if header == "rt_ms" else "ms")) == SCORES


def test_missing_times_and_repeated_rows_are_counted(tmp_path):
    log = write(tmp_path / "log.csv", "participant,image,rt", "{who},{image},{s}", [*ROWS, ROWS[0], ("b", "x", "None")])
    result = howhard.study.score(log)
    assert (result.set_aside["unanswered"], result.table[3]["n_answers"]) == (1, 0)
    assert any("1 answer repeats" in note for note in result.notes)


def test_one_id_in_two_files_is_reported(tmp_path):
    logs = [write(tmp_path / f"{name}.csv", "participant,image,rt", "{who},{image}" + name + ",{s}") for name in "xy"]
    assert "taken for one person: 0, b" in howhard.study.score(logs).notes[0]


def test_ids_that_look_alike(tmp_path):
    rows = [*ROWS, ("B", "000", 1), ("caf\u00e9", "000", 1), ("cafe\u0301", "001", 1)]
    result = howhard.study.score(write(tmp_path / "log.csv", "participant,image,rt", "{who},{image},{s}", rows))
    assert result.people == 4
    assert result.notes[0] == "Some participant ids look alike, but were taken to differ: 'B', 'b'."


def test_one_image_as_windows_and_macos_write_it(tmp_path):
    rows = [(who, ("d/caf\u00e9" if who == "0" else "d\\cafe\u0301") + image, time) for who, image, time in ROWS]
    result = howhard.study.score(write(tmp_path / "log.csv", "participant,image,rt", "{who},{image},{s}", rows))
    assert scores(result) == [(f"d/caf\u00e9{image}", score) for image, score in SCORES]


def test_a_bad_time_names_its_line(tmp_path):
    log = write(tmp_path / "log.csv", "participant,image,rt", "{who},{image},{s}", [*ROWS, ("b", "x", "soon")])
    with pytest.raises(HowhardError, match="line 8, column 'rt': 'soon'"):
        howhard.study.score(log)


def test_scores_never_replace_the_trials(tmp_path, run):
    log = write(tmp_path / "log.csv", "participant,image,rt", "{who},{image},{s}")
    before = log.read_bytes()
    assert run("study", "score", log, "-o", log).status == 2
    assert log.read_bytes() == before


def test_coco_search18(data, run, tmp_path):
    found = run("study", "score", data / "trials/coco-search18.csv", "-o", tmp_path / "s.csv", "--json").json
    assert found["agreement"]["leave_one_out"]["tau"] == pytest.approx(0.46, abs=0.03)
    table = howhard.read_scores(tmp_path / "s.csv").frame
    assert table.columns == ["image", "score", "n_answers", "standard_error"]
    assert table.drop_nulls().height == 403


def test_sdogs_10h(data):
    result = howhard.study.score(data / "trials/sdogs-10h.csv")
    assert (result.removed[0].rule, result.removed[0].trials) == ("too_slow", 75)
    assert [person.rule for person in result.excluded] == ["inaccurate"] * 11
