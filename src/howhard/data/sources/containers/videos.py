"""Frames of a video, through PyAV. A frame is named by its time: `clip.mp4::00012480ms.png`."""

import re
import struct
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from importlib.util import find_spec
from typing import Any

from PIL import Image

from howhard.core.errors import ImageError, install_hint
from howhard.data.sources.names import MEMBER_MARK
from howhard.data.sources.refs import ImageRef, StoredFile, StreamedRef
from howhard.data.sources.search import Search

DEFAULT_FPS = 1.0
DAMAGED_VIDEO = "damaged_video"

_FRAME_NAME = re.compile(r"(\d{1,12})ms\.png")
# The content picks the format, and a playlist named .mp4 would have FFmpeg open other files and hosts.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo", "protocol_whitelist": "none"}
_MAX_FRAME_PIXELS = 8192 * 8192
_MAX_STRETCH = 4
# Times are rounded, so a frame this early still counts as on time.
_EARLY_MS = 1
_LEAD_MS = 15_000
_MAX_SHORTFALL_MS = 1000
# By the signs of the display matrix's first two rows.
_TURNS = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}


@dataclass(frozen=True, slots=True)
class FrameRef(ImageRef):
    """One frame that a table names. It costs the frames since the last key frame."""

    video: StoredFile
    time: int

    def load(self) -> Image.Image:
        # Some formats can only be entered near a time, so each try starts earlier.
        for after in dict.fromkeys((self.time, max(self.time - _LEAD_MS, 0), 0)):
            with _opened(self.video) as stream, closing(_frames(stream, [], after)) as frames:
                time, frame = next(((time, frame) for time, frame in frames if time >= self.time), (None, None))
                if time == self.time:
                    return _picture(frame, stream)
        raise ImageError("missing", "The video has no frame at this time.")

    def fingerprint(self) -> str | None:
        return self.video.fingerprint()


def member(video: StoredFile, image: str) -> ImageRef | None:
    found = _FRAME_NAME.fullmatch(image.rpartition(MEMBER_MARK)[2])
    return FrameRef(image, video, int(found[1])) if found else None


def walk(video: StoredFile, search: Search) -> Iterator[ImageRef]:
    """The first frame at or after each tick of the rate."""
    version, period = video.fingerprint(), max(1000 / (search.fps or DEFAULT_FPS), 1)
    due, last = 0.0, None
    faults: list[int] = []
    try:
        with _opened(video) as stream:
            for time, frame in _frames(stream, faults):
                if last is not None and time <= last:
                    if last - time > _MAX_SHORTFALL_MS:
                        raise ImageError(DAMAGED_VIDEO, "The video's clock jumps back, as where files were joined.")
                    continue
                last, end = time, time + _milliseconds(frame.duration, stream)
                if time + _EARLY_MS >= due:
                    due = ((time + _EARLY_MS) // period + 1) * period
                    yield StreamedRef(f"{video.id}{MEMBER_MARK}{time:08}ms.png", _picture(frame, stream), version)
            if faults:
                problem = f"The video is damaged or cut short, first at {faults[0] / 1000:,.1f} s."
                raise ImageError(DAMAGED_VIDEO, f"{problem} Frames that depend on damaged ones were left out.")
            if last is None:
                raise ImageError(DAMAGED_VIDEO, "The video has no frame that can be decoded.")
            if (length := _stated_length(stream)) - end > _MAX_SHORTFALL_MS:
                raise ImageError(DAMAGED_VIDEO, f"The video is cut short: it should last {length / 1000:,.1f} s.")
    except ImageError as error:
        reached = "" if last is None else f" The last frame reached was at {last / 1000:,.1f} s."
        raise ImageError(error.status, f"{error}{reached}") from error


@contextmanager
def _opened(video: StoredFile) -> Iterator[Any]:
    if not find_spec("av"):
        raise ImageError("needs_extra", f"Video needs the 'video' extra: {install_hint('video')}.")
    import av

    try:
        with video.open() as file, av.open(file, "r", container_options=_OPTIONS) as opened:
            stream = opened.streams.best("video")
            if stream is None:
                raise ImageError("not_an_image", "The file holds no video.")
            if stream.cctx is None:
                raise ImageError("unreadable", "This video's codec cannot be decoded.")
            # By default a decoder paints over damage, and the frame would get a number.
            stream.cctx.options = {"err_detect": "crccheck+explode", "max_pixels": str(_MAX_FRAME_PIXELS)}
            stream.cctx.thread_type = "AUTO"
            yield stream
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ImageError(DAMAGED_VIDEO, f"The video is damaged or cut short ({cause}).") from error


def _frames(stream: Any, faults: list[int], after: int = 0) -> Generator[tuple[int, Any], None, None]:
    """Each frame and its time, from a key frame near `after`. Damage is noted, and costs the rest up to a key frame."""
    import av

    start, time, has_key_frame = stream.start_time or 0, 0, False
    if after:
        with suppress(av.FFmpegError):  # Without an index, it is read from its start.
            stream.container.seek(start + int(Fraction(after, 1000) / _tick(stream)), stream=stream)
    for packet in stream.container.demux(stream):
        if not (has_key_frame := has_key_frame or packet.is_keyframe):
            continue
        try:
            frames = [None] if packet.is_corrupt else packet.decode()
        except av.FFmpegError:
            frames = [None]
        for frame in frames:
            if frame is None or frame.is_corrupt:
                faults.append(time)
                stream.cctx.flush_buffers()
                has_key_frame = False
                break
            if (ticks := frame.best_effort_timestamp) is not None:
                yield (time := max(_milliseconds(ticks - start, stream), 0)), frame


def _tick(stream: Any) -> Fraction:
    return Fraction(stream.time_base.numerator, stream.time_base.denominator or 1)


def _milliseconds(ticks: int | None, stream: Any) -> int:
    return round((ticks or 0) * 1000 * _tick(stream))


def _stated_length(stream: Any) -> float:
    """In milliseconds. The file's own length will not do, since its sound may last longer."""
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
        seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
        return seconds * 1000 - _milliseconds(stream.start_time, stream)
    if stream.container.format.name == "avi":
        return _milliseconds(stream.frames, stream)
    return _milliseconds(stream.duration, stream)


def _picture(frame: Any, stream: Any) -> Image.Image:
    """As a player shows it: with square pixels, and upright."""
    picture = Image.fromarray(frame.to_ndarray(format="rgb24"))
    stretch = float(stream.sample_aspect_ratio or 1)
    if 1 / _MAX_STRETCH <= stretch <= _MAX_STRETCH and stretch != 1:
        picture = picture.resize((round(picture.width * stretch), picture.height))
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        corner = struct.unpack_from("2i4x2i", bytes(matrix))
        scale = max(map(abs, corner)) or 1
        turn = _TURNS.get(tuple(round(entry / scale) for entry in corner))
        picture = picture if turn is None else picture.transpose(turn)
    return picture
