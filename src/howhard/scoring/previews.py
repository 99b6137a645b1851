"""Small copies of images that cannot be opened again, such as those passed from memory, for the report."""

import heapq
import io
import threading
import zlib

from PIL import Image

_SIDE = 320
_AT_EACH_END, _BETWEEN = 120, 800


class Previews:
    """Keeps the hardest, the easiest and an even sample of all, so that memory does not grow. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._heaps: list[list[tuple[float, str, bytes]]] = [[], [], []]

    def offer(self, image: str, score: float, picture: Image.Image) -> None:
        claims = (score, _AT_EACH_END), (-score, _AT_EACH_END), (zlib.crc32(image.encode(errors="replace")), _BETWEEN)
        places = [
            (heap, claim, most)
            for heap, (claim, most) in zip(self._heaps, claims, strict=True)
            if len(heap) < most or (claim, image) > heap[0][:2]
        ]
        if not places:
            return
        small = picture.reduce(max(1, round(max(picture.size) / _SIDE)))
        small.save(buffer := io.BytesIO(), "JPEG", quality=80)
        content = buffer.getvalue()
        with self._lock:
            for heap, claim, most in places:
                (heapq.heappush if len(heap) < most else heapq.heappushpop)(heap, (claim, image, content))

    def kept(self) -> dict[str, bytes]:
        return {image: content for heap in self._heaps for _, image, content in heap}
