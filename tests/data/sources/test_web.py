"""Every server here is started by the tests, on loopback."""

import base64
import gzip
import re
import socket
import traceback
import zlib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

import howhard
from howhard.data.sources.finder import find_images, ref_from_id
from howhard.data.sources.names import without_login
from howhard.data.sources.stores import web

SECRET = "hunter2hunter2"


@pytest.fixture(autouse=True)
def pauses(tmp_path, monkeypatch):
    """The seconds that urllib3 would have waited."""
    monkeypatch.chdir(tmp_path)
    seconds = []
    monkeypatch.setattr("urllib3.util.retry.time", type("Clock", (), {"sleep": seconds.append}))
    return seconds


@pytest.fixture
def site(serve, pack, pictures):
    def respond(request):
        if (content := server.files.get(urlsplit(request.path).path.rpartition("/")[2])) is None:
            return request.answer(404)
        headers = {server.validator: f'"{zlib.crc32(content)}"'} if server.validator else {}
        if request.headers["If-None-Match"] == headers.get("ETag", ""):
            return request.answer(304)
        if not (server.has_ranges and (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["Range"] or ""))):
            return request.answer(200, content, headers)
        part = content[(start := int(asked[1])) : int(asked[2] or len(content)) + 1]
        headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{len(content)}"
        return request.answer(206 if part else 416, part, headers)

    server = serve(respond)
    server.files = pictures | {name: pack(Path(name), pictures).read_bytes() for name in ("a.zip", "a.tar", "a.tgz")}
    server.validator, server.has_ranges = "ETag", True
    return server


def refusal(status, **headers):
    return lambda request: request.answer(status, b"", {name.replace("_", "-"): text for name, text in headers.items()})


def contents(source):
    return [ref.load() for ref in find_images(source)]


@pytest.mark.parametrize("has_ranges", [True, False])
def test_images_and_archives(site, pictures, has_ranges):
    site.has_ranges, site.files["empty.zip"] = has_ranges, b""
    names = ["rocket.jpg?size=2", "gone.jpg", "empty.zip", "a.zip", "a.tgz?download=1"]
    table = howhard.score([f"{site.address}/{name}" for name in names])
    assert table.frame["status"].to_list() == ["ok", "missing", "damaged_archive"] + ["ok"] * 2 * len(pictures)
    assert table.images[-1] == f"{site.address}/a.tgz?download=1::rocket.jpg"
    assert [ref_from_id(image).load() for image in table.images[3:]] == [*pictures.values()] * 2


def test_a_plain_server_is_not_asked_for_a_whole_zip_for_each_member(site, pack):
    site.has_ranges = False
    site.files["many.zip"] = pack(Path("many.zip"), {f"{n}.jpg": b"%d" % n for n in range(5000)}).read_bytes()
    assert contents(f"{site.address}/many.zip") == [b"%d" % n for n in range(5000)]
    assert len(site.requests) < 6


@pytest.mark.parametrize("status", [429, 500, 503])
@pytest.mark.parametrize("name", ["rocket.jpg", "a.tar", "a.zip"])
def test_a_busy_server_is_asked_again(site, name, status):
    site.first = [refusal(status), refusal(status), None, refusal(status)]
    assert howhard.score(f"{site.address}/{name}").failed == 0


def test_retry_after_is_obeyed_within_reason(site, pauses):
    site.first = [refusal(429, Retry_After="7"), refusal(503, Retry_After="86400")]
    assert (howhard.score(f"{site.address}/rocket.jpg").failed, pauses) == (0, [7, 120])


