import dataclasses
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from PIL import Image

import howhard
from howhard.models.folder import save_model
from tests.data.sources.conftest import scored as scored

NAMES = [str(Path(f"images/{number}.jpg")) for number in range(8)]
COMMAND = ("score", *NAMES, "-o", "out.csv", "--workers", "1")
HOWHARD = (sys.executable, "-m", "howhard")

needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Named pipes hold the command at a known image")


@pytest.fixture(autouse=True)
def images(tmp_path, photos, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    with Image.open(photos / "rocket.jpg") as image:
        for number, name in enumerate(NAMES):
            image.reduce(6).rotate(45 * number).save(name)


@contextmanager
def held_at_sixth_image():
    """The real command, with its first three rows on disk, waiting to read a named pipe."""
    gates = {Path(NAMES[at]): Path(NAMES[at]).read_bytes() for at in (2, 5)}
    for gate in gates:
        gate.unlink()
        os.mkfifo(gate)
    slow, stuck = gates
    with subprocess.Popen([*HOWHARD, *COMMAND], stderr=subprocess.PIPE, text=True) as process:
        try:
            with slow.open("wb") as pipe:
                log = Path("out.csv.journal-wal")
                empty = log.stat().st_size
                time.sleep(1.1)  # Rows are committed once a second.
                pipe.write(gates[slow])
            with stuck.open("wb") as pipe:
                while log.stat().st_size == empty:
                    time.sleep(0.01)
                time.sleep(0.2)
                yield process, pipe
        finally:
            process.kill()
    for gate, content in gates.items():
        gate.unlink()
        gate.write_bytes(content)


def stop_after(names, **options):
    def source():
        yield from names
        raise howhard.HowhardError("The source failed.")

    with pytest.raises(howhard.HowhardError, match=r"The source failed\. Finished rows are kept"):
        howhard.score(source(), output="out.csv", **options)


def assert_output_is_a_fresh_runs(**options):
    assert howhard.read_scores("out.csv").to_dict() == howhard.score(NAMES, **options).to_dict()
    assert not list(Path().glob("out.csv.*"))


@needs_pipes
def test_after_kill_9_the_same_command_carries_on(run, scored):
    with held_at_sixth_image() as (process, _):
        rival = run(*COMMAND)
        process.send_signal(signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    assert (rival.status, scored) == (1, [])
    assert "Another run is writing out.csv" in rival.err
    assert not Path("out.csv").exists()
    assert run(*COMMAND).status == 0
    # The third had been a pipe, so it has changed.
    assert scored == NAMES[2:]
    assert_output_is_a_fresh_runs()


@needs_pipes
def test_after_an_interrupt_no_finished_row_is_scored_again(run, scored):
    howhard.score(b"junk", output="out.csv")
    earlier = Path("out.csv").read_text()
    scored.clear()
    with held_at_sixth_image() as (process, pipe):
        process.send_signal(signal.SIGINT)
        time.sleep(0.2)
        pipe.close()
        assert process.wait() == 130
        assert process.stderr.read().strip().startswith("Interrupted. Finished rows are kept")
    assert Path("out.csv").read_text() == earlier
    assert run(*COMMAND).status == 0
    assert scored == [NAMES[2], *NAMES[5:]]
    assert_output_is_a_fresh_runs()


def test_a_changed_file_is_scored_again_even_with_its_old_size_and_date(run, scored):
    contents = [Path(name).read_bytes().ljust(50_000, b"\0") for name in NAMES[:2]]
    Path(NAMES[0]).write_bytes(contents[0])
    stop_after(NAMES)
    before = Path(NAMES[0]).stat()
    Path(NAMES[0]).write_bytes(contents[1])
    os.utime(NAMES[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    scored.clear()
    assert run(*COMMAND).status == 0
    assert scored == NAMES[:1]
    assert_output_is_a_fresh_runs()


def test_another_models_rows_are_not_reused(run, scored):
    fast = howhard.load_model()
    save_model(dataclasses.replace(fast, head=dataclasses.replace(fast.head, bias=fast.head.bias + 0.1)), "other")
    stop_after(NAMES)
    scored.clear()
    assert run(*COMMAND, "--model", "other").status == 0
    assert scored == NAMES
    assert_output_is_a_fresh_runs(model="other")


def test_failed_and_dropped_images_leave_no_old_rows(run, scored):
    shutil.move(NAMES[3], "dropped.jpg")
    stop_after([*NAMES, "dropped.jpg"])
    shutil.move("dropped.jpg", NAMES[3])
    scored.clear()
    assert run(*COMMAND).status == 0
    assert scored == [NAMES[3]]
    assert_output_is_a_fresh_runs()


def test_a_deleted_heat_map_is_drawn_again(run, scored):
    stop_after(NAMES, heatmaps="heat")
    next(Path("heat").glob("4-*")).unlink()
    scored.clear()
    assert run(*COMMAND, "--heatmaps", "heat").status == 0
    assert scored == [NAMES[4]]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archives_members_are_reused(kind, run, scored):
    archive = shutil.make_archive("packed", kind, "images")
    stop_after([archive])
    scored.clear()
    assert run("score", archive, "-o", "out.csv").status == 0
    assert (scored, len(howhard.read_scores("out.csv"))) == ([], len(NAMES))


def test_a_damaged_or_newer_journal_is_refused_and_left_alone(run):
    stop_after(NAMES[:1])
    with closing(sqlite3.connect(journal := Path("out.csv.journal"))) as database:
        database.execute("PRAGMA user_version = 2")
    assert "needs a newer howhard: its format is version 2" in run(*COMMAND).err
    journal.write_text("not a database")
    assert "out.csv.journal is damaged. Delete it" in run(*COMMAND).err
    assert journal.read_text() == "not a database"


def test_a_full_disk_says_so_and_keeps_the_finished_rows(run, scored):
    """The disk is a small tmpfs in a mount namespace of its own. What it held is copied out."""
    Path("disk").mkdir()
    mount = ("unshare", "--map-root-user", "--mount", "sh", "-c")
    prelude = "mount -t tmpfs -o size=48k tmpfs disk"
    if not shutil.which("unshare") or subprocess.run([*mount, prelude], capture_output=True).returncode:
        pytest.skip("A private tmpfs cannot be mounted here")
    stop_after(NAMES)
    Path("more").mkdir()
    for number in range(150):
        Path(f"more/{number:0200}.jpg").symlink_to(Path(NAMES[0]).resolve())
    script = f'{prelude} && mv out.csv.journal disk && "$@"; status=$?; cp disk/* .; exit $status'
    command = [*mount, script, "sh", *HOWHARD, "score", *NAMES, "more", "-o", "disk/out.csv"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Cannot write disk/out.csv.journal: the disk is full.")
    assert "Finished rows are kept" in result.stderr
    assert not Path("out.csv").exists()
    scored.clear()
    assert run(*COMMAND).status == 0
    assert scored == []
    assert_output_is_a_fresh_runs()


def test_rows_survive_a_failure_to_write_the_table(run, scored, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        result = run(*COMMAND)
    assert "Cannot write out.csv: No space left on device. Finished rows are kept" in result.err
    scored.clear()
    assert (run(*COMMAND).status, scored) == (0, [])


def test_scoring_again_costs_only_what_changed(run, scored):
    command = ("score", "images", "-o", "out.csv")
    Path(NAMES[7]).rename("later.jpg")
    shutil.copy(NAMES[0], "images/dropped.jpg")
    assert run(*command).status == 0
    Path("later.jpg").rename(NAMES[7])
    Path("images/dropped.jpg").unlink()
    shutil.copy(NAMES[1], NAMES[2])
    for expected in ([NAMES[2], NAMES[7]], []):
        scored.clear()
        assert (run(*command).status, sorted(scored)) == (0, expected)
        assert_output_is_a_fresh_runs()


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("out.csv").unlink(),
        lambda: Path("out.csv").write_text(Path("out.csv").read_text().replace(",ok,", ",ok,mine")),
        lambda: Path(".out.csv.rows").write_text("not a database"),
        lambda: Path(".out.csv.rows").write_bytes(Path(".out.csv.rows").read_bytes()[:5000]),
        lambda: {"output": "other.csv"},
        lambda: {"max_pixels": 10**7},
        lambda: {"heatmaps": "heat"},
    ],
)
def test_rows_are_reused_only_from_that_output_and_with_its_settings(change, scored):
    howhard.score(NAMES[:2], output="out.csv")
    options = options if isinstance(options := change(), dict) else {}
    scored.clear()
    howhard.score(NAMES[:2], **{"output": "out.csv"} | options)
    assert sorted(scored) == NAMES[:2]


def test_a_failed_run_loses_nothing_of_the_last_one(run, scored):
    assert run(*COMMAND).status == 0
    before = Path("out.csv").read_bytes()
    for mistyped in ("imgaes", "images/00.jpg", "images.zip"):
        result = run("score", mistyped, "-o", "out.csv")
        assert (result.status, mistyped in result.err) == (1, True)
    assert (Path("out.csv").read_bytes(), Path("out.csv.journal").exists()) == (before, False)
    scored.clear()
    assert (run(*COMMAND).status, scored) == (0, [])


def test_an_unchanged_stream_is_not_read_again_and_a_changed_one_keeps_its_unchanged_rows(scored, monkeypatch):
    Path("images/notes.txt").touch()
    archive = shutil.make_archive("packed", "gztar", "images")
    first = howhard.score(archive, output="out.csv")
    with monkeypatch.context() as patch:
        patch.delattr("howhard.data.sources.containers.tars.walk")
        for _ in range(2):
            again = howhard.score(archive, output="out.csv")
            assert (again.to_dict(), again.skipped) == (first.to_dict(), {".txt": 1})
    shutil.copy(NAMES[1], NAMES[2])
    scored.clear()
    howhard.score(shutil.make_archive("packed", "gztar", "images"), output="out.csv")
    assert scored == [f"{archive}::2.jpg"]


@pytest.mark.parametrize("scoring", [howhard.score, howhard.score_on_ray])
def test_a_table_of_the_users_is_refused_before_any_work(scoring, scored):
    Path("human.csv").write_text(content := "image,score\n0.jpg,3\n")
    with pytest.raises(howhard.HowhardError, match="overwrite=True"):
        scoring("images", output="human.csv")
    with pytest.raises(howhard.HowhardError, match="one of the inputs"):
        scoring(["images", "human.csv"], output="human.csv", overwrite=True)
    with pytest.raises(howhard.HowhardError, match=r"human\.csv is not a folder"):
        scoring("images", output="out.csv", heatmaps="human.csv/heat")
    assert (scored, Path("human.csv").read_text(), sorted(os.listdir())) == ([], content, ["human.csv", "images"])  # noqa: PTH208


def test_overwrite_replaces_it_and_an_output_may_lie_among_the_images(run):
    Path("human.csv").write_text("image,score\n0.jpg,3\n")
    refused = run("score", "images", "-o", "human.csv")
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert run("score", "images", "-o", "human.csv", "--overwrite").status == 0
    for _ in range(2):
        assert run("score", "images", "-o", "images/scores.parquet").status == 0
        assert howhard.read_scores("images/scores.parquet").images == howhard.read_scores("human.csv").images == NAMES
