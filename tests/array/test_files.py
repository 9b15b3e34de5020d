"""Files of arrays: those that version 0.1.0 wrote, and those that lie about their size."""

import io
import json
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

import ndbridge
from ndbridge.array import files, ndlist
from ndbridge.memory.dtypes import name_of
from support import ROOT, djl

STORED = ROOT / "tests" / "data" / "0.1.0"
VALUES = np.array([[0, 1, 2], [3, 0, 5]])
DTYPES = """boolean uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32
    float64 complex64""".split()
TEXT = ["内存", ""]
TWO_GB = 2_000_000_000


def check_whole(arrays, names):
    """Each of the stored arrays is named for its dtype."""
    assert sorted(arrays) == sorted(names)
    for name, array in arrays.items():
        expected = {"string": TEXT, "boolean": (VALUES > 0).tolist()}.get(name, VALUES.tolist())
        assert (name_of(array.dtype), array.tolist()) == (name, expected)


def load(jmanager, java, path):
    arrays = jmanager.load(java("java.nio.file.Path").of(str(path)))
    return {str(array.getName()): ndbridge.from_java(array) for array in arrays}


def load_params(java, path):
    model = java("ai.djl.Model").newInstance("linear", "NDBridge")
    model.setBlock(java("ai.djl.nn.core.Linear").builder().setUnits(2).build())
    try:
        model.load(java("java.nio.file.Path").of(str(path)))
    except BaseException:
        model.close()
        raise
    return model


def test_stored_pickles_open():
    stored = pickle.loads((STORED / "values.pickle").read_bytes())
    check_whole({name: stored[name] for name in [*DTYPES, "string"]}, [*DTYPES, "string"])
    for name in "csr", "coo", "row_sparse":
        assert (stored[name].sparse_format, stored[name].tolist()) == (name, VALUES.tolist())
    assert (stored["scalar"].tolist(), stored["empty"].shape) == (2.5, (0, 3))
    assert stored["view"].tolist() == VALUES.T.tolist()
    assert stored["broadcast"].tolist() == [[1, 2], [1, 2]]
    assert stored["leaf"].get_gradient().tolist() == [[0] * 3] * 2
    assert stored["results"] == [("cat", 0.75), ("dog", 0.5, (0, 0.25, 0.5, 1))]
    assert list(map(type, stored["results"])) == [ndbridge.Classification, ndbridge.Detection]


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("run.npz", ["string"]),
        ("run.safetensors", ["bfloat16"]),
        ("java.npz", []),
        ("java.safetensors", []),
    ],
)
def test_stored_archives_open_in_both_languages(manager, jmanager, java, name, others):
    names = ["float32", "int64", "boolean", *others]
    check_whole({key: manager.create(x) for key, x in files.read(STORED / name).items()}, names)
    check_whole(load(jmanager, java, STORED / name), names)


def test_a_stored_npy_file_opens():
    np.testing.assert_array_equal(files.read(STORED / "run.npy")[""], VALUES)


def test_a_stored_ndlist_opens_in_both_languages(manager, jmanager, java):
    arrays = ndlist.decode((STORED / "java.ndlist").read_bytes())
    check_whole({name: manager.create(x) for name, x in arrays}, [*DTYPES, "string"])
    check_whole(load(jmanager, java, STORED / "java.ndlist"), [*DTYPES, "string"])


def test_stored_parameters_open(java):
    with load_params(java, STORED / "linear-0000.params") as model:
        arrays = [djl.read(p.getArray()) for p in model.getBlock().getParameters().values()]
        assert [array.tolist() for array in arrays] == [VALUES.tolist(), [10, 20]]
        assert model.getProperty("note") == "kept"


def npy(descr, shape):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(16)


def npz(member, claimed=None):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", member)
        archive.infolist()[0].file_size = claimed or len(member)
    return file.getvalue()


def safetensors(shape, end, count=1):
    entry = {"dtype": "U8", "shape": shape, "data_offsets": [0, end]}
    header = json.dumps({f"x{n}": entry for n in range(count)}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(16)


LIARS = {
    "no bytes": npy("<U0", (200_000_000,)),
    "no bytes in an archive": npz(npy("<U0", (200_000_000,))),
    "shape": npy("<f4", (TWO_GB // 4,)),
    "negative shape": npy("<f4", (-2, -2)),
    "header length": b"\x93NUMPY\x02\x00" + struct.pack("<I", TWO_GB) + b"{",
    "shape in an archive": npz(npy("|u1", (TWO_GB,))),
    "entry size": npz(npy("|u1", (TWO_GB,)), TWO_GB + 128),
    "safetensors header": struct.pack("<Q", TWO_GB) + b"{}",
    "safetensors data": safetensors([TWO_GB], TWO_GB),
    "safetensors overlap": safetensors([16], 16, count=2),
    "safetensors shape of text": safetensors(["x", TWO_GB], 16),
}


@pytest.mark.parametrize("name", LIARS)
def test_a_claim_is_checked_before_memory_is_taken(jmanager, java, tmp_path, name):
    path = tmp_path / "liar"
    path.write_bytes(LIARS[name])
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"cannot read .*liar"):
            files.read(path)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
    with pytest.raises(java("java.lang.IllegalArgumentException"), match="cannot read"):
        load(jmanager, java, path)


def test_a_well_compressed_archive_is_no_liar(tmp_path):
    np.savez_compressed(tmp_path / "zeros.npz", x=np.zeros(1 << 24, "u1"))
    assert files.read(tmp_path / "zeros.npz")["x"].size == 1 << 24


def test_what_is_no_array_in_an_archive_is_passed_over(jmanager, java, tmp_path):
    path = tmp_path / "mixed.npz"
    np.savez(path, x=VALUES, settings={"rate": 0.1}, **{"layer/w": np.ones(2)})
    with zipfile.ZipFile(path, "a") as archive:
        for name, text in {"layer/": "", "notes.txt": "hi", "__MACOSX/._x.npy": "\0"}.items():
            archive.writestr(name, text)
    for found in files.read(path), load(jmanager, java, path):
        assert list(found) == ["x", "layer/w"]
        assert found["x"].tolist() == VALUES.tolist()


@pytest.mark.parametrize("member", [b"", b"not an array", npy("|O", (2,))])
def test_an_array_that_cannot_be_read_is_not_passed_over(tmp_path, member):
    np.savez(tmp_path / "a.npz", x=VALUES)
    with zipfile.ZipFile(tmp_path / "a.npz", "a") as archive:
        archive.writestr("y.npy", member)
    with pytest.raises(ValueError, match=r"a\.npz: y\.npy: "):
        files.read(tmp_path / "a.npz")


def test_no_count_in_a_params_file_gives_an_out_of_memory_error(java, tmp_path):
    good = (STORED / "linear-0000.params").read_bytes()
    refusals = java("ai.djl.MalformedModelException"), java("java.io.IOException")
    refused = 0
    for at in range(len(good) - 4):
        path = tmp_path / f"{at}.params"
        path.write_bytes(good[:at] + struct.pack(">i", 2**31 - 1) + good[at + 4 :])
        try:
            load_params(java, path).close()
        except refusals:
            refused += 1
    assert refused > len(good) // 2
