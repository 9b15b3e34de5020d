"""Arrays in .npy, .npz and .safetensors files. Nothing here unpickles."""

import io
import json
import math
import os
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ndbridge.memory.dtypes import BFLOAT16, STRING, Array, DType, canonical, name_of
from ndbridge.memory.layout import Shape, checked_shape
from ndbridge.system.saving import Replacement

SUFFIXES = (".npy", ".npz", ".safetensors")

_MAX_NPY_HEADER = 1 << 14
_MAX_RATIOS = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
"""The most by which a compression method can shrink data."""
_MAX_OTHER_RATIO = 1 << 21
_SAFETENSORS: dict[str, DType] = {
    "BOOL": np.dtype("?"),
    "BF16": BFLOAT16,
    "C64": np.dtype("<c8"),
    **{f"F{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
    **{
        f"{k.upper()}{bits}": np.dtype(f"<{k}{bits // 8}") for k in "iu" for bits in (8, 16, 32, 64)
    },
}


def is_numpy_file(path: Path) -> bool:
    """Tells whether `path` starts like a file that `read` takes, whatever its suffix."""
    return _reader_of(path) is not None


def read(path: Path) -> dict[str, Array]:
    """Returns the arrays of a file by name, in its order. That of a .npy file is named "".

    Each size that a header claims is checked against the file's before memory is taken for it.
    """
    reader = _reader_of(path)
    with path.open("rb") as file:
        try:
            if reader is None:
                raise ValueError(f"it is truncated, or not one of {', '.join(SUFFIXES)}")
            found = reader(file, os.fstat(file.fileno()).st_size)
            return {name: canonical(array) for name, array in found.items()}
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy's parser raise a dozen kinds on bad input.
            raise ValueError(f"cannot read {path}: {error}") from error


def write(path: Path, arrays: dict[str, Array]) -> None:
    """Saves arrays in the format of the suffix of `path`, which changes only if that succeeds."""
    with Replacement(path) as new:
        with new.draft.open("wb") as file:
            write_to(file, path.suffix.lower(), arrays)
        new.commit()


def write_to(file: IO[bytes], suffix: str, arrays: dict[str, Array]) -> None:
    """Writes arrays in the format that `suffix` stands for."""
    if suffix == ".safetensors":
        _write_safetensors(file, arrays)
    elif suffix == ".npy":
        if len(arrays) != 1:
            raise ValueError(f"a .npy file holds one array, not {len(arrays)}: use .npz")
        _write_npy(file, *arrays.values())
    else:
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    _write_npy(member, array)


def _reader_of(path: Path) -> Callable[[IO[bytes], int], dict[str, Array]] | None:
    with path.open("rb") as file:
        start = file.read(9)
    if start.startswith(b"\x93NUM"):
        return lambda file, size: {"": _read_npy(file, size)}
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _read_npz
    return _read_safetensors if start[8:] == b"{" else None


def _read_npy_header(file: IO[bytes]) -> tuple[Shape, DType, int]:
    """Returns the shape and dtype that a .npy file claims, and where its elements start."""
    file.seek(0)
    head = io.BytesIO(file.read(_MAX_NPY_HEADER))
    major, _ = npy.read_magic(head)
    shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(head)
    # np.save writes bfloat16 as two raw bytes, but unlike any other such, with a byte order.
    is_bfloat16 = b"{'descr': '<V2'" in head.getvalue()[: head.tell()]
    return shape, BFLOAT16 if is_bfloat16 else dtype, head.tell()


def _read_npy(file: IO[bytes], size: int) -> Array:
    shape, dtype, start = _read_npy_header(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, and is read with allow_pickle=False")
    if not dtype.itemsize:
        raise ValueError(f"the elements of its dtype {dtype.str} have no bytes")
    claimed, present = math.prod(checked_shape(shape, dtype)) * dtype.itemsize, size - start
    if claimed > present:
        raise ValueError(
            f"it is truncated: its header claims {claimed} bytes, and {present} follow"
        )
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return array.view(BFLOAT16) if dtype == BFLOAT16 else array


def _read_npz(file: IO[bytes], size: int) -> dict[str, Array]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        if sum(entry.compress_size for entry in archive.infolist()) > size:
            raise ValueError(f"it is truncated: its entries claim more than its {size} bytes")
        for entry in archive.infolist():
            most = entry.compress_size * _MAX_RATIOS.get(entry.compress_type, _MAX_OTHER_RATIO)
            with archive.open(entry) as member:
                try:
                    if _is_array(entry, member):
                        array = _read_npy(member, min(entry.file_size, most))
                        arrays[entry.filename.removesuffix(".npy")] = array
                except ValueError as error:
                    raise ValueError(f"{entry.filename}: {error}") from error
        if not arrays and not all(entry.is_dir() for entry in archive.infolist()):
            raise ValueError("it holds no array, and is read with allow_pickle=False")
    return arrays


def _is_array(entry: zipfile.ZipInfo, member: IO[bytes]) -> bool:
    """Tells an array, even a damaged one, from a folder, a note, or a dict that NumPy pickled."""
    if member.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        name = PurePosixPath(entry.filename)
        # macOS keeps the attributes of x.npy in ._x.npy.
        return name.suffix == ".npy" and not name.name.startswith("._") and not entry.is_dir()
    shape, dtype, _ = _read_npy_header(member)
    return bool(shape) or not dtype.hasobject


def _write_npy(file: IO[bytes], array: Array) -> None:
    # Given a real file, NumPy writes through C's stdio, and misses an error in the last block.
    stream: Any = SimpleNamespace(write=file.write)
    if array.dtype == BFLOAT16:  # By name, so that np.load knows it once ml_dtypes is imported.
        header = {"descr": BFLOAT16.name, "fortran_order": False, "shape": array.shape}
        npy.write_array_header_1_0(stream, header)
        file.write(array.tobytes())
    else:
        np.save(stream, array.astype(str) if array.dtype == STRING else array, allow_pickle=False)


def _read_safetensors(file: IO[bytes], size: int) -> dict[str, Array]:
    import safetensors

    try:
        # A mapped file that another program cuts short would kill the process.
        with safetensors.safe_open(file.name, "numpy", backend="pread") as opened:
            # The library forgets the header's order, which is that of an NDList.
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            header.pop("__metadata__", None)
            for name, entry in header.items():
                if entry["dtype"] not in _SAFETENSORS:
                    raise ValueError(f"{name!r} has the unsupported dtype {entry['dtype']}")
            return {name: opened.get_tensor(name) for name in header}
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated or damaged: {error}") from error


def _write_safetensors(file: IO[bytes], arrays: dict[str, Array]) -> None:
    """Keeps the order of the arrays, which the library's writer does not."""
    codes = {dtype: code for code, dtype in _SAFETENSORS.items()}
    # With the widest elements first, each array is aligned without padding.
    ordered = sorted(arrays.items(), key=lambda item: -item[1].itemsize)
    header: dict[str, Any] = dict.fromkeys(arrays)
    offset = 0
    for name, array in ordered:
        if array.dtype not in codes:
            raise ValueError(f"safetensors cannot hold the {name_of(array.dtype)} array {name!r}")
        span = [offset, offset + array.nbytes]
        header[name] = {"dtype": codes[array.dtype], "shape": array.shape, "data_offsets": span}
        offset += array.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for _, array in ordered:
        file.write(array.tobytes())
