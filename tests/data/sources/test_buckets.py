"""Every server here is started by the tests, on loopback."""

import http.client
import multiprocessing
import pickle
import shutil
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest

import howhard
from howhard.core.errors import HowhardError
from howhard.data.sources.finder import find_images, ref_from_id
from howhard.data.sources.stores import buckets, s3

KEY, SECRET = "dummy-key", "dummy-secret"


@contextmanager
def serve_s3(root):
    pytest.importorskip("s3fs")
    if not shutil.which("rclone"):
        pytest.skip("rclone, the S3 server, is not on PATH; see docs/sources.md")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--addr", f"127.0.0.1:{port}", "--auth-key", f"{KEY},{SECRET}", "--dir-cache-time", "0s"]
    with subprocess.Popen(["rclone", "serve", "s3", root, "--config", "", "-q", *options]) as server:
        try:
            while not _is_listening(port):
                assert server.poll() is None
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def use_s3(monkeypatch, endpoint):
    settings = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET, "MAX_ATTEMPTS": "1"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)


@pytest.fixture(scope="module")
def root(tmp_path_factory, pack, pictures):
    root = tmp_path_factory.mktemp("served")
    pack(root / "bucket/photos", pictures | {"notes.txt": b"", "deep/사진 [1]+#.jpg": pictures["camera.jpg"]})
    pack(root / "bucket/photos-2", {"other.jpg": b""})
    for name in ("a.zip", "a.tar.gz", "shards/s0.tar", "shards/s1.tar"):
        pack(root / "bucket" / name, pictures)
    return root


@pytest.fixture(scope="module")
def endpoint(root):
    with serve_s3(root) as address:
        yield address
    buckets.forget_connections()


@pytest.fixture
def bucket(root, endpoint, monkeypatch):
    use_s3(monkeypatch, endpoint)
    return root / "bucket"


@pytest.fixture
def reconnected():
    buckets.forget_connections()
    yield
    buckets.forget_connections()


@pytest.mark.parametrize("name", ["photos", "photos/", "photos/rocket.jpg", "a.zip", "a.tar.gz", "shards/s{0..1}.tar"])
def test_s3_gives_the_local_rows(bucket, name, monkeypatch):
    monkeypatch.setattr(s3, "_KEYS_PER_PAGE", 2)
    monkeypatch.setitem(buckets._READ_AHEAD, "block_size", 4096)
    local, remote = howhard.score(f"{bucket}/{name}"), howhard.score(f"s3://bucket/{name}")
    renamed = local.frame.with_columns(local.frame["image"].str.replace(str(bucket), "s3://bucket", literal=True))
    assert remote.frame.sort("image").equals(renamed.sort("image"))
    assert not remote.frame["score"].has_nulls()
    assert remote.skipped == local.skipped


def test_a_prefix_of_shards_and_their_ids(bucket, pictures):
    table = howhard.score(["s3://bucket/shards", "s3://bucket/a.zip", "s3://bucket/photos/rocket.jpg"])
    assert table.images[5] == "s3://bucket/shards/s1.tar::astronaut.jpg"
    assert [ref_from_id(image).load() for image in table.images] == [*pictures.values()] * 3 + [pictures["rocket.jpg"]]


def test_a_whole_bucket(bucket):
    refs = pickle.loads(pickle.dumps(list(find_images("s3://bucket", skipped := Counter()))))
    assert {ref.id for ref in refs} >= {"s3://bucket/photos/rocket.jpg", "s3://bucket/photos-2/other.jpg"}
    assert skipped["archive beside loose images"] == 4


def test_an_objects_fingerprint_follows_its_content(bucket, pack):
    def fingerprints():
        return [next(find_images(f"s3://changing{name}")).fingerprint() for name in ("", "/x.jpg")]

    pack(bucket.parent / "changing", {"x.jpg": b"one"})
    before = fingerprints()
    assert fingerprints() == before
    pack(bucket.parent / "changing", {"x.jpg": b"two"})
    assert not {None, *before} & set(fingerprints())


def test_a_missing_object_or_damaged_shard_is_a_row(bucket, pack):
    pack(bucket.parent / "broken", {"cut.tar": (bucket / "shards/s0.tar").read_bytes()[:5000], "cut.zip": b"PK"})
    table = howhard.score([f"s3://broken/{name}" for name in ("no.jpg", "no.tar", "cut.tar", "cut.zip")])
    assert table.frame["status"].to_list() == ["missing", "missing", "ok", "damaged_archive", "damaged_archive"]


@pytest.mark.parametrize("url", ["s3://nobucket", "s3://nobucket/photos", "s3://nobucket/x.jpg", "s3://nobucket/a.tar"])
def test_a_missing_bucket_stops_the_run_and_keeps_its_rows(bucket, url, run, photos, tmp_path):
    result = run("score", photos, url, "-o", tmp_path / "out.csv")
    assert result.status == 1
    assert result.err.startswith(f"Error: Cannot read {url}: ")
    assert "no such bucket" in result.err or "the bucket does not exist" in result.err
    assert "Finished rows are kept" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv.journal"]


