import gzip
import io
import os
import pickle
import struct
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howhard
from howhard.core.errors import HowhardError, ImageError, UsageError
from howhard.data.sources.containers import members, tars
from howhard.data.sources.finder import count_images, find_images, ref_from_id

KINDS = ["a.zip", "a.tar", "a.tar.gz", "a.tgz", "a.tar.bz2", "a.tar.xz"]
MAIN_KINDS = KINDS[:3]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outcome(ref):
    try:
        return ref.load()
    except ImageError as error:
        return error.status


def read(sources, skipped=None):
    return {ref.id: outcome(ref) for ref in find_images(sources, skipped)}


@pytest.mark.parametrize("name", KINDS)
def test_members_score_as_loose_files_do(name, pack, pictures):
    pack(Path(name), pictures)
    loose, packed = howhard.score(pack(Path("loose"), pictures)), howhard.score(name)
    assert packed.images == [f"{name}::{member}" for member in pictures]
    assert packed.frame.drop("image").equals(loose.frame.drop("image"))
    assert packed.join(list(pictures)).rows.tolist() == list(range(len(pictures)))


@pytest.mark.parametrize("name", MAIN_KINDS)
def test_every_other_member_is_counted(name, pack):
    names = ["./0.JPG", "0.cls", "0.json", "사진 [1].png", "__MACOSX/._0.JPG", "a/._1.jpg", "LICENSE"]
    pack(Path(name), dict.fromkeys(names, b"x"))
    assert list(read(name, skipped := Counter())) == [f"{name}::0.JPG", f"{name}::사진 [1].png"]
    assert skipped == {".cls": 1, ".json": 1, "hidden file": 2, "no ending": 1}


@pytest.mark.parametrize("name", MAIN_KINDS)
def test_references_outlive_the_walk_and_cross_processes(name, pack, pictures):
    refs = pickle.loads(pickle.dumps(list(find_images(pack(Path(name), pictures)))))
    assert [ref.load() for ref in reversed(refs)] == list(reversed(pictures.values()))


@pytest.mark.parametrize("name", MAIN_KINDS)
def test_fingerprint_follows_the_content(name, pack):
    def fingerprint():
        return next(find_images(name)).fingerprint()

    pack(Path(name), {"x.jpg": b"one"})
    before = fingerprint()
    assert before == fingerprint()
    pack(Path(name), {"x.jpg": b"two", "padding": bytes(20_000)})
    assert fingerprint() not in (None, before)


@pytest.mark.parametrize("name", MAIN_KINDS)
def test_an_id_reopens_its_member_in_any_order(name, pack, pictures):
    pack(Path(name), pictures)
    for member in [*reversed(pictures), *pictures]:
        assert ref_from_id(f"{name}::{member}").load() == pictures[member]
    assert outcome(ref_from_id(f"{name}::absent.jpg")) == outcome(ref_from_id("absent.tar::x.jpg")) == "missing"
    assert read(f"{name}::rocket.jpg") == {f"{name}::rocket.jpg": pictures["rocket.jpg"]}
    pack(Path(name), {"rocket.jpg": b"changed"})
    assert ref_from_id(f"{name}::rocket.jpg").load() == b"changed"


def test_a_report_shows_members(run, pack, pictures):
    sources = [pack(Path(name), pictures) for name in MAIN_KINDS]
    assert run("score", *sources, "--report", "r.html").status == 0
    page = Path("r.html").read_text("utf-8")
    assert page.count("/9j/") + page.count("UklGR") >= len(sources) * len(pictures)  # JPEG and WebP, in base 64.


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("name", MAIN_KINDS)
def test_a_repeated_name_gets_a_row_of_its_own(name, pack):
    pack(Path(name), [("x.jpg", b"1"), ("x.jpg", b"2")])
    assert read(name) == {f"{name}::x.jpg": b"1", f"{name}::x.jpg#2": b"2"}
    assert ref_from_id(f"{name}::x.jpg#2").load() == b"2"


def test_shards_by_pattern_and_by_folder(pack):
    for number in range(8, 11):
        pack(Path(f"shards/s-{number:03}.tar"), {"x.jpg": b"%d" % number})
    pl.DataFrame({"caption": ["A cat"]}).write_parquet("shards/s-008.parquet")
    expected = {f"shards/s-{number:03}.tar::x.jpg": b"%d" % number for number in range(8, 11)}
    assert read("shards/s-{008..010}.tar") == read("shards/s-{008,009,010}.tar") == expected
    assert list(read("shards").values()) == list(expected.values())
    assert read("shards/s-{010..011}.tar")["shards/s-011.tar"] == "missing"
    with pytest.raises(UsageError, match="over 1,000,000 shards"):
        read("shards/s-{0..99999999999}.tar")


