"""Parse an XML file in the encoding that it declares."""

import re
from xml.etree import ElementTree

from howhard.core.errors import HowhardError
from howhard.core.file_names import file_path
from howhard.core.files import StrPath, read_bytes
from howhard.core.text import decode_text

_CODE_PAGE = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.:-]+)""", re.IGNORECASE)


def read_xml(file: StrPath) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(xml_text(file).strip())
    except ElementTree.ParseError as error:
        raise HowhardError(f"{file} is not well-formed XML ({error}). Repair or remove it.") from error


def xml_text(file: StrPath) -> str:
    """The parser is given text, because of bytes it refuses GBK and every other multi-byte code page."""
    data = read_bytes(file_path(str(file)))
    if not (declared := _CODE_PAGE.match(data.lstrip())):
        return decode_text(data, file)
    try:
        return data.decode(encoding := declared[1].decode())
    except (LookupError, UnicodeError) as error:
        raise HowhardError(f"{file} says that it is in {encoding}, but cannot be read so: {error}.") from error
