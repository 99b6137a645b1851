"""Studies from earlier releases, archives, and the tables that leave a study."""

import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import polars as pl
import pytest

import howhard
from howhard.core.errors import HowhardError
from howhard.study import upgrade as upgrading
from howhard.study.collect import admission, overview
from howhard.study.collect.messages import Arrival
from howhard.study.database import FORMAT_VERSION, open_study, version_of
from tests.study.taking_part import join, take_part

HOWHARD = (sys.executable, "-m", "howhard")


def restore(folder, dump):
    with closing(sqlite3.connect(folder / "study.sqlite")) as db:
        db.executescript(Path(__file__).with_name(dump).read_text(encoding="utf-8"))
    return folder


@pytest.fixture
def under_way(tmp_path):
    return restore(tmp_path, "version_1_under_way.sql")


def serve_for_a_moment(folder):
    notes = []
    howhard.study.serve(folder, port=0, on_ready=lambda serving: (notes.extend(serving.notes), serving.stop()))
    return " ".join(notes)


def test_a_version_1_study_is_read_without_being_changed(tmp_path):
    before = (restore(tmp_path, "version_1.sql") / "study.sqlite").read_bytes()
    result = howhard.study.score(tmp_path)
    assert (result.trials, result.people, result.images) == (8, 2, 5)
    assert howhard.study.export(tmp_path).people == howhard.study.payments(tmp_path).people == 2
    assert (tmp_path / "study.sqlite").read_bytes() == before


def test_a_half_finished_version_1_study_is_upgraded_whole_and_goes_on(under_way):
    def contents():
        with open_study(under_way) as study:
            queries = ("id, held FROM images", "id, held FROM questions", "* FROM trials", "* FROM study")
            rows = [sorted(map(tuple, study.db.execute(f"SELECT {query}"))) for query in queries]
        return rows, howhard.study.export(under_way).frame.rows(), howhard.study.payments(under_way).frame.rows()

    before = contents()
    assert "upgraded to version 2" in serve_for_a_moment(under_way)
    assert "upgraded" not in serve_for_a_moment(under_way)
    assert contents() == before
    with open_study(under_way) as study:
        assert not study.db.execute("PRAGMA foreign_key_check").fetchall()
        for name in ("looking", "gone", "nameless", "finished"):
            state = take_part(study, name, token=name.ljust(32, "0"))
        assert state.code == "DB9BAA33"
        code = overview.overview(study)["people"][0]["resume_code"]
        assert admission.arrive(study, "new", Arrival("finished", resume_code=code)).standing == "returning"
        while needed := overview.overview(study)["people_wanted"]:
            take_part(study, f"new{needed}")
        assert overview.overview(study)["answers"] == 36
    trials = howhard.study.export(under_way).frame
    assert trials.filter(interruption="reloaded").select("participant", "trial").rows() == [("p0004", 3)]
    # The sixth person was deleted, and their pseudonym is not given out again.
    assert trials["participant"].unique().sort()[4:6].to_list() == ["p0005", "p0007"]


def test_an_upgrade_that_fails_changes_nothing(under_way, monkeypatch):
    monkeypatch.setattr(upgrading, "_COPY_VERSION_1", upgrading._COPY_VERSION_1 + "SELECT * FROM nowhere;")
    with pytest.raises(HowhardError, match="nowhere"):
        serve_for_a_moment(under_way)
    with open_study(under_way) as study:
        assert version_of(study.db) == 1
    assert len(howhard.study.export(under_way)) == 28


