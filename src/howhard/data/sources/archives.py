"""Find the images in a zip or tar file. Nothing is unpacked to disk, so a member's name is only ever text."""

import re
import tarfile
from collections import Counter
from collections.abc import Iterator

from howhard.core.errors import ImageError
from howhard.core.files import is_image_name
from howhard.data.sources.members import MAX_MEMBER_BYTES, Member
from howhard.data.sources.names import MEMBER_MARK, is_archive_name, is_in_hiding, is_zip_name
from howhard.data.sources.refs import DAMAGED_ARCHIVE, FailedRef, FileRef, ImageRef, StoredFile
from howhard.data.sources.tars import tar_members
from howhard.data.sources.zips import DAMAGE, zip_members
from howhard.data.walking import kind_of_file

_TOO_DEEP = "Only a tar file directly inside another archive is opened. Unpack the outer archive first."
_TOO_LARGE = f"The file is over the limit of {MAX_MEMBER_BYTES >> 20} MiB in an archive. Unpack it first."


def walk_archive(archive: StoredFile, skipped: Counter[str]) -> Iterator[ImageRef]:
    """Images in the archive's order. Damage ends the walk with a failed row under the archive's own name."""
    return _walk(archive.id, _outer_members(archive), skipped, is_inner=False)


def _outer_members(archive: StoredFile) -> Iterator[Member]:
    with archive.open() as file:
        if is_zip_name(archive.id):
            yield from zip_members(file, archive)
        else:
            yield from tar_members(file, archive if isinstance(archive, FileRef) else None)


def _inner_members(member: Member) -> Iterator[Member]:
    with member.open() as file:
        yield from tar_members(file)


def _walk(archive: str, members: Iterator[Member], skipped: Counter[str], *, is_inner: bool) -> Iterator[ImageRef]:
    uses: Counter[str] = Counter()
    name = None
    try:
        for member in members:
            name = re.sub(r"^(\./)+", "", member.name)
            if kind := _reason_to_skip(name, member):
                skipped[kind] += 1
                continue
            uses[name] += 1
            image = f"{archive}{MEMBER_MARK}{name}" + (f"#{uses[name]}" if uses[name] > 1 else "")
            if not is_archive_name(name):
                is_too_large = member.size > MAX_MEMBER_BYTES
                yield FailedRef(image, "too_large", _TOO_LARGE) if is_too_large else member.refer(image)
            elif is_inner or is_zip_name(name):
                yield FailedRef(image, "unreadable", _TOO_DEEP)
            else:
                yield from _walk(image, _inner_members(member), skipped, is_inner=True)
    except ImageError as error:
        yield FailedRef(archive, error.status, str(error))
    except (tarfile.TarError, RecursionError, *DAMAGE) as error:
        place = f"The last file reached was {name}" if name else "No file in it was read"
        reason = f"The archive is damaged ({str(error) or 'it is cut short'}). {place}. Fetch or make it again."
        yield FailedRef(archive, DAMAGED_ARCHIVE, reason)


def _reason_to_skip(name: str, member: Member) -> str | None:
    if is_in_hiding(name):
        return "hidden file"
    if not member.is_file:
        return "link in an archive"
    return None if is_image_name(name) or is_archive_name(name) else kind_of_file(name)
