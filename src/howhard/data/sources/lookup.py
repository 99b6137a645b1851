"""Find one member of an archive again, by its id."""

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from howhard.data.images.decoder import Pixels
from howhard.data.sources.archives import walk_archive
from howhard.data.sources.refs import FailedRef, ImageRef, StoredFile
from howhard.data.sources.tars import StreamedRef

_ARCHIVES_KEPT_OPEN = 16


@dataclass(frozen=True, slots=True)
class NamedMemberRef(ImageRef):
    archive: StoredFile

    def load(self) -> Pixels:
        return _index(self.archive, self.archive.fingerprint()).find(self.id).load()

    def fingerprint(self) -> str | None:
        return self.archive.fingerprint()


class _Index:
    """Walks only as far as it must, and remembers where members lie.

    A member of a stream has no place to remember, so one that has already gone by costs another walk.
    """

    def __init__(self, archive: StoredFile) -> None:
        self._archive = archive
        self._lock = threading.Lock()
        self._seen: dict[str, ImageRef | None] = {}
        self._ahead: Iterator[ImageRef] = iter(())
        self._is_complete = False

    def find(self, image: str) -> ImageRef:
        with self._lock:
            if found := self._seen.get(image):
                return found
            if image in self._seen or not self._is_complete:
                found = self._advance_to(image) or self._start_again(image)
            if found:
                return found
            failure = self._seen.get(self._archive.id)
            return failure or FailedRef(image, "missing", "The archive holds no such image.")

    def _start_again(self, image: str) -> ImageRef | None:
        self._ahead = walk_archive(self._archive, Counter())
        found = self._advance_to(image)
        self._is_complete |= found is None
        return found

    def _advance_to(self, image: str) -> ImageRef | None:
        for ref in self._ahead:
            self._seen[ref.id] = None if isinstance(ref, StreamedRef) else ref
            if ref.id == image:
                return ref
        return None


@lru_cache(_ARCHIVES_KEPT_OPEN)
def _index(archive: StoredFile, fingerprint: str | None) -> _Index:
    """The fingerprint is only part of the cache's key."""
    return _Index(archive)
