import base64
import http.client
import io
import json
import queue
import shutil
import signal
import subprocess
import sys
import webbrowser
from urllib.parse import quote, urlsplit

import polars as pl
import pytest
from PIL import Image

import howhard
from benchmarks import pages


def get(url, path="", **headers):
    """The path is sent as it is written, and no redirect is followed."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    connection.request("GET", path if path.startswith("/") else parts.path + path, headers=headers)
    response = connection.getresponse()
    response.content = response.read()
    connection.close()
    return response


def asked(viewer, path):
    return json.loads(get(viewer.url, path).content)


def size_of(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).size


@pytest.fixture(scope="module")
def viewer(photos):
    with howhard.view(howhard.score(photos / "coffee.png"), browser=False) as running:
        yield running


def test_pictures_and_heat_maps_are_made_on_demand(viewer):
    small, large = asked(viewer, "small/0"), asked(viewer, "large/0")
    assert [size_of(uri) for uri in (small["picture"], large["picture"], large["heat"])] == [
        (400, 267),
        (600, 400),
        (72, 48),
    ]


@pytest.mark.parametrize("path", ["/", "/small/0", "/rows", "/wrong/small/0", "//small/0", "/%ff/"])
def test_nothing_is_served_without_the_token(viewer, path):
    response = get(viewer.url, path)
    assert response.status == 403
    assert urlsplit(viewer.url).path.strip("/") not in f"{response.content}{response.headers}"


@pytest.mark.parametrize(("host", "status"), [("localhost:9", 200), ("localhost.example", 403), ("", 403)])
def test_only_loopback_names_are_answered(viewer, host, status):
    assert get(viewer.url, Host=host).status == status


@pytest.mark.parametrize("path", ["small/1", "small/-1", "small/coffee.png", "../coffee.png", "large/0/../1"])
def test_only_the_tables_own_rows_are_served(viewer, path):
    assert get(viewer.url, path).status == 404


@pytest.mark.parametrize("query", ["{", '{"order": "x"}', '{"count": 1000000}', '{"start": -1}', '{"low": "a"}'])
def test_a_bad_query_is_refused(viewer, query):
    assert get(viewer.url, f"rows?query={quote(query)}").status == 400


def test_a_table_that_names_another_kind_of_file_reveals_none_of_it(tmp_path):
    (tmp_path / "diary.txt").write_text("private words")
    rows = pl.DataFrame({"image": [str(tmp_path / "diary.txt"), str(tmp_path)], "score": [1, 2]})
    with howhard.view(rows, browser=False) as viewer:
        answers = [asked(viewer, f"large/{at}") for at in range(2)]
    assert all("picture" not in answer and "private" not in str(answer) for answer in answers)


def test_the_browsers_link_works_once_and_is_not_the_printed_one(monkeypatch):
    links = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", links.put)
    with howhard.view({"a.jpg": 1}) as viewer:
        link = links.get(timeout=60)
        assert get(link).getheader("Location") == urlsplit(viewer.url).path
        assert get(link).status == 403
    with pytest.raises(ConnectionRefusedError):
        get(viewer.url)


def test_a_human_table_finds_its_images_by_id_and_borrows_a_models_heat_maps(photos):
    with howhard.view({"rocket": 3, "owl": 2}, images=photos, model="fast", browser=False) as v:
        assert size_of(asked(v, "large/0")["heat"]) == (72, 48)
        assert asked(v, "large/1")["no_picture"] == f"{photos} holds no such image."


def test_a_file_that_changed_since_it_was_scored_gets_no_heat_map(photos, tmp_path):
    shutil.copy(photos / "chelsea.png", tmp_path / "a.png")
    table = howhard.score(tmp_path / "a.png")
    shutil.copy(photos / "astronaut.png", tmp_path / "a.png")
    with howhard.view(table, browser=False) as viewer:
        assert "It may have changed" in asked(viewer, "large/0")["no_heat"]


def test_a_port_in_use_and_a_wrong_folder_are_named(viewer, run, tmp_path):
    (tmp_path / "scores.csv").write_text("image,score\na.jpg,1\n")
    taken = run("view", tmp_path / "scores.csv", "--port", urlsplit(viewer.url).port)
    assert (taken.status, "Choose another --port" in taken.err) == (1, True)
    assert "is not a folder" in run("view", tmp_path / "scores.csv", "--images", tmp_path / "absent").err


def test_the_command_can_write_the_page_instead(run, photos, tmp_path):
    (tmp_path / "scores.csv").write_text("file;MOS\nrocket;3,5\n")
    arguments = "view", tmp_path / "scores.csv", "--score-column", "MOS", "--images", photos
    assert run(*arguments, "--report", tmp_path / "page.html").status == 0
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("data:image/jpeg") == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("chromium"), reason="needs Linux and chromium")
def test_the_benchmark_measures_both_pages(capsys):
    pages.main(["--report-rows", "20", "--view-rows", "20"])
    lines = capsys.readouterr().out.splitlines()
    assert "| report | 20 | Rows with a picture | 20 |" in lines
    assert lines[-1].startswith("| view | 20 | Peak memory")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_link_and_ends_quietly_at_ctrl_c(tmp_path):
    (tmp_path / "scores.csv").write_text("image,score\na.jpg,1\n")
    command = [sys.executable, "-m", "howhard", "view", tmp_path / "scores.csv", "--no-browser"]
    # A test run in the background inherits an order to ignore Ctrl-C.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **heed) as process:
        try:
            assert b"Search by name" in get(process.stdout.readline().strip()).content
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "Serving 1 row at this link, until Ctrl-C:\n")
    assert process.returncode == 0
