from urllib.parse import urlsplit

import pytest

import howhard
from benchmarks.study_setup import Client, server_process
from howhard.study.collect.web import MAX_BODY_BYTES

ANSWER = {"response": True, "rt_ms": 640.5}


@pytest.fixture
def site(make_study, served):
    plan = make_study(8, practice=1, checks=2)
    return plan.folder, served(plan)


def joined(serving, name):
    client = Client(serving.participant_url)
    assert client.send("POST", "/api/join", {"participant": name})[0] == 200
    return client


def answer(client, position, body=ANSWER):
    client.send("POST", f"/api/trials/{position}/start")
    return client.send("POST", f"/api/trials/{position}/answer", body)


def test_only_practice_gives_anything_away(site):
    client = joined(site[1], "a")
    states = [answer(client, position)[1] for position in range(8)]
    assert "feedback" in states[0]
    for state in states[1:-1]:
        assert set(state) == {"yes_key", "total", "trial"}
        assert set(state["trial"]) == {"position", "question", "practice", "pause"}
    assert set(states[-1]) == {"yes_key", "total", "code"}


def test_a_participant_reaches_only_their_current_trial(site):
    _, serving = site
    client, stranger = joined(serving, "a"), Client(serving.participant_url)
    assert client.send("GET", "/api/trials/0/picture")[1].startswith(b"\xff\xd8")
    assert client.send("GET", "/api/trials/1/picture")[0] == 409
    assert client.send("POST", "/api/trials/0/answer", ANSWER)[0] == 409
    assert stranger.send("GET", "/api/trials/0/picture")[0] == 401
    assert stranger.send("POST", "/api/join", {"participant": "a"})[0] == 403
    assert stranger.send("POST", "/api/arrive", {"participant": "a"})[1]["standing"] == "elsewhere"
    for method, path in (
        ("GET", "overview"),
        ("GET", "trials.csv"),
        ("GET", "payments.csv"),
        ("DELETE", "participants/1"),
    ):
        assert client.send(method, f"/api/researcher/{path}")[0] == 401
    for path in ("/study.sqlite", "/images/0.jpg", "/../schema.sql", "/%2e%2e/schema.sql", "/docs"):
        assert client.send("GET", path)[0] == 404


def test_bad_requests_are_refused_and_store_nothing(site):
    folder, serving = site
    client = joined(serving, "a")
    malformed = [b"", b"\xff", b"[" * 4000, b'{"response": true, "rt_ms": NaN}', {}, {"response": True}]
    malformed += [ANSWER | change for change in ({"rt_ms": -1}, {"interruption": "hidden"}, {"other": 1})]
    assert [answer(client, 0, body)[0] for body in malformed] == [400] * len(malformed)
    assert answer(client, 0, b" " * (MAX_BODY_BYTES + 1))[0] == 413
    assert answer(client, 10**30)[0] == 422
    assert Client(serving.participant_url).send("POST", "/api/join", {"participant": "x" * 201})[0] == 400
    assert howhard.study.export(folder).is_empty()


def test_the_researcher_watches_exports_and_erases(site):
    folder, serving = site
    for name in ("worker-to-keep", "worker-to-forget"):
        client = joined(serving, name)
        answer(client, 0)
        answer(client, 1)
    researcher = Client(serving.participant_url, urlsplit(serving.researcher_url).fragment)
    first = researcher.send("GET", "/api/researcher/overview")[1]["people"][0]
    assert (first["link_id"], first["done"], first["mean_time"]) == ("worker-to-keep", 2, 0.6405)
    assert researcher.send("DELETE", "/api/researcher/participants/2")[0] == 200
    table = researcher.send("GET", "/api/researcher/trials.csv")[1].decode()
    assert [line.split(",")[0] for line in table.splitlines()] == ["participant", "p0001", "p0001"]
    assert "worker" not in table
    stored = b"".join(file.read_bytes() for file in folder.glob("study.sqlite*") if "shm" not in file.name)
    assert b"worker-to-keep" in stored
    assert b"worker-to-forget" not in stored
    assert b"127.0.0.1" not in stored


def test_a_busy_port_is_explained(site, run):
    outcome = run("study", "serve", site[0], "--port", urlsplit(site[1].participant_url).port)
    assert outcome.status == 1
    assert "Cannot listen on 127.0.0.1" in outcome.err


def test_killing_the_server_loses_and_doubles_nothing(make_study):
    folder = make_study().folder
    with server_process(folder) as (_, url):
        client = Client(url)
        client.send("POST", "/api/join", {})
        assert [answer(client, at, ANSWER | {"rt_ms": 100 + at})[0] for at in (0, 1)] == [200, 200]
        client.send("POST", "/api/trials/2/start")
    with server_process(folder) as (_, url):
        client = Client(url, client.token)
        for at in (1, 2):
            assert client.send("POST", f"/api/trials/{at}/answer", ANSWER | {"rt_ms": 200 + at})[0] == 200
    assert howhard.study.export(folder)["rt_s"].to_list() == [0.1, 0.101, 0.202]
