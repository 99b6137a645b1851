"""Turn one path or URL into images and archives. Modules that only some kinds need load on first use."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from howhard.core.files import is_image_name, is_system_litter
from howhard.data.sources import names
from howhard.data.sources.annotated import is_annotation_file, walk_annotations
from howhard.data.sources.refs import FailedRef, FileRef, ImageRef, StoredFile, as_id
from howhard.data.walking import UnreadableFolder, walk

# Hosts that the user has named as a source, as ids spell them and as the user did, with any login.
_named_hosts: dict[str, str] = {}


@dataclass(frozen=True, slots=True)
class Archive:
    """A zip or tar file that has not been opened yet, so that a worker elsewhere can be the one to."""

    file: StoredFile

    def images(self, skipped: Counter[str]) -> Iterator[ImageRef]:
        from howhard.data.sources.archives import walk_archive

        return walk_archive(self.file, skipped)


Input = ImageRef | Archive


def expand_path(pattern: str, skipped: Counter[str]) -> Iterator[Input]:
    for path in names.expand_shards(pattern):
        if host := _host_of(path):
            _named_hosts[names.without_login(host)] = host
        if names.archive_of(path):
            yield _reopened(path)
        elif names.origin_of(path):
            yield from _expand_url(path, skipped)
        else:
            yield from _expand_local(path, skipped)


def ref_from_id(image: str) -> ImageRef:
    """Reopen an image that a score table names, for a thumbnail or a copy.

    A table may be anyone's, so its text reaches a host only if this process was given that host as a source.
    """
    if not (host := _host_of(image)):
        return _reopened(image)
    if host not in _named_hosts:
        return FailedRef(image, "unreadable", f"{host} was not given as a source, so it is not contacted.")
    return _reopened(image.replace(host, _named_hosts[host], 1))


def _host_of(name: str) -> str | None:
    # On Windows, a path can name a host too.
    drive = os.path.splitdrive(name)[0]
    return names.origin_of(name) or (drive if len(drive) > len("C:") else None)


def _reopened(image: str) -> ImageRef:
    if archive := names.archive_of(image):
        from howhard.data.sources.lookup import NamedMemberRef

        return NamedMemberRef(as_id(names.without_login(image)), _stored(archive))
    return _stored(image)


def _stored(name: str) -> StoredFile:
    if names.origin_of(name):
        from howhard.data.sources.urls import UrlRef

        return UrlRef.at(name)
    return FileRef.at(name)


def _expand_local(path: str, skipped: Counter[str]) -> Iterator[Input]:
    if os.path.isdir(path):  # noqa: PTH112 - False, not an error, for any name that cannot be a folder.
        yield from _images_or_shards(map(_walked, walk(path, names.is_image_or_archive_name, skipped)), skipped)
    elif is_system_litter(Path(path).name):
        skipped["hidden file"] += 1
    elif names.is_archive_name(path):
        yield Archive(FileRef.at(path))
    elif not is_image_name(path) and is_annotation_file(path):
        yield from walk_annotations(path)
    else:
        yield FileRef.at(path)


def _walked(found: str | UnreadableFolder) -> ImageRef:
    if isinstance(found, str):
        return FileRef.at(found)
    return FailedRef(as_id(found.path), "unreadable", f"The folder cannot be read: {found.reason}.")


def _expand_url(url: str, skipped: Counter[str]) -> Iterator[Input]:
    from howhard.data.sources.urls import UrlRef, is_remote_folder, walk_url

    if names.is_archive_name(url):
        yield Archive(UrlRef.at(url))
    elif is_image_name(url) or names.is_web_address(url) or not is_remote_folder(url):
        yield UrlRef.at(url)
    else:
        yield from _images_or_shards(walk_url(url, skipped), skipped)


def _images_or_shards(files: Iterable[ImageRef], skipped: Counter[str]) -> Iterator[Input]:
    """Beside loose images, an archive is most likely a copy of them. So it is opened only if there are none."""
    archives, has_images = [], False
    for file in files:
        if isinstance(file, StoredFile) and names.is_archive_name(file.id):
            archives.append(Archive(file))
        else:
            has_images |= isinstance(file, StoredFile)
            yield file
    if not has_images:
        yield from archives
    elif archives:
        skipped["archive beside loose images"] += len(archives)
