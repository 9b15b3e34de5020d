"""Arrays in .npy, .npz and .safetensors files. Nothing here unpickles."""

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from ndbridge.memory.dtypes import BFLOAT16, STRING, Array, DType, canonical, name_of

SUFFIXES = (".npy", ".npz", ".safetensors")

_NUMPY_MAGIC = (b"\x93NUM", b"PK\x03\x04", b"PK\x05\x06")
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
    """Tells whether `path` starts like a .npy or .npz file."""
    with path.open("rb") as file:
        return file.read(4) in _NUMPY_MAGIC


def read(path: Path) -> dict[str, Array]:
    """Returns the arrays of a file by name, in its order. That of a .npy file is named ""."""
    try:
        if is_numpy_file(path):
            found = _read_numpy(path)
        elif path.suffix.lower() == ".safetensors":
            found = _read_safetensors(path.read_bytes())
        else:
            raise ValueError(f"it is not one of {', '.join(SUFFIXES)}")
        return {name: canonical(array) for name, array in found.items()}
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def write(path: Path, arrays: dict[str, Array]) -> None:
    """Saves arrays in the format of the suffix of `path`, which changes only if that succeeds."""
    suffix = path.suffix.lower()
    if suffix == ".npy" and len(arrays) != 1:
        raise ValueError(f"a .npy file holds one array, not {len(arrays)}: use .npz")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if suffix == ".safetensors":
                _write_safetensors(file, arrays)
            elif suffix == ".npy":
                _write_npy(file, *arrays.values())
            else:
                with zipfile.ZipFile(file, "w") as archive:
                    for name, array in arrays.items():
                        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                            _write_npy(member, array)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _read_numpy(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        found = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    if not all(isinstance(item, np.ndarray) for item in found.values()):
        raise ValueError("the archive holds something other than arrays")
    return found


def _write_npy(file: IO[bytes], array: Array) -> None:
    np.save(file, array.astype(str) if array.dtype == STRING else array, allow_pickle=False)


def _read_safetensors(content: bytes) -> dict[str, Array]:
    start = 8 + int.from_bytes(content[:8], "little")
    if start > len(content):
        raise ValueError("it is truncated")
    header = dict(json.loads(content[8:start]))
    header.pop("__metadata__", None)
    arrays = {}
    for name, entry in header.items():
        if entry["dtype"] not in _SAFETENSORS:
            raise ValueError(f"{name!r} has the unsupported dtype {entry['dtype']}")
        dtype, count = _SAFETENSORS[entry["dtype"]], math.prod(entry["shape"])
        begin, end = entry["data_offsets"]
        if not 0 <= begin <= end <= len(content) - start or end - begin != count * dtype.itemsize:
            raise ValueError(f"the data of {name!r} is truncated or does not fit its shape")
        flat = np.frombuffer(content, dtype, count, start + begin)
        arrays[name] = flat.reshape(entry["shape"]).copy()
    return arrays


def _write_safetensors(file: IO[bytes], arrays: dict[str, Array]) -> None:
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
