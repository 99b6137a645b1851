"""Score only what the journal has no row for, of the same content and with the same settings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec

from howhard.core.errors import ImageError
from howhard.data.images.decoder import Pixels
from howhard.data.sources.containers.kinds import Container
from howhard.data.sources.containers.lookup import member_ref
from howhard.data.sources.names import MEMBER_MARK
from howhard.data.sources.refs import FileRef, ImageRef, StoredFile, StreamedRef
from howhard.data.sources.search import Search
from howhard.scoring.journal import Entry, Journal
from howhard.scoring.rows import Row
from howhard.scoring.scorer import Scorer

_UNCHANGED_PER_TASK = 256


class _Kept(msgspec.Struct, array_like=True):
    """What a row holds besides its name, its status and its model, which are known."""

    score: float | None
    percentile: float | None
    low: float | None
    high: float | None
    note: str | None
    heatmap: str | None
    fingerprint: str | None
    heatmap_version: str | None


class _Contents(msgspec.Struct, array_like=True):
    """Of a container that can only be read from front to back, so that an unchanged one need not be."""

    members: list[tuple[str, str]]
    skipped: dict[str, int]
    notes: dict[str, str]


class _Finished(NamedTuple):
    row: Row
    entry: Entry | None = None
    is_new: bool = False


_Task = list[_Finished] | tuple[ImageRef, _Finished | None]
_ENCODE, _DECODE = msgspec.msgpack.encode, msgspec.msgpack.Decoder(_Kept).decode


@dataclass(frozen=True, slots=True)
class _UnchangedMember(ImageRef):
    container: Container
    version: str

    def load(self) -> Pixels:
        return member_ref(self.container, self.id).load()

    def fingerprint(self) -> str:
        return self.version


@dataclass(frozen=True)
class Reuser:
    journal: Journal
    scorer: Scorer

    def rows(self, refs: Iterable[ImageRef], workers: int | None) -> Iterator[Row]:
        for finished in self.scorer.on_threads(self._finish, self._tasks(refs), workers, _weight):
            for row, entry, is_new in finished:
                if entry:
                    self.journal.store(row.image, entry, is_new=is_new)
                yield row
        self.journal.commit()

    def members(self, container: Container, search: Search) -> Iterator[ImageRef]:
        """As `container.images`."""
        name, version = container.file.id + MEMBER_MARK, container.file.fingerprint()
        stamp = f"{version} {search.fps} {search.encoding}"
        if version and (entry := self.journal.find(name)) and entry[0] == stamp:
            contents = msgspec.msgpack.decode(entry[1], type=_Contents)
            if all(_is_of(self._known(image), version) for image, version in contents.members):
                search.add(contents.skipped, contents.notes)
                yield from (_UnchangedMember(image, container, version) for image, version in contents.members)
                self.journal.store(name, entry, is_new=False)
                return
        own, members, is_streamed = search.afresh(), [], bool(version)
        for ref in container.images(own):
            if is_streamed and isinstance(ref, StreamedRef) and (fingerprint := ref.fingerprint()):
                members.append((ref.id, fingerprint))
                ref = replace(ref, version=fingerprint)
            else:
                is_streamed = False
            yield ref
        search.add(own.skipped, own.notes)
        if is_streamed and members:
            self.journal.store(name, (stamp, _ENCODE(_Contents(members, own.skipped, own.notes))), is_new=False)

    def _tasks(self, refs: Iterable[ImageRef]) -> Iterator[_Task]:
        """Handing an image to a worker costs more than seeing that it is unchanged, unless that takes a request."""
        unchanged: list[_Finished] = []
        for ref in refs:
            known = self._known(ref.id)
            is_near = isinstance(ref, FileRef) or not isinstance(ref, StoredFile)
            if is_unchanged := known and is_near and _is_of(known, ref.fingerprint()):
                unchanged.append(known)
            if unchanged and (not is_unchanged or len(unchanged) == _UNCHANGED_PER_TASK):
                yield unchanged
                unchanged = []
            if not is_unchanged:
                yield ref, None if is_near else known
        yield unchanged

    def _finish(self, task: _Task) -> list[_Finished]:
        if isinstance(task, list):
            return task
        ref, known = task
        try:
            pixels, version = ref.load_if_changed(known.entry[0] if known and known.entry else None)
            if pixels is None:
                assert known is not None
                return [known]
            row = self.scorer.row_of(ref, pixels)
        except ImageError as error:
            # A failure may have been the network's or the disk's, so it is not kept.
            return [_Finished(self.scorer.failed_row(ref, error))]
        numbers = (row.score, row.percentile, row.low, row.high)
        kept = _Kept(*numbers, row.note, row.heatmap, row.fingerprint, _version_of(row.heatmap))
        return [_Finished(row, (version, _ENCODE(kept)) if version else None, is_new=True)]

    def _known(self, image: str) -> _Finished | None:
        if not (entry := self.journal.find(image)):
            return None
        try:
            cells = msgspec.structs.asdict(_DECODE(entry[1]))
        except (msgspec.DecodeError, TypeError):
            return None
        # Another run may have deleted the heat map, or drawn another model's in its place.
        if cells.pop("heatmap_version") != _version_of(cells["heatmap"]):
            return None
        return _Finished(Row(image=image, model=self.scorer.model.id, **cells), entry)


def _is_of(known: _Finished | None, version: str | None) -> bool:
    return known is not None and known.entry is not None and known.entry[0] == version


def _version_of(heatmap: str | None) -> str | None:
    return heatmap and FileRef.at(heatmap).fingerprint()


def _weight(task: _Task) -> int:
    return 0 if isinstance(task, list) else task[0].weight()
