"""Only the slow test starts Ray. The others run the same parts in this process, through pickle as Ray does."""

import json
import os
import pickle
import shutil
import socket
import sys
import tempfile
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

import howhard
from howhard.core.errors import HowhardError, UsageError
from howhard.data.sources.refs import FileRef
from howhard.scoring.ray import api as ray_scoring
from howhard.scoring.ray import cluster as ray_cluster
from howhard.scoring.ray import parts

SOURCES = ["loose", "bad.jpg", "a.tar", "b.tar.gz", "c.zip"]


@pytest.fixture
def make_sources(tmp_path, photos, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAY_DATA_LOG_LEVEL", "ERROR")

    def make(loose):
        with Image.open(photos / "rocket.jpg") as image:
            small = image.reduce(6)
        for folder, count in (("loose", loose), ("packed", 3)):
            Path(folder).mkdir()
            for number in range(count):
                small.rotate(number).save(f"{folder}/{number:03}.jpg")
        Path("packed/notes.txt").touch()
        Path("bad.jpg").touch()
        for name, kind in (("a", "tar"), ("b", "gztar"), ("c", "zip")):
            shutil.make_archive(name, kind, "packed")

    return make


@pytest.fixture
def cluster(make_sources, monkeypatch):
    """Finishes each round's parts in reverse order."""
    state = SimpleNamespace(addresses=[], parts=[], before_part=lambda: None)

    def run_parts(job, waiting):
        for number, part in reversed(waiting.items()):
            state.before_part()
            state.parts.append(part)
            yield number, parts.score_part(*pickle.loads(pickle.dumps((job, part))))

    make_sources(5)
    monkeypatch.setattr(parts, "IMAGES_PER_PART", 2)
    monkeypatch.setattr(ray_scoring, "_PARTS_PER_ROUND", 4)
    monkeypatch.setattr(ray_scoring, "run_parts", run_parts)
    monkeypatch.setattr(ray_scoring, "connected", lambda address: nullcontext(state.addresses.append(address)))
    return state


@pytest.mark.slow
def test_a_real_cluster_gives_the_local_rows_though_a_node_is_killed(make_sources, run_offline):
    if not find_spec("ray"):
        pytest.skip("Ray is not installed")
    size = parts.IMAGES_PER_PART
    make_sources(2 * size + 20)
    # Named one by one, since a folder's walk would skip the pipes.
    sources = [*sorted(map(str, Path("loose").iterdir())), *SOURCES[1:]]
    gates = sources[size // 2], sources[size + size // 2]
    # Not tmp_path: the names of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as home:
        script = Path(__file__).with_name("two_node_cluster.py")
        run_offline(sys.executable, script, *gates, *sources, env=os.environ | {"HOME": home})
    runs, local = json.loads(Path("runs.json").read_text()), howhard.score(SOURCES)
    assert (runs["killed"]["status"], runs["killed"]["nodes"]) == (3, 2), runs["killed"]["err"]
    assert howhard.read_scores("killed.parquet").to_dict() == local.to_dict()
    assert howhard.read_scores("plain.parquet").to_dict() == howhard.score(SOURCES[-1]).to_dict()
    assert runs["killed"]["out"] == ""
    assert "will be retried" in runs["killed"]["err"]
    assert runs["plain"].endswith("3 scored, 1 skipped (.txt: 1).\nScores: plain.parquet\n")


def test_parts_give_the_local_table(cluster):
    table, local = (
        scoring(SOURCES, output="out.parquet", heatmaps="heat") for scoring in (ray_scoring.score_on_ray, howhard.score)
    )
    assert table.frame.equals(local.frame)
    assert table.skipped == local.skipped == {".txt": 3}
    assert sorted(len(part.inputs) for part in cluster.parts) == [1, 1, 1, 2, 2, 2, 2]


def test_a_stopped_job_runs_only_its_unfinished_and_changed_parts(cluster):
    def fail_after_a_round():
        if len(cluster.parts) == 4:
            raise HowhardError("The cluster is gone.")

    cluster.before_part = fail_after_a_round
    with pytest.raises(HowhardError, match="Finished rows are kept"):
        ray_scoring.score_on_ray(SOURCES, "out.parquet")
    shutil.copy("loose/004.jpg", "loose/000.jpg")
    cluster.parts, cluster.before_part = [], lambda: None
    assert ray_scoring.score_on_ray(SOURCES, "out.parquet").frame.equals(howhard.score(SOURCES).frame)
    assert len(cluster.parts) == 1 + 3
    assert not Path("out.parquet.journal").exists()


def test_a_repeated_job_runs_only_its_changed_parts(cluster):
    first = ray_scoring.score_on_ray(SOURCES, "out.parquet")
    os.utime("a.tar")
    for expected in ([["a.tar"]], []):
        cluster.parts = []
        assert ray_scoring.score_on_ray(SOURCES, "out.parquet").frame.equals(first.frame)
        assert [[item.file.id for item in part.inputs] for part in cluster.parts] == expected


@pytest.mark.parametrize(
    ("model", "device", "gpus", "expected"),
    [
        ("accurate", "auto", 2, "cuda"),
        ("accurate", "cuda:1", 2, "cuda"),
        ("accurate", "auto", 0, "cpu"),
        ("accurate", "cpu", 2, "cpu"),
        ("fast", "cuda", 2, "cpu"),
    ],
)
def test_the_driver_loads_no_network_and_tasks_use_only_what_they_reserve(
    cluster, monkeypatch, model, device, gpus, expected
):
    def run_parts(job, _):
        raise HowhardError(f"Tasks run on {job.device}.")

    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(cluster_resources=lambda: {"GPU": gpus} if gpus else {}))
    monkeypatch.delattr("howhard.models.model.Extractor")
    monkeypatch.setattr(ray_scoring, "run_parts", run_parts)
    with pytest.raises(HowhardError, match=f"Tasks run on {expected}"):
        ray_scoring.score_on_ray("loose", "out.parquet", model=model, device=device)
    if not gpus:
        with pytest.raises(HowhardError, match="No node of the Ray cluster has a GPU"):
            ray_scoring.score_on_ray("loose", "out.parquet", model=model, device="cuda")


def test_a_worker_that_cannot_see_the_files_stops_the_job(cluster):
    cluster.before_part = lambda: shutil.rmtree("loose")
    with pytest.raises(HowhardError, match=r"A worker cannot see loose.*shared file system"):
        ray_scoring.score_on_ray("loose", "out.parquet")


def test_a_worker_with_other_weights_stops_the_job(cluster):
    job = parts.Job("fast", "fast@00000000", "cpu", None, 1000, None, 1, Path.cwd())
    with pytest.raises(HowhardError, match="not fast@00000000"):
        parts.score_part(job, parts.Part.of((FileRef.at("bad.jpg"),)))


@pytest.mark.parametrize(
    ("arguments", "address"),
    [
        ("--ray a.tar", None),
        ("a.tar --ray", None),
        ("--ray auto a.tar", "auto"),
        ("a.tar --ray head:6379", "head:6379"),
    ],
)
def test_the_address_is_optional(cluster, run, arguments, address):
    assert run("score", *arguments.split(), "-o", "out.parquet").status == 0
    assert (cluster.addresses, len(howhard.read_scores("out.parquet"))) == ([address], 3)


def test_ray_needs_an_output(cluster, run):
    result = run("score", "a.tar", "--ray")
    assert (result.status, "-o scores.parquet" in result.err) == (2, True)


def test_a_dead_or_malformed_address_fails_at_once():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(HowhardError, match="No Ray cluster answers"):
            ray_cluster.require_reachable(f"127.0.0.1:{unanswered.getsockname()[1]}")
    with pytest.raises(UsageError, match="ray job submit"):
        ray_cluster.require_reachable("ray://127.0.0.1:10001")


def test_usage_reporting_is_off_before_ray_starts(monkeypatch):
    seen = []
    stand_in = SimpleNamespace(
        is_initialized=lambda: False,
        init=lambda *_, **options: seen.append((os.environ["RAY_USAGE_STATS_ENABLED"], options["include_dashboard"])),
        shutdown=lambda: None,
    )
    monkeypatch.setitem(sys.modules, "ray", stand_in)
    monkeypatch.setattr(ray_cluster, "require_extra", lambda *_: None)
    monkeypatch.setattr(os, "environ", {})
    with ray_cluster.connected(None):
        assert seen == [("0", False)]
