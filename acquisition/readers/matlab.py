"""MATLAB files: up to v7 through SciPy, and v7.3, which is HDF5, through h5py."""

import io
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...configs.errors import UserError
from .arrays import MAX_VARIABLES, Address, Variable, as_variable, check_extent, from_matrices
from .mat5 import checked_pieces
from .stored import MAX_LOADED_BYTES, Notes, Stored, check_loadable
from .vendors import recognise_variables

_Found = Iterator[tuple[Address, Variable | None]]
_MAX_HDF5_CHUNK_BYTES = 100_000_000
_MAX_HDF5_COMPRESSION = 100


def open_file(path: Path, resources: ExitStack, notes: Notes) -> Stored:
    with path.open("rb") as file:
        start = file.read(516)
    if b"\x89HDF" in (start[:4], start[512:]):
        from .hdf5 import open_hdf5

        kind, found = "MATLAB v7.3 or HDF5", _walk_hdf5((), open_hdf5(path, resources))
    else:
        kind, found = "MATLAB v5", _load(path, notes)
    listed = list(islice(found, MAX_VARIABLES + 1))
    check_extent(1, len(listed))
    maker, described = recognise_variables({address: value for address, value in listed if value is not None})
    return from_matrices(f"{kind}, from {maker}" if maker else kind, described)


def _load(path: Path, notes: Notes) -> _Found:
    for piece in checked_pieces(path, notes):
        for name, value in (piece if isinstance(piece, dict) else _through_scipy(piece)).items():
            if not name.startswith("__"):
                yield from _walk((name,), value)


def _through_scipy(piece: io.RawIOBase) -> dict[str, Any]:
    from scipy.io import loadmat

    with piece, warnings.catch_warnings(action="ignore"):
        return dict(loadmat(piece))


def _walk(address: Address, value: Any) -> _Found:
    if type(value) is not np.ndarray:  # A sparse matrix.
        yield address, None
    elif value.dtype.names:
        for index, record in enumerate(value.ravel()):
            for field in value.dtype.names:
                yield from _walk((*_element(address, index, value.size), field), record[field])
    elif value.dtype.hasobject:
        yield from _cells(
            address, [_walk(_element(address, n, value.size), v) for n, v in enumerate(value.flat)]
        )
    else:
        yield address, as_variable(value)


def _walk_hdf5(address: Address, node: Any) -> _Found:
    import h5py

    check_extent(len(address), 1)
    yield address, None  # Each visit counts against the limit, as links may run in circles.
    for name in node.attrs:
        if not name.startswith(("MATLAB_", "H5PATH")):
            yield (*address, name), as_variable(np.asarray(node.attrs[name]))
    if isinstance(node, h5py.Group):
        for name in node:
            if not name.startswith("#") and isinstance(node.get(name, getlink=True), h5py.HardLink):
                yield from _walk_hdf5((*address, name), node[name])
        return
    kind = np.asarray(node.attrs.get("MATLAB_class", "")).astype(str).item()
    if (
        not node.size
        or node.external
        or node.is_virtual
        or {"MATLAB_empty", "MATLAB_object_decode"} & {*node.attrs}
    ):
        return
    _check_dataset(node)
    if node.dtype.kind in "iuf" and node.size > 1 and kind not in ("char", "logical"):
        yield address, node
    elif node.size > MAX_VARIABLES:
        return
    elif kind == "char":
        yield address, as_variable(np.array(["".join(map(chr, line)) for line in np.atleast_2d(node[()].T)]))
    elif h5py.check_ref_dtype(node.dtype):
        targets = [node.file[reference] for reference in node[()].flat]
        if kind == "cell":
            places = [_element(address, n, len(targets)) for n in range(len(targets))]
        else:  # A field of a struct array.
            places = [(*_element(address[:-1], n, len(targets)), address[-1]) for n in range(len(targets))]
        walks = [_walk_hdf5(place, target) for place, target in zip(places, targets, strict=True)]
        yield from _cells(address, walks) if kind == "cell" else (found for walk in walks for found in walk)
    else:
        yield address, as_variable(np.asarray(node[()]))


def _check_dataset(node: Any) -> None:
    stored_bytes = node.id.get_storage_size()
    if node.chunks:
        check_loadable(int(np.prod(node.chunks)) * node.dtype.itemsize, "each chunk", _MAX_HDF5_CHUNK_BYTES)
    if node.nbytes > max(MAX_LOADED_BYTES, _MAX_HDF5_COMPRESSION * stored_bytes):
        raise UserError(
            f"{node.name} unpacks to {node.nbytes / 1e6:,.0f} MB, over the limit of 1,000 MB for data "
            f"compressed {_MAX_HDF5_COMPRESSION} times over: no measured signal is, so check the export"
        )
    # HDF5 fills what was never written with zeros.
    chunks = np.prod(np.ceil(np.divide(node.shape, node.chunks))) if node.chunks else 0
    if not stored_bytes or (node.chunks and node.id.get_num_chunks() < chunks):
        raise UserError(f"{node.name} is truncated, as part of it was never written: export it again")


def _element(address: Address, index: int, count: int) -> Address:
    return address if count == 1 or not address else (*address[:-1], f"{address[-1]}_{index}")


def _cells(address: Address, walks: list[_Found]) -> _Found:
    """The cells' contents, and then, if they are all text, their list."""
    texts = []
    for walk in walks:
        for place, value in walk:
            texts += [value] if isinstance(value, str) else []
            yield place, value
    if len(texts) == len(walks) > 1:
        yield address, texts
