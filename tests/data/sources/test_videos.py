"""FFmpeg writes every video here, through PyAV."""

import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import howhard
from howhard.data.sources.finder import find_images, ref_from_id, search_images
from howhard.data.sources.refs import FailedRef
from howhard.data.sources.search import Search

av = pytest.importorskip("av")

CODECS = {"mp4": "libx264", "mov": "mpeg4", "mkv": "libx264", "webm": "libvpx", "avi": "mjpeg", "ts": "libx264"}
CODECS |= {"mpg": "mpeg2video"}
QUICK = {"webm": {"deadline": "realtime"}}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def scene(photos):
    return Image.open(photos / "coffee.png").convert("RGB").resize((96, 64))


@pytest.fixture
def film(scene):
    def write(name, seconds=4, rate=25, prepare=lambda stream: None):
        ending = Path(name).suffix[1:].lower()
        with av.open(name, "w", options={"movflags": "faststart"} if ending in ("mp4", "mov") else {}) as video:
            stream = video.add_stream(CODECS[ending], rate, {"g": "30", "threads": "1"} | QUICK.get(ending, {}))
            stream.cctx.width, stream.cctx.height = scene.size
            stream.cctx.pix_fmt = "yuvj420p" if ending == "avi" else "yuv420p"
            prepare(stream)
            for number in range(round(seconds * rate)):
                video.mux(stream.encode(av.VideoFrame.from_image(scene.rotate(3 * number))))
            video.mux(stream.encode())
        return Path(name)

    return write


def times(source, fps=None):
    return [int(ref.id.partition("::")[2].removesuffix("ms.png")) for ref in search_images(source, Search(fps))]


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("ending", CODECS)
def test_a_frame_a_second_whose_ids_give_the_same_pixels(film, scene, ending):
    refs = list(find_images(film(f"a.{ending}")))
    assert [ref.id for ref in refs] == [f"a.{ending}::0000{second}000ms.png" for second in range(4)]
    for second, ref in reversed(list(enumerate(refs))):
        assert ref_from_id(ref.id).load().tobytes() == ref.load().tobytes()
        assert min(range(100), key=lambda number: difference(ref.load(), scene.rotate(3 * number))) == 25 * second


def test_the_rate_is_the_users(film, run):
    film("a.mp4", 2)
    assert times("a.mp4", 0.1) == [0]
    assert times("a.mp4", 2) == [0, 520, 1000, 1520]
    assert times("a.mp4", 25) == times("a.mp4", float("inf")) == list(range(0, 2000, 40))
    film("ntsc.mkv", 2, ntsc := Fraction(30_000, 1001))
    assert len(times("ntsc.mkv", 30)) == len(times("ntsc.mkv", float(ntsc))) == 60
    assert len(run("score", "a.mp4", "--fps", "2", "--json").json["image"]) == 4
    assert run("score", "a.mp4", "--fps", "0").status == 2


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_frame_is_upright(film, scene, degrees, is_mirrored):
    film("a.mp4", 0.1, prepare=lambda stream: stream.set_display_rotation(degrees, hflip=is_mirrored))
    shown = scene.rotate(degrees, expand=True)
    shown = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if is_mirrored else shown
    assert difference(next(find_images("a.mp4")).load(), shown) < 10


def test_pixels_that_are_not_square_are_stretched(film):
    film("a.mp4", 0.1, prepare=lambda stream: setattr(stream.cctx, "sample_aspect_ratio", Fraction(4, 3)))
    assert next(find_images("a.mp4")).load().size == (128, 64)


def test_frames_are_scored_again_by_id_and_exported(film, run):
    table = howhard.score(film("a.mp4"), output="scores.csv")
    assert howhard.score(table.images).frame.equals(table.frame)
    assert howhard.score(["a.mp4::00000001ms.png", "a.mp4::x.png"]).frame["status"].to_list() == ["missing"] * 2
    assert run("select", "scores.csv", "--hardest", "1", "-o", "chosen").status == 0
    assert howhard.score("chosen").scores.tolist() == [table.scores.max()]