def test_a_shard_that_stays_unavailable_is_a_row_and_the_next_run_fetches_only_it(site, run, pictures, scored):
    respond, command = site.respond, ("score", f"{site.address}/a.tar", f"{site.address}/a.tgz", "-o", "out.csv")
    site.respond = lambda request: (refusal(503) if "tgz" in request.path else respond)(request)
    first = run(*command)
    assert (first.status, "503 Service Unavailable" in first.err) == (3, True)
    site.respond, site.requests[:], scored[:] = respond, [], []
    assert (run(*command).status, len(scored)) == (0, len(pictures))
    assert [path for method, path in site.requests if method == "GET"] == ["/a.tgz"]


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("name", ["rocket.jpg", "a.tar", "a.tgz"])
def test_an_answer_that_breaks_off_is_taken_up_again(site, name, has_ranges):
    site.has_ranges, whole = has_ranges, site.files[name]
    expected = contents(f"{site.address}/{name}")
    site.first = [lambda request: request.answer(200, whole[: len(whole) // 2], {"Content-Length": len(whole)})]
    assert contents(f"{site.address}/{name}") == expected


def test_a_shard_that_changes_in_mid_read_is_not_spliced(site):
    whole = site.files["a.tar"]
    site.first = [lambda request: request.answer(200, whole[:5000], {"Content-Length": len(whole), "ETag": '"old"'})]
    assert "changed on the server" in howhard.score(f"{site.address}/a.tar")[-1]["note"]


@pytest.mark.parametrize(("validator", "again"), [("ETag", "GET"), ("Last-Modified", "HEAD"), (None, "GET")])
def test_an_image_costs_one_request_and_is_scored_again_only_if_changed(site, scored, pictures, validator, again):
    site.validator, url = validator, f"{site.address}/rocket.jpg"
    for _ in range(2):
        howhard.score(url, output="out.csv")
    assert ([method for method, _ in site.requests], scored) == (["GET", again], [url])
    site.files["rocket.jpg"] = pictures["camera.jpg"]
    assert howhard.score(url, output="out.csv").scores == howhard.score(pictures["camera.jpg"]).scores


def test_an_address_is_sent_as_it_was_given(site):
    target = "/o/my%2Fown%7E/rocket.jpg?X-Amz-Credential=key%2F2024%2Fs3&X-Amz-Signature=a%2Bb%3D%7E+c"
    assert (howhard.score(site.address + target).failed, site.requests) == (0, [("GET", target)])


def test_a_proxy_is_used_unless_the_host_is_exempt(site, serve, monkeypatch):
    proxy, url = serve(site.respond), f"{site.address}/rocket.jpg"
    monkeypatch.setenv("HTTP_PROXY", proxy.address)
    assert (howhard.score(url).failed, proxy.requests, site.requests) == (0, [("GET", url)], [])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert (howhard.score(url).failed, len(proxy.requests), len(site.requests)) == (0, 1, 1)


@pytest.mark.parametrize(("login", "sent"), [("token", "token:"), ("me:p%40ss", "me:p@ss")])
def test_a_login_goes_to_its_host_and_not_where_that_redirects(site, serve, login, sent):
    logins, respond = [], site.respond

    def noting(then):
        return lambda request: (logins.append(request.headers["Authorization"]), then(request))

    site.respond, front = noting(respond), serve(noting(refusal(302, Location=f"{site.address}/rocket.jpg")))
    assert howhard.score(front.address.replace("//", f"//{login}@") + "/x.jpg").failed == 0
    assert logins == [f"Basic {base64.b64encode(sent.encode()).decode()}", None]


def test_an_inflating_or_huge_answer_is_a_failed_row(site, monkeypatch):
    monkeypatch.setattr(web, "_MAX_INFLATED_BYTES", 1 << 20)
    site.first = [
        lambda request: request.answer(200, gzip.compress(site.files["rocket.jpg"]), {"Content-Encoding": "gzip"}),
        lambda request: request.answer(200, gzip.compress(bytes(3 << 20)), {"Content-Encoding": "gzip"}),
        lambda request: request.answer(200, b"", {"Content-Length": 3 << 30}),
    ]
    assert [howhard.score(f"{site.address}/x.jpg")[0]["status"] for _ in range(3)] == ["ok", "too_large", "too_large"]


def test_no_secret_reaches_anything_that_is_written_or_said(site, run):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        hosts = [site.address, f"http://127.0.0.1:{unanswered.getsockname()[1]}"]
        hosts += [host.replace("//", f"//{login}@") for host in hosts for login in (SECRET, f"me:{SECRET}")]
        names = ("rocket.jpg", "gone.jpg", "a.tgz", "gone.zip", "download")
        urls = [
            f"{host}/{name}?n={n}&X-Amz-Signature={SECRET}&t={SECRET}" for n, host in enumerate(hosts) for name in names
        ]
        result = run("score", *urls, "-o", "out/s.csv", "--report", "out/r.html", "--heatmaps", "out/heat", "--json")
        with pytest.raises(howhard.HowhardError) as raised:
            contents(urls[5])
    assert result.json["status"].count("ok") == 3 * 6
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    written = [str(path).encode() + path.read_bytes() for path in files]
    said = result.out + result.err + "".join(traceback.format_exception(raised.value))
    assert SECRET.encode() not in b"".join([*written, said.encode()])
    site.requests.clear()
    assert ref_from_id(result.json["image"][0]).load()
    assert SECRET in site.requests[0][1]


def test_links_that_were_signed_anew_keep_their_rows(site, scored):
    for signature in ("monday", "tuesday"):
        table = howhard.score(f"{site.address}/rocket.jpg?Expires={signature}&Signature={signature}", output="out.csv")
    assert scored == table.images == [f"{site.address}/rocket.jpg"]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://TOKEN@host/a.jpg", "https://host/a.jpg"),
        ("ftp://me:p/w@rd@host:21/a@2x.jpg", "ftp://host:21/a@2x.jpg"),
        ("http://host:80/a@2x.jpg", None),
        ("http://[::1]:80/a.zip?sig=S::b?c#2.jpg", "http://[::1]:80/a.zip::b?c#2.jpg"),
        ("http://host/a.zip::what?.jpg", None),
        ("abfs://container@account.example/a.jpg", None),
        ("simplecache::https://TOKEN@host/a.jpg?api_key=S", "simplecache::https://host/a.jpg"),
        ("https://host/a.jpg?sv=2024&sp=r&se=2030&sr=b&sig=S&w=640", "https://host/a.jpg?w=640"),
        ("https://host/a.jpg#access_token=S", "https://host/a.jpg"),
        ("https://host/get?id=1A2b3C4d5E6f7G8h9I0j&file=cats/a.jpg&key=b.png", None),
        ("s3://bucket/what?.jpg", None),
        ("az://container/a.jpg?sv=2024&sig=S", "az://container/a.jpg"),
        ("photos/what?token=1.jpg", None),
    ],
)
def test_what_an_id_keeps_of_an_address(url, expected):
    assert without_login(url) == (expected or url)


@given(
    st.sampled_from(["token=", "key=", "k=", "hdnts=exp=1~hmac=", "url=https://h/a.jpg?sig=", "oh=", ""]),
    st.lists(st.text("abcdef0123456789", min_size=16, max_size=40), min_size=2, max_size=2, unique=True),
)
def test_what_may_be_a_secret_is_hidden_and_still_tells_images_apart(parameter, values):
    first, second = (without_login(f"https://host/get?{parameter}{value}") for value in values)
    assert (first != second, values[0] in first, without_login(first)) == (True, False, first)


@given(st.lists(st.sampled_from([*":/?#@&=[]{}.,%\\a1", "::", "http://", "s3://", ".zip", ".jpg", "sig", "\udce9"])))
def test_any_text_is_an_id_that_fails_or_loads(parts):
    with pytest.raises(howhard.HowhardError):
        ref_from_id("".join(["absent/" * (len(parts) % 2), *parts])).load()


def test_a_tables_text_contacts_no_host_that_was_not_named(site, tmp_path):
    url = f"{site.address}/rocket.jpg"
    howhard.score(f"file://{tmp_path}/named.jpg")
    chained = [f"simplecache::{url}", f"zip://rocket.jpg::{site.address}/a.zip", f"file:///x::{url}"]
    table = howhard.read_scores(dict.fromkeys([url, f"{site.address}/a.zip::rocket.jpg", *chained], 1.0))
    howhard.write_report(table, "report.html")
    assert site.requests == []
    howhard.score(url)
    site.requests.clear()
    howhard.write_report(table, "report.html")
    assert {path for _, path in site.requests} == {"/rocket.jpg", "/a.zip"}