@pytest.mark.parametrize("name", ["photos", "photos/rocket.jpg", "a.tar.gz"])
def test_wrong_credentials_stop_the_run_until_they_are_put_right(
    bucket, reconnected, name, run, photos, tmp_path, monkeypatch, scored
):
    command = ("score", photos, f"s3://bucket/{name}", "-o", tmp_path / "out.csv")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    result = run(*command)
    assert result.status == 1
    assert "the credentials are wrong or missing" in result.err
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    scored.clear()
    assert run(*command).status == 0
    assert {image[:5] for image in scored} == {"s3://"}


@pytest.mark.parametrize("url", ["s3://key:hunter2@bucket/photos", "s3://bucket/absent?Signature=hunter2"])
def test_a_secret_in_the_address_stays_out_of_the_error(bucket, url):
    with pytest.raises(HowhardError, match="Cannot read s3://bucket/") as raised:
        list(find_images(url))
    assert "hunter2" not in str(raised.value)


def test_no_credentials(bucket, reconnected, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(HowhardError, match=r"Unable to locate credentials.*FSSPEC_S3_ANON"):
        howhard.score("s3://bucket/photos")


@pytest.mark.parametrize(("setting", "is_asked"), [("", False), ("true", False), ("false", True)])
def test_the_metadata_service_is_asked_only_on_request(setting, is_asked, monkeypatch):
    """Only the list of credential sources is read; no connection is made."""
    pytest.importorskip("s3fs")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", setting)
    providers = s3.s3_options()["session"].get_component("credential_provider").providers
    assert ("iam-role" in [provider.METHOD for provider in providers]) == is_asked


def test_a_lost_connection_is_not_taken_for_a_damaged_shard(reconnected, pack, tmp_path, monkeypatch):
    pack(tmp_path / "lost/a.tar", {f"{number}.jpg": bytes(20_000) for number in range(10)})
    monkeypatch.setitem(buckets._READ_AHEAD, "block_size", 4096)
    with ExitStack() as server:
        use_s3(monkeypatch, server.enter_context(serve_s3(tmp_path)))
        refs = find_images("s3://lost/a.tar")
        assert next(refs).id == "s3://lost/a.tar::0.jpg"
        buckets.filesystem_of("s3://lost").retries = 1
    with pytest.raises(HowhardError, match=r"Cannot read s3://lost/a\.tar: .*Check the address and the connection"):
        list(refs)


def test_any_other_fsspec_file_system(root, pictures):
    url = f"file://{root.as_posix()}/bucket/photos"
    refs = list(find_images(url))
    assert [ref.id for ref in refs] == [f"{url}/{name}" for name in [*pictures, "deep/사진 [1]+#.jpg"]]
    assert all(ref.fingerprint() and ref.load() for ref in refs)


def test_an_unknown_scheme():
    with pytest.raises(HowhardError, match="Cannot read nosuch://x: Protocol not known"):
        howhard.score("nosuch://x/y")


@pytest.fixture
def gateway(bucket, endpoint, reconnected, serve, monkeypatch):
    """Stands before the S3 server, to count requests and to refuse some as AWS does."""

    def forward(request):
        with closing(http.client.HTTPConnection(urlsplit(endpoint).netloc)) as connection:
            connection.request(request.command, request.path, headers=dict(request.headers))
            answer = connection.getresponse()
            request.answer(answer.status, answer.read(), dict(answer.getheaders()))

    server = serve(forward)
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.address)
    return server


def refusal(status, code):
    return lambda request: request.answer(status, f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode())


def test_credentials_that_are_limited_to_a_prefix(gateway, pictures):
    forward = gateway.respond

    def policy(request):
        address = urlsplit(request.path)
        key = parse_qs(address.query).get("prefix", [address.path.removeprefix("/bucket/")])[0]
        (forward if key.startswith("photos/") else refusal(403, "AccessDenied"))(request)

    gateway.respond = policy
    for url in ("s3://bucket/photos", "s3://bucket/photos/"):
        table = howhard.score(url)
        assert (len(table), table.failed) == (len(pictures) + 1, 0)
    assert howhard.score("s3://bucket/photos-2/other.jpg")[0]["status"] == "unreadable"
    with pytest.raises(HowhardError, match="do not reach this far"):
        howhard.score("s3://bucket/shards")


def test_an_object_costs_one_request_and_an_unchanged_one_is_not_fetched(gateway, tmp_path, pictures):
    for _ in range(2):
        howhard.score("s3://bucket/photos/rocket.jpg", output=tmp_path / "one.csv")
    assert [method for method, _ in gateway.requests] == ["GET", "HEAD"]
    for count in (1 + len(pictures) + 1, 1):
        gateway.requests.clear()
        howhard.score("s3://bucket/photos", output=tmp_path / "all.csv")
        assert len(gateway.requests) == count


def test_a_busy_store_is_asked_again(gateway, pictures, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
    gateway.first = [None, refusal(503, "SlowDown")]
    table = howhard.score("s3://bucket/a.tar.gz")
    assert (len(table), table.failed, gateway.first) == (len(pictures), 0, [])


def first_score(url):
    return howhard.score(url).scores[0]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="There is no fork here")
def test_a_forked_child_reads_from_s3_after_its_parent(bucket):
    urls = ["s3://bucket/photos/rocket.jpg", "s3://bucket/a.tar.gz"]
    expected = list(map(first_score, urls))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(first_score, urls).get(60) == expected
