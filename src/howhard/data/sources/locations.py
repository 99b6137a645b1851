"""Where a name leads: to a file, a folder, a container or one of its members, here or at a URL."""

import os
import re
from collections.abc import Iterable, Iterator

from howhard.core.file_names import SCRATCH_SUFFIX, file_path, is_image_name, is_system_litter
from howhard.data.sources.annotated import is_annotation_file, walk_annotations
from howhard.data.sources.containers.kinds import VIDEO, Container, container_of, expand_shards, kind_of
from howhard.data.sources.containers.lookup import member_ref
from howhard.data.sources.names import as_id, is_web_address, origin_of, without_login
from howhard.data.sources.refs import FailedRef, FileRef, ImageRef, StoredFile
from howhard.data.sources.search import Search
from howhard.data.walking import UnreadableFolder, walk

Input = ImageRef | Container

_SCRATCH = re.compile(rf"(^|[/\\])\.[^/\\]*{re.escape(SCRATCH_SUFFIX)}([/\\]|$)")
_MAX_SIGNED_KEPT = 100_000
# What the user has named as a source, as ids spell it and as the user did, with any login or signature.
_named_hosts: dict[str, str] = {}
_signed: dict[str, str] = {}


def expand(pattern: str, search: Search) -> Iterator[Input]:
    for name in expand_shards(pattern):
        container = container_of(name)
        _remember(container[0] if container else name)
        if container:
            yield _reopened(name)
        elif origin_of(name):
            yield from _expand_url(name, search)
        else:
            yield from _expand_local(file_path(name), search)


def ref_from_id(image: str) -> ImageRef:
    """Reopen an image that a score table names, for a thumbnail or a copy.

    A table may be anyone's, so its text reaches a host only if this process was given that host as a source.
    """
    file = (container_of(image) or [image])[0]
    if not (host := _host_of(image)):
        path = file_path(file)
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 - A pipe would hang.
            return FailedRef(as_id(image), "unreadable", "It is a pipe, a device or a folder, not a file.")
        return _reopened(image)
    if (bare := without_login(host)) not in _named_hosts:
        return FailedRef(as_id(image), "unreadable", f"{bare} was not given as a source, so it is not contacted.")
    return _reopened((_signed.get(file) or file.replace(host, _named_hosts[bare], 1)) + image[len(file) :])


def is_candidate(name: str) -> bool:
    return is_image_name(name) or kind_of(name) is not None


def _remember(name: str) -> None:
    if host := _host_of(name):
        _named_hosts[without_login(host)] = host
        if "?" in name and (image := as_id(name)) != name:
            _signed[image] = name
            if len(_signed) > _MAX_SIGNED_KEPT:
                _signed.pop(next(iter(_signed)), None)


def _host_of(name: str) -> str | None:
    # On Windows, a path can name a host too.
    drive = os.path.splitdrive(name)[0]
    return origin_of(name) or (drive if len(drive) > len("C:") else None)


def _reopened(image: str) -> ImageRef:
    if not (container := container_of(image)):
        return _stored(image)
    name, kind = container
    file = _stored(name)
    return member_ref(Container(file, kind), file.id + image[len(name) :])


def _stored(name: str) -> StoredFile:
    """Each store's libraries load on first use."""
    if is_web_address(name):
        from howhard.data.sources.stores.web import WebRef

        return WebRef.at(name)
    if origin_of(name):
        from howhard.data.sources.stores.buckets import ObjectRef

        return ObjectRef.at(name)
    return FileRef.at(file_path(name))


def _expand_local(path: str, search: Search) -> Iterator[Input]:
    if SCRATCH_SUFFIX in path and _SCRATCH.search(path):  # As `find` or a shell's pattern may list it.
        search.skipped["unfinished output"] += 1
    elif os.path.isdir(path):  # noqa: PTH112 - False, not an error, for any name that cannot be a folder.
        yield from _of_folder(map(_walked, walk(path, is_candidate, search.skipped)), search)
    elif is_system_litter(os.path.basename(path)):  # noqa: PTH119
        search.skipped["hidden file"] += 1
    elif kind := kind_of(path):
        yield Container(FileRef.at(path), kind)
    elif not is_image_name(path) and is_annotation_file(path):
        yield from walk_annotations(path, search)
    else:
        yield FileRef.at(path)
        if "\\x" in as_id(path) and not os.path.lexists(path):
            search.notes["names"] = "Some missing names are not UTF-8. If their list has a code page, give `encoding=`."


def _walked(found: str | UnreadableFolder) -> ImageRef:
    if isinstance(found, str):
        return FileRef.at(found)
    return FailedRef(as_id(found.path), "unreadable", f"The folder cannot be read: {found.reason}.")


def _expand_url(url: str, search: Search) -> Iterator[Input]:
    if kind := kind_of(url):
        yield Container(_stored(url), kind)
    elif is_image_name(url) or is_web_address(url):
        yield _stored(url)
    else:
        from howhard.data.sources.stores.buckets import walk_url

        yield from _of_folder(walk_url(url, is_candidate, search.skipped), search)


def _of_folder(files: Iterable[ImageRef], search: Search) -> Iterator[Input]:
    """Beside loose images, a container is most likely their copy or origin. So it is opened only if there are none."""
    containers, has_images = [], False
    for file in files:
        if isinstance(file, StoredFile) and not is_image_name(file.id) and (kind := kind_of(file.id)):
            containers.append(Container(file, kind))
        else:
            has_images = has_images or isinstance(file, StoredFile)
            yield file
    for container in containers:
        if not has_images or (container.kind is VIDEO and search.fps):
            yield container
            continue
        search.skipped[f"{container.kind.noun} beside loose images"] += 1
        if container.kind is VIDEO:
            search.notes["videos"] = (
                "Videos beside loose images were skipped. Name them, or give `fps=`, to score them."
            )