def test_an_unchanged_video_is_not_decoded_again_unless_the_rate_is_new(film, scored, monkeypatch):
    first = howhard.score(film("a.mp4", 2), output="scores.csv")
    with monkeypatch.context() as patch:
        patch.delattr(av, "open")
        assert howhard.score("a.mp4", output="scores.csv").frame.equals(first.frame)
    assert len(howhard.score("a.mp4", output="scores.csv", fps=2)) == len(scored) == 4


def test_a_folders_videos_wait_behind_its_images_unless_a_rate_is_given(film, scene):
    Path("trip").mkdir()
    film("trip/a.MOV", 1)
    assert len(howhard.score("trip")) == 1
    scene.save("trip/a.jpg")
    table = howhard.score("trip")
    assert (len(table), table.skipped, "`fps=`" in table.notes[0]) == (1, {"video beside loose images": 1}, True)
    assert len(howhard.score("trip", fps=1)) == 2


@pytest.mark.parametrize("ending", ["mp4", "mov", "mkv", "webm", "avi"])
def test_a_video_that_is_cut_short_keeps_its_frames_and_is_a_row(film, ending):
    whole = (path := film(f"a.{ending}", 6)).read_bytes()
    intact = {ref.id: ref.load() for ref in find_images(path)}
    path.write_bytes(whole[: len(whole) // 2])
    *frames, failure = find_images(path)
    assert (failure.id, failure.status, "last frame reached" in failure.reason) == (str(path), "damaged_video", True)
    assert frames
    assert all(ref.load() == intact[ref.id] for ref in frames)


def test_frames_after_damage_are_scored_from_the_next_key_frame(film):
    whole = (path := film("a.mp4", 6)).read_bytes()
    intact = {ref.id: ref.load() for ref in find_images(path)}
    with av.open(path) as video:
        start = [packet.pos for packet in video.demux(video=0)][70]
    path.write_bytes(whole[:start] + b"\xff" * 8 + whole[start + 8 :])
    *frames, failure = find_images(path)
    assert (failure.status, frames[-1].id, len(frames)) == ("damaged_video", "a.mp4::00005000ms.png", 6)
    assert all(ref.load() == intact.get(ref.id, ref_from_id(ref.id).load()) for ref in frames)


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_no_damage_stops_a_run(film, ending):
    whole, generator = (path := film(f"a.{ending}", 1)).read_bytes(), random.Random(0)
    failures = 0
    for _ in range(30):
        start = generator.randrange(len(whole))
        path.write_bytes(whole[:start] + generator.randbytes(50) + whole[start + 50 :])
        failures += isinstance(list(find_images(path))[-1], FailedRef)
    assert failures


def test_a_playlist_named_as_a_video_opens_nothing(film, serve):
    server = serve(lambda request: request.answer(404))
    film("real.ts", 1)
    Path("hls.mp4").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{server.address}/a.ts\n#EXT-X-ENDLIST\n")
    Path("concat.mp4").write_text("ffconcat version 1.0\nfile real.ts\n")
    Path("empty.mp4").touch()
    table = howhard.score(["hls.mp4", "concat.mp4", "empty.mp4", "absent.mp4"])
    assert (table.frame["status"].to_list(), server.requests) == (["damaged_video"] * 3 + ["missing"], [])


def test_a_video_at_a_web_address(film, serve):
    content = film("a.mp4", 2).read_bytes()
    assert times(serve(lambda request: request.answer(200, content)).address + "/a.mp4?sig=1") == [0, 1000]


def test_without_the_extra_the_row_names_it(monkeypatch):
    monkeypatch.setattr("howhard.data.sources.containers.videos.find_spec", lambda _: None)
    assert "'.[video]'" in howhard.score("a.mp4")[0]["note"]