def test_a_newer_version_is_refused_by_name(under_way):
    with closing(sqlite3.connect(under_way / "study.sqlite")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(HowhardError, match=f"version {FORMAT_VERSION + 1} study"):
        howhard.study.export(under_way)


def test_a_damaged_database_is_explained(tmp_path, run):
    (tmp_path / "study.sqlite").write_text("not a database, though it is long enough to be one" * 9)
    outcome = run("study", "export", tmp_path)
    assert outcome.status == 1
    assert "study.sqlite: file is not a database" in outcome.err


def test_a_served_study_is_exported_from_a_read_only_archive(make_study, tmp_path):
    """One copy is taken after the server has stopped, and one while the answers are still in the log."""
    folder, archive = make_study(5).folder, tmp_path / "archive"
    serve_for_a_moment(folder)
    with open_study(folder) as study:
        take_part(study, "a")
        shutil.copytree(folder, archive / "running", ignore=shutil.ignore_patterns("*-shm"))
    shutil.copytree(folder, archive / "stopped")
    read_only = ("unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && "$@"', archive)
    if not shutil.which("unshare") or subprocess.run([*read_only, "true"], capture_output=True).returncode:
        pytest.skip("A read-only mount cannot be made here")
    script = """if True:
        import sys, howhard
        print(*(len(howhard.study.export(folder)) for folder in sys.argv[1:]))
        howhard.study.serve(sys.argv[1], port=0, on_ready=lambda serving: serving.stop())"""
    command = [*read_only, sys.executable, "-c", script, archive / "stopped", archive / "running"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.split() == ["5", "5"], result.stderr
    assert "readonly database" in result.stderr


@pytest.mark.parametrize("command", ["export", "payments"])
def test_an_empty_study_does_not_wipe_a_good_table(make_study, opened, run, tmp_path, command):
    full, empty, output = make_study(5), make_study(5, name="empty").folder, tmp_path / "out.csv"
    take_part(opened(full), "a")
    assert [run("study", command, full.folder, "-o", output).status for _ in range(2)] == [0, 0]
    good = output.read_bytes()
    refused = run("study", command, empty, "-o", output)
    assert (refused.status, "--overwrite" in refused.err, output.read_bytes()) == (1, True, good)
    assert run("study", command, empty, "-o", output, "--overwrite", "--json").json["n_rows"] == 0
    assert pl.read_csv(output).is_empty()


def test_an_export_replaces_no_other_table(make_study, opened, tmp_path):
    take_part(opened(plan := make_study(5)), "a")
    with pytest.raises(HowhardError, match="not a study's trials"):
        howhard.study.export(plan.folder, tmp_path / "pictures/questions.csv")


def test_an_export_reads_as_its_frame(make_study, opened):
    take_part(opened(plan := make_study(5)), "a")
    trials = pickle.loads(pickle.dumps(howhard.study.export(plan.folder)))
    assert (len(trials), trials.height, trials["correct"].sum()) == (5, 5, 5)
    assert trials.to_dict() == {"study": str(plan.folder), "contents": "trials", "n_rows": 5, "people": 1, "notes": []}
    assert howhard.study.score(trials).trials == 5


def test_the_payment_list_is_safe_in_a_spreadsheet(make_study, opened, run):
    study = opened(plan := make_study(5))
    code = take_part(study, "=HYPERLINK(1)").code
    take_part(study, "careless", wrong=range(5))
    join(study, "slow")
    rows = pl.read_csv(run("study", "payments", plan.folder).out.encode())
    assert rows.select("link_id", "status", "done", "accuracy").rows() == [
        ("'=HYPERLINK(1)", "finished", 5, 1),
        ("careless", "excluded", 5, 0),
        ("slow", "active", 0, None),
    ]
    assert rows["code"][0] == code


def test_an_export_sends_no_escape_code_to_a_terminal(make_study, opened, run):
    pty = pytest.importorskip("pty")
    study = opened(plan := make_study(5))
    take_part(study, "a")
    study.db.execute("UPDATE images SET name = ? || name", ("\x1b[2J\x9b",))
    assert "\x1b[2J\x9b0000.jpg" in run("study", "export", plan.folder).out
    screen, terminal = pty.openpty()
    subprocess.run([*HOWHARD, "study", "export", plan.folder], stdout=terminal, check=True)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
        while chunk := file.read(4096):
            shown += chunk
    assert "?[2J?0000.jpg" in shown.decode()
    assert b"\x1b" not in shown
