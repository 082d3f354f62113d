"""Unpacking and checking a MATLAB v5 file's variables before SciPy sees them.

SciPy's compiled reader trusts the types and sizes in the file: a damaged one can crash the process, and a
small one can unpack to any size. The layout is that of MathWorks' "MAT-File Format", chapter 1.
"""

import bisect
import io
import itertools
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import check_extent
from .stored import Notes, check_loadable

_HEADER_BYTES, _TAG_BYTES = 128, 8
_MATRIX, _COMPRESSED = 14, 15
_NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_PLAIN_TYPES = {*_NUMBER_TYPES, 16, 17, 18}
_CELL, _STRUCT, _CHAR = 1, 2, 4
_NUMERIC = range(6, 16)
_COMPLEX_FLAG = 0x800
_WHAT = "a MATLAB file before v7.3"
_Pieces = list[bytes | memoryview]


class _Joined(io.RawIOBase):
    """Pieces of memory read as one file, without copying them together."""

    def __init__(self, pieces: _Pieces) -> None:
        self._pieces, self._position = pieces, 0
        self._starts = [0, *itertools.accumulate(map(len, pieces))]

    def read(self, size: int = -1) -> bytes:
        end = self._starts[-1] if size < 0 else min(self._position + size, self._starts[-1])
        parts = []
        while self._position < end:
            n = bisect.bisect_right(self._starts, self._position) - 1
            parts.append(self._pieces[n][self._position - self._starts[n] : end - self._starts[n]])
            self._position += len(parts[-1])
        return b"".join(parts)

    def close(self) -> None:
        """SciPy holds on to a file until garbage is collected."""
        self._pieces = []
        super().close()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position


def checked_pieces(path: Path, notes: Notes) -> Iterator[io.RawIOBase | dict[str, NDArray[Any]]]:
    """Each variable as an uncompressed file of its own or, if it is a real matrix, by name and uncopied."""
    check_loadable(path.stat().st_size, _WHAT)
    # Not mapped: an error's traceback would keep the mapping, and with it Windows' lock on the file.
    contents = np.fromfile(path, np.uint8).data
    header = bytes(contents[:_HEADER_BYTES])
    if 0 in header[:4]:  # Version 4, which SciPy reads in Python.
        yield _Joined([contents])
        return
    if header[124:] not in (b"\x00\x01IM", b"\x01\x00MI"):
        raise ValueError("it has no whole MATLAB header")
    order, visits = "<" if header.endswith(b"IM") else ">", itertools.count()
    at, unpacked = _HEADER_BYTES, 0
    while tag := bytes(contents[at : at + _TAG_BYTES]):
        kind, size = struct.unpack(order + "II", tag.ljust(_TAG_BYTES, b"\xff"))
        at += _TAG_BYTES + size
        if at > len(contents):
            notes.add("the file is truncated: its last variable, and any after it, are lost")
            return
        data = contents[at - size : at]
        if kind == _COMPRESSED:
            kind, size = struct.unpack(order + "II", zlib.decompressobj().decompress(data[:4096], _TAG_BYTES))
            check_loadable(unpacked + size, _WHAT)
            inflater = zlib.decompressobj()
            data = memoryview(inflater.decompress(data, size + 2 * _TAG_BYTES))[_TAG_BYTES:]
            if not inflater.eof:
                raise ValueError("a compressed variable is not of its stated size")
        if kind != _MATRIX:
            raise ValueError(f"an element has the unknown type {kind}")
        unpacked += size
        if body := _checked(data, order, 1, visits, notes):
            yield _real_matrix(data, order) or _Joined([header, *_tagged(body, order)])


def _real_matrix(data: memoryview, order: str) -> dict[str, NDArray[Any]]:
    """A view of a checked variable's numbers. Empty for any other kind, and for MATLAB's nameless own."""
    (flags,) = struct.unpack_from(order + "I", data, _TAG_BYTES)
    if flags & 0xFF not in _NUMERIC or flags & _COMPLEX_FLAG:
        return {}
    _, (_, shape), (_, name), (kind, values) = _elements(data, order)
    array = np.frombuffer(values, order + _NUMBER_TYPES[kind])
    array = array.reshape(np.frombuffer(shape, order + "i4"), order="F")
    return {bytes(name).decode("latin-1"): array} if name else {}


def _checked(data: memoryview, order: str, depth: int, visits: Iterator[int], notes: Notes) -> _Pieces:
    """A matrix element's contents, once its parts fit its class and size. Empty for what holds no signal."""
    check_extent(depth, next(visits))
    if not data:
        return []
    parts = list(_elements(data, order))
    (flags,) = struct.unpack_from(order + "I", data, _TAG_BYTES)
    kind, inner = flags & 0xFF, [body for part, body in parts if part == _MATRIX]
    if kind not in (_CELL, _STRUCT, _CHAR, *_NUMERIC):
        notes.add("MATLAB objects such as tables, strings and timeseries are skipped: only MATLAB reads them")
        return []
    plain = len(parts) - len(inner)
    shape = struct.unpack(f"{order}{len(parts[1][1]) // 4}i", parts[1][1])
    count = math.prod(shape)
    if kind == _CELL:
        whole = (plain, len(inner)) == (3, count)
    elif kind == _STRUCT:
        fields = len(parts[4][1]) // max(1, *struct.unpack(order + "i", parts[3][1]))
        whole = (plain, len(inner)) == (5, count * fields)
    else:
        whole = (plain, len(inner)) == (4 + bool(flags & _COMPLEX_FLAG), 0)
    in_order = len(parts[0][1]) == _TAG_BYTES and all(part != _MATRIX for part, _ in parts[:plain])
    if not whole or not in_order or len(shape) < 2 or min(shape) < 0 or count > len(data):
        raise ValueError("a variable is not of its stated size")
    pieces: _Pieces = [data[: len(data) - sum(_TAG_BYTES + len(body) + -len(body) % 8 for body in inner)]]
    for body in inner:
        pieces += _tagged(_checked(body, order, depth + 1, visits, notes), order)
    return pieces


def _tagged(body: _Pieces, order: str) -> _Pieces:
    size = sum(map(len, body))
    return [struct.pack(order + "II", _MATRIX, size), *body, bytes(-size % 8)]


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = count = 0
    while at + _TAG_BYTES <= len(data):
        kind, size = struct.unpack_from(order + "II", data, at)
        start, end = at + _TAG_BYTES, at + _TAG_BYTES + size + -size % 8
        if kind >> 16:  # Up to four bytes share the tag's space.
            kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + _TAG_BYTES
        if (kind not in _PLAIN_TYPES and kind != _MATRIX) or start + size > min(end, len(data)):
            raise ValueError("an element has an unknown type or an impossible size")
        yield kind, data[start : start + size]
        at, count = end, count + 1
        check_extent(1, count)