def test_a_real_name_is_never_a_pattern(pack):
    assert read(pack(Path("s{1..2}.tar"), {"x.jpg": b"1"})) == {"s{1..2}.tar::x.jpg": b"1"}


def test_an_archive_beside_loose_images_stays_shut(pack):
    pack(pack(Path("photos"), {"deep/x.jpg": b"1"}) / "backup.zip", {"x.jpg": b"1"})
    assert list(read("photos", skipped := Counter())) == [str(Path("photos/deep/x.jpg"))]
    assert skipped == {"archive beside loose images": 1}
    assert count_images("photos") == 1


def test_counting_opens_no_archive(pack, monkeypatch):
    pack(Path("shards/a.tar"), {"x.jpg": b"1"})
    monkeypatch.delattr(tars, "walk")
    assert count_images("shards") is count_images(["shards/a.tar"]) is count_images("s3://bucket/") is None


def test_an_archive_with_no_images_says_what_it_holds(pack):
    with pytest.raises(HowhardError, match=r"No images in a.zip. Found: .txt \(1\)"):
        read([pack(Path("a.zip"), {"x.txt": b""})])


@pytest.mark.parametrize("name", MAIN_KINDS)
def test_one_level_of_tar_is_opened_inside_an_archive(name, pack):
    deep = pack(Path("deep.tar"), {"y.jpg": b"2"}).read_bytes()
    inner = pack(Path("inner.tgz"), {"x.jpg": b"1", "deep.tar": deep}).read_bytes()
    pack(Path(name), {"inner.tgz": inner, "inner.zip": b"", "z.jpg": b"3"})
    assert read(name) == {
        f"{name}::inner.tgz::x.jpg": b"1",
        f"{name}::inner.tgz::deep.tar": "unreadable",
        f"{name}::inner.zip": "unreadable",
        f"{name}::z.jpg": b"3",
    }
    assert ref_from_id(f"{name}::inner.tgz::x.jpg").load() == b"1"


@pytest.mark.parametrize("name", MAIN_KINDS)
def test_a_member_over_the_limit_is_a_failed_row(name, pack, monkeypatch):
    monkeypatch.setattr(members, "MAX_MEMBER_BYTES", 1000)
    pack(Path(name), {"big.jpg": bytes(1001), "x.jpg": b"1"})
    assert list(read(name).values()) == ["too_large", b"1"]


def test_a_huge_extended_header_is_refused_unread():
    header = tarfile.TarInfo("pax")
    header.type, header.size = tarfile.XHDTYPE, 1 << 32
    Path("a.tgz").write_bytes(gzip.compress(header.tobuf(tarfile.USTAR_FORMAT)))
    assert "impossible size" in next(find_images("a.tgz")).reason


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes here")
def test_a_pipe_that_a_table_names_is_not_opened():
    os.mkfifo("a.tar")
    assert outcome(ref_from_id("a.tar")) == outcome(ref_from_id("a.tar::x.jpg")) == "unreadable"


