"""How much a Parquet file says that it unpacks to. Polars does not tell, and would unpack a row group of any size."""

import io
from typing import IO, Any

# Types of Thrift's compact protocol, and fields of Parquet's FileMetaData and RowGroup.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_ROW_GROUPS, _TOTAL_BYTE_SIZE = 4, 2
_TAIL_BYTES = 8


def unpacked_size(file: IO[bytes]) -> int:
    """Raises `ValueError` if the footer is not as it should be."""
    try:
        end = file.seek(-_TAIL_BYTES, io.SEEK_END)
        file.seek(end - (length := int.from_bytes(file.read(4), "little")))
        footer = _value(io.BytesIO(file.read(length)), _STRUCT)
        return sum(abs(group[_TOTAL_BYTE_SIZE]) for group in footer[_ROW_GROUPS])
    except (LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError("its footer cannot be read") from error


def _value(stream: IO[bytes], kind: int) -> Any:
    if kind in (_I16, _I32, _I64):
        return ((number := _varint(stream)) >> 1) ^ -(number & 1)
    if kind == _STRUCT:
        fields, field = {}, 0
        while header := stream.read(1)[0]:
            field = field + (header >> 4) if header >> 4 else _value(stream, _I16)
            fields[field] = None if header & 15 in (_TRUE, _FALSE) else _value(stream, header & 15)
        return fields
    if kind in (_LIST, _SET):
        count, inner = divmod(stream.read(1)[0], 16)
        return [_value(stream, inner) for _ in range(_varint(stream) if count == 15 else count)]
    length = _varint(stream) if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
    return stream.read(length)[length - 1] if length else None


def _varint(stream: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        number |= ((byte := stream.read(1)[0]) & 127) << shift
        if byte < 128:
            return number
    raise OverflowError
