"""Find one member of a container again, by its id."""

import atexit
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from howhard.data.images.decoder import Pixels
from howhard.data.sources.containers.kinds import VIDEO, ZIP, Container
from howhard.data.sources.names import MEMBER_MARK
from howhard.data.sources.refs import FailedRef, ImageRef, StreamedRef
from howhard.data.sources.search import Search

_CONTAINERS_KEPT_OPEN = 16
# A table does not say which of these its zip file's names were read in.
_ZIP_CODE_PAGES = ("cp437", "cp850", "cp852", "cp866", "gbk", "big5", "cp932", "cp949", "cp1252", "cp1250", "cp1251")


def member_ref(container: Container, image: str) -> ImageRef:
    if container.kind is not VIDEO:
        return NamedMemberRef(image, container)
    from howhard.data.sources.containers.videos import member

    return member(container.file, image) or FailedRef(image, "missing", "A frame is named like 00012480ms.png.")


@dataclass(frozen=True, slots=True)
class NamedMemberRef(ImageRef):
    container: Container

    def load(self) -> Pixels:
        index = _index(self.container, self.fingerprint(), os.getpid())
        found = next(filter(None, map(index.find, self._spellings())), None)
        return (found or index.failure or FailedRef(self.id, "missing", "The file holds no such image.")).load()

    def fingerprint(self) -> str | None:
        return self.container.file.fingerprint()

    def _spellings(self) -> Iterator[str]:
        yield self.id
        prefix = self.container.file.id + MEMBER_MARK
        if self.container.kind is ZIP and not self.id.isascii():
            for page in _ZIP_CODE_PAGES:
                stored = self.id.removeprefix(prefix).encode(page, "replace")
                yield prefix + stored.replace(b"\\", b"/").decode(errors="backslashreplace")


class _Index:
    """Walks only as far as it must, and remembers where members lie.

    A member of a stream has no place to remember, so one that has already gone by costs another walk.
    """

    def __init__(self, container: Container) -> None:
        self._container = container
        self._lock = threading.Lock()
        self._seen: dict[str, ImageRef | None] = {}
        self._ahead: Iterator[ImageRef] = iter(())
        self._is_complete = False

    @property
    def failure(self) -> ImageRef | None:
        return self._seen.get(self._container.file.id)

    def find(self, image: str) -> ImageRef | None:
        with self._lock:
            if found := self._seen.get(image):
                return found
            if image in self._seen or not self._is_complete:
                return self._advance_to(image) or self._start_again(image)
            return None

    def _start_again(self, image: str) -> ImageRef | None:
        self._ahead = self._container.images(Search())
        found = self._advance_to(image)
        self._is_complete |= found is None
        return found

    def _advance_to(self, image: str) -> ImageRef | None:
        for ref in self._ahead:
            self._seen[ref.id] = ref.place if isinstance(ref, StreamedRef) else ref
            if ref.id == image:
                return ref
        return None


@lru_cache(_CONTAINERS_KEPT_OPEN)
def _index(container: Container, fingerprint: str | None, process: int) -> _Index:
    """The last two are only part of the cache's key. A forked process shares its parent's place in an open file."""
    return _Index(container)


# Unfinished walks are closed while the modules that they use are still there.
atexit.register(_index.cache_clear)