def test_links_in_a_tar_are_not_followed(pack):
    Path("private.jpg").write_bytes(b"private")
    with tarfile.open(pack(Path("a.tar"), {"x.jpg": b"1"}), "a") as tar:
        link = tarfile.TarInfo("link.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, "private.jpg"
        tar.addfile(link)
    assert read("a.tar", skipped := Counter()) == {"a.tar::x.jpg": b"1"}
    assert skipped == {"link in an archive": 1}


def test_shards_joined_with_cat_are_read_to_the_end(pack):
    Path("both.tar").write_bytes(b"".join(pack(Path("a.tar"), {n: b"1"}).read_bytes() for n in ("x.jpg", "y.jpg")))
    assert list(read("both.tar")) == ["both.tar::x.jpg", "both.tar::y.jpg"]


def test_zip_names_from_macos_and_windows(pack):
    path = pack(Path("a.zip"), {"cafXX.jpg": b"1", "set\\nY.jpg": b"2"})
    path.write_bytes(path.read_bytes().replace(b"XX.jpg", "é.jpg".encode()).replace(b"Y.jpg", "ü.jpg".encode("cp437")))
    assert read("a.zip") == {"a.zip::café.jpg": b"1", "a.zip::set/n\\x81.jpg": b"2"}
    assert ref_from_id("a.zip::set/nü.jpg").load() == ref_from_id("a.zip::set/n\\x81.jpg").load() == b"2"


@pytest.mark.parametrize(("name", "page"), [("Größe", "cp850"), ("小狗", "gbk"), ("表示", "cp932"), ("кот", "cp866")])
def test_a_zips_code_page_is_never_guessed(name, page, run, pack, pictures):
    raw = name.encode(page)
    path = pack(Path("a.zip"), {"#" * len(raw) + ".jpg": pictures["rocket.jpg"]})
    path.write_bytes(path.read_bytes().replace(b"#" * len(raw) + b".jpg", raw + b".jpg"))
    unnamed = run("score", "a.zip", "--json")
    assert (unnamed.status, "\\x" in unnamed.json["image"][0], "--encoding" in unnamed.err) == (0, True, True)
    assert howhard.score("a.zip", encoding=page).images == [f"a.zip::{name}.jpg"]
    assert ref_from_id(f"a.zip::{name}.jpg").load() == pictures["rocket.jpg"]


def test_a_zips_own_utf8_spelling_is_taken():
    entry, name = zipfile.ZipInfo("_.jpg"), "猫.jpg".encode()
    entry.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(b"_.jpg")) + name
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(entry, b"1")
    assert read("a.zip") == {"a.zip::猫.jpg": b"1"}


METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


@pytest.mark.parametrize("method", METHODS)
def test_each_way_of_packing_a_zip(method, pack, pictures):
    with zipfile.ZipFile("a.zip", "w", method) as archive:
        archive.writestr("x.jpg", pictures["rocket.jpg"])
        archive.writestr("empty.jpg", b"")
        archive.write(pack(Path("in.tar"), {"y.jpg": b"1"}))
    assert read("a.zip") == {
        "a.zip::x.jpg": pictures["rocket.jpg"],
        "a.zip::empty.jpg": b"",
        "a.zip::in.tar::y.jpg": b"1",
    }


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["x.jpg", "x.tar"])
@pytest.mark.parametrize("method", METHODS[1:])
def test_a_zip_member_that_understates_its_size_is_not_unpacked(method, name):
    with zipfile.ZipFile("a.zip", "w", method) as archive:
        archive.writestr(name, bytes(16 << 20))
        archive.getinfo(name).file_size = 1000
    found, peak = peak_of(lambda: read("a.zip"))
    assert list(found.values()) == ["damaged_archive"]
    assert peak < 10 << 20  # LZMA's dictionary takes 8 MiB.


@pytest.mark.parametrize("files", [{"x.jpg": 6 << 20}, {"x.txt": 6 << 20}, {f"{n}.jpg": 1 << 19 for n in range(12)}])
@pytest.mark.parametrize("name", ["a.tgz", "a.tar.bz2", "a.tar.xz"])
def test_a_tar_unpacks_only_in_proportion_to_its_size(name, files, pack, monkeypatch):
    monkeypatch.setattr(members, "_FREE_BYTES", 1 << 20)
    pack(Path(name), {member: bytes(size) for member, size in files.items()})
    assert read(name)[name] == "too_large"


def test_so_do_a_zip_a_nest_of_archives_and_the_holes_of_a_sparse_file(pack, monkeypatch):
    monkeypatch.setattr(members, "_FREE_BYTES", 1 << 20)
    pack(Path("a.zip"), {"x.jpg": bytes(6 << 20)})
    inner = gzip.compress(pack(Path("in.tar"), {"x.jpg": bytes(6 << 20)}).read_bytes(), 1)
    pack(Path("nest.tgz"), {"in.tgz": inner})
    sparse = tarfile.TarInfo("x.jpg")
    sparse.size, sparse.pax_headers = 1, {"GNU.sparse.map": "0,1", "GNU.sparse.size": str(200 << 20)}
    with tarfile.open("sparse.tar", "w") as tar:
        tar.addfile(sparse, io.BytesIO(b"1"))
    for name in ("a.zip", "nest.tgz", "sparse.tar"):
        assert set(read(name).values()) == {"too_large"}


def test_a_zip_with_a_password_says_so():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("x.jpg", b"1")
        archive.getinfo("x.jpg").flag_bits |= 1
    assert "password" in howhard.score("a.zip")[0]["note"]


def test_a_damaged_zip_member_fails_alone(pack, pictures):
    content = bytearray(pack(Path("a.zip"), pictures).read_bytes())
    content[500] ^= 0xFF
    Path("a.zip").write_bytes(content)
    assert list(read("a.zip").values()) == ["damaged_archive", *list(pictures.values())[1:]]


