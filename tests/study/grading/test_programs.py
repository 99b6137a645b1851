"""Made-up miniatures of what each program writes."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

import howhard
from howhard.core.errors import HowhardError

IMAGES = ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]
TIMES = {1: [637, 848, 1059, 1237], 2: [674, 896, 1085, 1274], 3: [711, 911, 1111, 1311]}
PSYCHOPY = "image,key_resp.corr,key_resp.rt,participant"


def lines(pattern, *people):
    trials = [(who, at, image, TIMES[who][at]) for who in people for at, image in enumerate(IMAGES)]
    return "".join(
        pattern.format(who=who, at=at, image=image, ms=ms, s=ms / 1000) + "\n" for who, at, image, ms in trials
    )


def table(header, pattern, *people):
    return header + "\n" + lines(pattern, *people or (1, 2))


def psychopy(who, name=None):
    return table(PSYCHOPY, "{image},1,{s}," + str(who if name is None else name), who)


def screens(who, plugin="image-keyboard-response", stimulus="{}", **fields):
    trials = [
        {"trial_type": plugin, "stimulus": stimulus.format(image), "rt": time, **fields}
        for image, time in zip(IMAGES, TIMES[who], strict=True)
    ]
    return [{"trial_type": "html-keyboard-response", "stimulus": "<p>Hello</p>", "rt": 3000}, *trials]


def eprime(who):
    frame = (
        "\tLevel: 3\n\t*** LogFrame Start ***\n\tImage: {image}\n\tPic.ACC: 1\n\tPic.RT: {ms}\n\t*** LogFrame End ***"
    )
    block = "Level: 2\n*** LogFrame Start ***\nProcedure: {}\n*** LogFrame End ***\n"
    practice = frame.format(image="z.jpg", ms=4000) + "\n" + block.format("PracProc")
    return (
        f"*** Header Start ***\nSubject: {who}\n*** Header End ***\n{practice}{lines(frame, who)}{block.format('Main')}"
    )


def label_studio(pattern="{}", scale=1000):
    skipped = {"completed_by": 3, "lead_time": 1.5, "was_cancelled": True}
    return json.dumps(
        [
            {
                "id": at,
                "data": {"image": pattern.format(image)},
                "annotations": [
                    *({"completed_by": who, "lead_time": TIMES[who][at] / scale} for who in (1, 2)),
                    skipped,
                ],
            }
            for at, image in enumerate(IMAGES)
        ]
    )


@pytest.fixture
def saved(tmp_path):
    def save(files):
        for name, text in files.items():
            (path := tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path if len(files) == 1 else tmp_path / "logs"

    return save


LOGS = {
    "PsychoPy: its own names, and a loop called practice around everything": {
        "log.csv": table(
            "ImageFile,practice.thisN,trials.thisN,resp.corr,resp.rt,participant", "{image},0,{at},1,{s},{who}"
        )
    },
    "PsychoPy: a practice loop and instructions": {
        "log.csv": table(
            "pic,prac.thisN,trials.thisN,go.rt,resp.corr,resp.rt,participant", "{image},,{at},,1,{s},{who}"
        )
        + "z.jpg,0,,,0,3.1,1\n,,,9.2,,,2\n"
    },
    "PsychoPy: headers in capitals": {"log.csv": table(PSYCHOPY.upper(), "{image},1,{s},{who}")},
    "PsychoPy: a blank participant": {"11_task.csv": psychopy(1, 11), "_task.csv": psychopy(2, "")},
    "PsychoPy: one default id for everyone": {"a.csv": psychopy(1, "00000"), "b.csv": psychopy(2, "00000")},
    "PsychoPy: two keys": {"log.csv": table(PSYCHOPY, '{image},1,"[{s}]",{who}').replace("1.085]", "1.085, 1.9]")},
    "PsychoPy: doubled columns": {
        "log.csv": table(PSYCHOPY + ",image,participant", "{image},1,{s},{who},{image},{who}")
    },
    "PsychoPy: a rating after the answer": {
        "log.csv": table("slider.rt," + PSYCHOPY, "2.{at},{image},1,{s},{who}"),
    },
    "PsychoPy: no right answer was set": {"log.csv": table(PSYCHOPY, "{image},0,{s},{who}")},
    "PsychoPy: a mouse": {
        "log.csv": table("image,mouse.leftButton,mouse.time,participant", '{image},0,"[0.1, {s}]",{who}')
    },
    "PsychoPy: runs beside a merged file": {
        "1.csv": psychopy(1),
        "2.csv": psychopy(2),
        "all.csv": table(PSYCHOPY, "{image},1,{s},{who}"),
    },
    "jsPsych: img tags": {
        f"{who}.json": json.dumps(screens(who, "html-keyboard-response", "<img src='{}'>")) for who in (1, 2)
    },
    "jsPsych: an id in one row": {
        f"{who}.json": json.dumps([{"trial_type": "survey-text", "subject": who}, *screens(who)]) for who in (1, 2)
    },
    "jsPsych: half of an emoji": {f"{who}.json": json.dumps(screens(who, said="😀\ud83d")) for who in (1, 2)},
    "jsPsych: signed links": {
        f"{who}.json": json.dumps(screens(who, stimulus="{}?Signature=" + str(who))) for who in (1, 2)
    },
    "jsPsych: JATOS text": {
        "jatos_results.txt": "\n".join(json.dumps(screens(who, correct=True, subject=who)) for who in (1, 2))
    },
    "jsPsych: JATOS text with no ids": {"jatos_results.txt": "".join(json.dumps(screens(who)) for who in (1, 2))},
    "jsPsych: a JATOS archive": {
        "metadata.json": '{"data": []}',
        **{f"study_result_{who}/comp-result_{who}/data.txt": json.dumps(screens(who)) for who in (1, 2)},
    },
    "a table of trials: appended logs": {
        "log.csv": "".join(table("participant,image,rt", "{who},{image},{ms}", who) for who in (1, 2))
    },
    "a table of trials: appended logs with other orders and no ids": {
        "log.csv": table("trial,image,rt", "{at},{image},{ms}", 1) + table("rt,trial,image", "{ms},{at},{image}", 2)
    },
    "Gorilla: events": {
        "log.csv": table(
            "Event Index,Participant Private ID,Trial Number,Zone Type,Reaction Time,Attempt,Correct,image",
            "1,90{who},{at},content_audio,300,1,0,{image}\n2,90{who},{at},response_keyboard,{ms},1,1,{image}",
        )
        + "END OF FILE\n"
    },
    "Gorilla: Task Builder 2": {
        "log.csv": table(
            "Participant Private ID,Trial Number,Display,Screen,Response Type,Reaction Time,Correct,Spreadsheet: pic",
            "90{who},{at},task,1,continue,500,0,{image}\n90{who},{at},task,2,response,{ms},1,{image}",
        )
    },
    "lab.js: screens and their parents": {
        "log.csv": table(
            "sender,sender_type,duration,ended_on,image,participantID",
            "picture,html.Page,{ms},response,{image},{who}\ngap,html.Page,500,timeout,{image},{who}\n"
            "trial,flow.Sequence,9{ms},completion,{image},{who}",
        )
    },
    "OpenSesame: practice": {
        f"subject-{who}.csv": table(
            f"acc,correct,image,practice,response_time,subject_nr\n100,1,warmup.jpg,yes,4000,{who}",
            "87.5,1,{image},no,{ms},{who}",
            who,
        )
        for who in (1, 2)
    },
    "E-Prime: its text log": {f"task-{who}-1.txt": eprime(who).encode("utf-16") for who in (1, 2)},
    "E-Prime: an export": {
        "log.txt": table("C:\\task.emrg\nSubject\tImage\tHello.RT\tPic.RT", "{who}\t{image}\t900{who}\t{ms}")
    },
    "Label Studio: the full export": {"export.json": label_studio()},
    "Label Studio: uploads": {"export.json": label_studio("/data/upload/3/0f3a9c21-{}")},
    "Label Studio: local files": {"export.json": label_studio("/data/local-files/?d={}")},
    "Label Studio: CSV": {"export.csv": table("annotation_id,annotator,image,lead_time", "{at},{who},{image},{s}")},
}


@pytest.mark.parametrize("name", LOGS)
def test_two_people_and_four_images_with_no_options(saved, name):
    result = howhard.study.score(saved(LOGS[name]))
    assert sorted(result.times * 1000) == pytest.approx(sorted(TIMES[1] + TIMES[2]))
    assert (result.trials_kept, result.people_kept, result.table.images) == (8, 2, IMAGES)
    assert [found.program for found in result.recognised] == [name.split(":")[0]]
    assert result.accuracy in (1, None)


def test_summaries_and_aborted_runs_are_skipped_and_named(saved, run):
    others = {
        "1_trials.csv": "image,n,key_resp.rt_mean,key_resp.rt_raw\na.jpg,1,0.6,0.6\n",
        "3.csv": "participant,session,date,\n",
    }
    outcome = run("study", "score", saved({"1.csv": psychopy(1), "2.csv": psychopy(2), **others}), "--json")
    assert (outcome.status, outcome.json["trials"]) == (0, 8)
    assert [skipped["file"] for skipped in outcome.json["skipped_files"]] == [*others]
    assert all(name in outcome.err for name in others)
    assert "Read 2 files as PsychoPy" in outcome.err


def test_a_damaged_file_is_skipped_and_counts_as_failed(saved, run):
    whole = json.dumps(screens(1))
    outcome = run("study", "score", saved({"1.json": whole, "2.json": whole[:90]}), "--json")
    assert (outcome.status, outcome.json["trials"]) == (3, 4)
    assert "2.json is not readable JSON" in outcome.err


def test_each_block_has_its_own_correctness(saved):
    header = "image,key_resp.corr,key_resp.rt,key_resp_2.corr,key_resp_2.rt,participant"
    log = table(header, "{image},1,{s},,,{who}") + lines("{image},,,1,{s}5,{who}", 1, 2).replace("1,0.637", "0,0.637")
    result = howhard.study.score(saved({"log.csv": log}), howhard.study.Cleaning(min_accuracy=0))
    assert (result.trials, result.accuracy, result.set_aside["unanswered"]) == (16, 15 / 16, 0)
    second = howhard.study.score(saved({"log.csv": log}), result.cleaning, columns={"rt": "key_resp_2.rt"})
    assert (second.trials, second.accuracy) == (8, 7 / 8)


def test_two_responses_to_one_showing_need_a_choice(saved, run):
    log = saved({"log.csv": table("image,first.rt,second.rt,participant", "{image},{s},2.{at},{who}")})
    assert "'first.rt', and column 'second.rt'. Pick one with --rt-column" in run("study", "score", log).err


def test_two_tasks_need_a_choice(saved, run):
    log = saved({"1.json": json.dumps(screens(1) + screens(2, "image-slider-response"))})
    assert "Pick one with --where" in run("study", "score", log).err
    found = run("study", "score", log, "--where", "trial_type=image-slider-response", "--json").json
    assert (found["trials"], found["people"], found["set_aside"]["not_selected"]) == (4, 1, 6)


def test_one_pilot_file_is_one_person(saved):
    result = howhard.study.score(saved({"pilot.json": json.dumps(screens(1, correct=True))}))
    assert (result.trials, result.people) == (4, 1)


def test_an_aborted_run_does_not_make_an_image_of_the_instructions(saved):
    guide = {"trial_type": "html-button-response", "stimulus": "<img src=keys.png>", "rt": 7000}
    runs = {"1.json": [guide, *screens(1)], "2.json": [guide]}
    result = howhard.study.score(saved({name: json.dumps(run) for name, run in runs.items()}))
    assert (result.table.images, result.people) == (IMAGES, 1)


def test_one_person_in_two_sessions_is_not_split(saved):
    files = {f"{who}.csv": table(PSYCHOPY + ",session", "{image},1,{s},7,{who}", who) for who in (1, 2, 3)}
    assert howhard.study.score(saved(files)).people == 1
    assert howhard.study.score(saved(files), one_person_per_file=True).people == 3


def test_someone_who_started_again_is_not_split(saved):
    files = {"1.csv": psychopy(1), "2.csv": psychopy(2), "2b.csv": PSYCHOPY + "\na.jpg,1,0.9,2\n"}
    assert howhard.study.score(saved(files)).people == 2


def test_a_shared_id_can_be_declared_one_person(saved):
    folder = saved({f"{who}.csv": psychopy(who, "5") for who in (1, 2, 3)})
    assert howhard.study.score(folder).people == 3
    assert howhard.study.score(folder, columns={"participant": "participant"}).people == 1


def test_psytoolkit_needs_columns_by_number(saved, run):
    files = {
        f"{who}.txt": lines("test {image} 1 {ms}", who) + "test a.jpg 3 2000\ntest b.jpg 2 700\n" for who in (1, 2)
    }
    assert (
        "PsyToolkit's logs. Give its columns by number, with --image-column" in run("study", "score", saved(files)).err
    )
    numbers = "--image-column", 2, "--correct-column", 3, "--rt-column", 4, "--min-accuracy", 0
    found = run("study", "score", saved(files), *numbers, "--json").json
    assert (found["trials"], found["people"], found["accuracy"], found["set_aside"]["unanswered"]) == (10, 2, 0.8, 2)


def test_labelling_may_take_minutes(saved):
    result = howhard.study.score(saved({"export.json": label_studio(scale=4)}))
    assert (result.trials_kept, result.cleaning.max_time, result.times.max()) == (8, 600, 318.5)


def test_practice_can_be_kept(saved):
    result = howhard.study.score(saved(LOGS["OpenSesame: practice"]), keep_practice=True)
    assert (result.trials, result.images) == (10, 5)


def test_a_workbook_is_read(tmp_path):
    book = Workbook()
    for row in psychopy(1).splitlines():
        book.active.append(row.split(","))
    book.save(tmp_path / "log.xlsx")
    assert (howhard.study.score(tmp_path / "log.xlsx").times * 1000).tolist() == pytest.approx(TIMES[1])


def test_a_pair_of_images_is_not_one_image(saved):
    pairs = [{**screen, "stimulus": ["a.jpg", "b.jpg"]} for screen in screens(1, "same-different-image")]
    with pytest.raises(HowhardError, match="no timed row names an image file"):
        howhard.study.score(saved({"1.json": json.dumps(pairs)}))


def test_a_file_that_is_no_log_says_what_it_has(saved):
    with pytest.raises(HowhardError, match=r"no 'rt' column.*It has: image, corrAns"):
        howhard.study.score(saved({"conditions.csv": "image,corrAns\na.jpg,left\n"}))


TEXTS = [text for files in LOGS.values() for text in files.values() if isinstance(text, str)] + [eprime(1)]
SCRAPS = ["", '"', ",", "\n", "[", "{", "}", "]", ":", "null", "-", "1e999", "\\ud800", "\t", ".rt", "é", "9" * 30]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(TEXTS), st.floats(0, 1), st.integers(0, 12), st.sampled_from(SCRAPS))
def test_a_mangled_log_is_read_or_refused(tmp_path_factory, text, place, length, scrap):
    at, log = int(place * len(text)), tmp_path_factory.mktemp("mangled") / "log.txt"
    log.write_text(text[:at] + scrap + text[at + length :], encoding="utf-8")
    with suppress(HowhardError):
        result = howhard.study.score(log)
        assert min(result.set_aside.values()) >= 0
        assert result.trials == result.trials_kept + sum(rule.trials for rule in result.removed)
