"""Bytes as text. Unicode is read as it is; a code page is named by the user, or detected and announced, or refused."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import StrPath, read_bytes

_Reading = tuple[str | None, tuple[dict[str, list[str]], ...]]
_READING: ContextVar[_Reading] = ContextVar("reading", default=(None, ()))

# The second byte of a Chinese, Japanese or Korean character may be any from @ on.
_WORD = re.compile(rb"[@-\xff]+")
_MAX_WORDS = 5000
# chardet scores an accented word or two at about 0.04, and nonsense under 0.01. So little is trusted only where it
# gives the Western reading: two Chinese words taken for Korean score 0.14.
_ENOUGH_FOR_WESTERN, _ENOUGH = 0.02, 0.25
_CLOSEST_RIVAL = 0.75


@contextmanager
def decoding(encoding: str | None = None) -> Iterator[list[str]]:
    """Within the block, and in this thread, any text that is not Unicode is in `encoding`.

    With None, an outer block's choice holds. When the block ends, the list has a note on each code page that was
    detected.
    """
    outer, listeners = _READING.get()
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise UsageError(f"Unknown encoding {encoding!r}. Give `encoding=` a name such as cp1252 or gbk.") from None
    detected: dict[str, list[str]] = {}
    notes: list[str] = []
    token = _READING.set((encoding or outer, (*listeners, detected)))
    try:
        yield notes
    finally:
        _READING.reset(token)
        for page, sources in detected.items():
            listed = some_of(dict.fromkeys(sources))
            notes.append(f"Not UTF-8, and read as {page}: {listed}. If letters look wrong, give `encoding=`.")


def chosen_encoding() -> str | None:
    """The one that the user named, within `decoding`."""
    return _READING.get()[0]


def decode_text(data: bytes, source: object) -> str:
    """The text, with `\\n` line ends. See `decoding`."""
    text = _decoded(data, str(source)).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: StrPath) -> str:
    return decode_text(read_bytes(path), path)


def _decoded(data: bytes, source: str) -> str:
    is_wide = b"\0" in data[:200] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_wide:
        with suppress(UnicodeDecodeError):
            return data.decode()
    encoding = (_wide_encoding(data) if is_wide else None) or _READING.get()[0]
    if encoding is None and is_wide:
        raise HowhardError(f"{source} is not a text file.")
    encoding = encoding or _code_page(data, source)
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise HowhardError(
            f"{source}, line {line}: this is not {encoding} text. Save the file as UTF-8, or give another `encoding=`."
        ) from error


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _wide_encoding(data: bytes) -> str | None:
    import chardet

    encoding = chardet.detect(data)["encoding"] or ""
    return encoding if encoding.lower().startswith(("utf-16", "utf-32")) else None


def _code_page(data: bytes, source: str) -> str:
    import chardet

    # A table is mostly ASCII, which says nothing of the code page and drowns what does.
    lines = [(number, line) for number, line in enumerate(data.splitlines(), 1) if not line.isascii()]
    words = list(dict.fromkeys(word for _, line in lines for word in _WORD.findall(line) if not word.isascii()))
    number, doubtful = next((number, line) for number, line in lines if not _is_utf8(line))
    where = f"{source}, line {number}: {_excerpt(doubtful)} is not UTF-8"
    if any(map(_is_utf8, words)):
        raise HowhardError(
            f"{where}, though other text in the file seems to be. Correct the line or, if the whole file is in one "
            "code page, name that with `encoding=`."
        )
    evidence = b" ".join([b"", *words[:_MAX_WORDS], b""])
    era = chardet.EncodingEra.MODERN_WEB
    readings: dict[str, tuple[float, str]] = {}
    for guess in chardet.detect_all(evidence, encoding_era=era, prefer_superset=True, ignore_threshold=True):
        if page := guess["encoding"]:
            readings.setdefault(evidence.decode(page, "replace"), (guess["confidence"], page))
    (best, (confidence, page)), (_, (rival, _)), *_ = (*readings.items(), *[("", (0.0, ""))] * 2)
    is_western = best == evidence.decode("cp1252", "replace")
    if confidence < (_ENOUGH_FOR_WESTERN if is_western else _ENOUGH) or rival > _CLOSEST_RIVAL * confidence:
        raise HowhardError(
            f"{where}, and its code page cannot be told for sure. Save the file as UTF-8, or name the code page with "
            "`encoding=`: cp1252 (Western), cp1250 (Central European), cp1251 (Cyrillic), gbk, big5, cp932, cp949…"
        )
    page = "Windows-1252" if is_western else page
    for detected in _READING.get()[1]:
        detected.setdefault(page, []).append(source)
    return page


def _excerpt(line: bytes) -> str:
    start = max(next(at for at, byte in enumerate(line) if byte > 127) - 30, 0)
    return "'" + line[start : start + 60].decode("ascii", "backslashreplace") + "'"