def test_a_damaged_shard_keeps_its_rows_and_the_run_goes_on(run, pack, pictures):
    for name in ("s0.tar", "s1.tar"):
        pack(Path(name), pictures)
    with tarfile.open("s0.tar") as tar:
        third = tar.getmembers()[2].offset
    with Path("s0.tar").open("r+b") as file:
        file.seek(third)
        file.write(b"garbage")
    result = run("score", "s{0..1}.tar", "-o", "out.csv")
    assert result.status == 3
    assert "s0.tar: The archive is damaged (a tar header is not valid). The last file reached was camera" in result.err
    assert howhard.read_scores("out.csv").frame["status"].to_list() == ["ok"] * 2 + ["damaged_archive"] + ["ok"] * 5


def test_a_tar_that_stops_between_members_is_damaged(pack):
    path = pack(Path("a.tar"), {"x.jpg": b"1", "y.jpg": b"2"})
    path.write_bytes(path.read_bytes()[:1024])
    assert read("a.tar") == {"a.tar::x.jpg": b"1", "a.tar": "damaged_archive"}


def test_a_wrong_gzip_checksum_is_reported(pack):
    path = pack(Path("a.tgz"), {"x.jpg": b"1"})
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    assert read("a.tgz")["a.tgz"] == "damaged_archive"


@pytest.mark.parametrize("name", KINDS[:2])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>" * 50])
def test_a_failed_download_is_a_failed_row(name, content):
    Path(name).write_bytes(content)
    assert read(name) == {name: "damaged_archive"}


@pytest.mark.parametrize("name", KINDS)
def test_no_cut_loses_an_image_silently_and_no_flip_crashes(name, pack, pictures):
    whole = pack(Path(name), pictures).read_bytes()
    intact = read(name)

    @given(st.integers(0, len(whole) - 1), st.integers(1, 255))
    def check(position, bits):
        Path(name).write_bytes(whole[:position])
        found = read(name)
        assert found == intact or found[name] == "damaged_archive"
        assert all(content in (intact.get(image), "damaged_archive") for image, content in found.items())
        Path(name).write_bytes(whole[:position] + bytes([whole[position] ^ bits]) + whole[position + 1 :])
        assert read(name)

    check()


@pytest.mark.parametrize("name", MAIN_KINDS)
def test_no_member_name_writes_outside_the_output(name, run, pack, pictures, tmp_path, monkeypatch):
    names = ["../../up.jpg", f"{tmp_path.as_posix()}/root.jpg", "..\\..\\back.jpg", "C:/drive.jpg", "a/../../../b.jpg"]
    pack(tmp_path / "a/b" / name, dict(zip(names, pictures.values(), strict=True)))
    monkeypatch.chdir(tmp_path / "a/b")
    assert run("score", name, "-o", "out/scores.csv", "--heatmaps", "out/heat").status == 0
    assert run("select", "out/scores.csv", "--hardest", "100%", "-o", "out/chosen").status == 0
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != name]
    folders = Counter(path.relative_to(tmp_path / "a/b/out").parts[0] for path in written)
    assert folders == {"scores.csv": 1, ".scores.csv.rows": 1, "heat": len(names), "chosen": len(names)}


def test_a_long_shard_is_never_held_whole(pack):
    """This is why the reader empties `TarFile.members`, which is not documented: the headers alone would fail it."""
    pack(Path("a.tgz"), {f"{n}.{ending}": bytes(10_000) for n in range(500) for ending in ("jpg", "cls", "txt")})
    list(find_images(pack(Path("warm.tgz"), {"x.jpg": b""})))
    tracemalloc.start()
    try:
        assert sum(1 for _ in find_images("a.tgz")) == 500
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_a_plain_run_loads_nothing_for_other_sources(photos):
    unwanted = {"fsspec", "s3fs", "braceexpand", "ray", "requests", "av", "tarfile"}
    unwanted |= {"howhard.data.sources.containers.zips", "howhard.data.datasets.reader"}
    code = f"""
import sys
from howhard.cli.app import main
try:
    main(["score", sys.argv[1]])
finally:
    print(set(sys.modules) & {unwanted}, file=sys.stderr)"""
    result = subprocess.run([sys.executable, "-c", code, photos], capture_output=True, text=True, check=True)
    assert result.stderr.splitlines() == ["5 scored.", "set()"]
