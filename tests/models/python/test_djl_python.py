"""Our `djl_python`. The expected values are those of djl-serving 0.34, where that has one."""

import io
import json
import os

import numpy as np
import pytest

from ndbridge.models.python.fallback.djl_python import Input, Output, PairList, SessionManager
from ndbridge.models.python.fallback.djl_python.encode_decode import decode, encode
from ndbridge.models.python.fallback.djl_python.np_util import from_nd_list, to_nd_list


def request(*parts):
    made = Input()
    for part in parts:
        made.content.add("data", bytearray(part))
    return made


@pytest.mark.parametrize(
    ("kind", "parts", "expected"),
    [
        (None, [], ""),
        (None, [b""], ""),
        (None, [b'{"inputs": 1}'], 1),
        ("text/plain; charset=utf-8", [b"a"], ["a"]),
        ("text/html", [b"a"], b"a"),
        ("text/csv", [b"inputs\r\na\r\n"], ["a"]),
        ("application/x-www-form-urlencoded", [b"a=1"], "a=1"),
        ("audio/wav", [b"a"], b"a"),
        ("tensor/safetensors", [b"a"], b"a"),
        ("application/octet-stream", [], None),
    ],
)
def test_decode(kind, parts, expected):
    assert decode(request(*parts), kind) == {"inputs": expected}


def test_decode_arrays():
    np.save(file := io.BytesIO(), np.arange(2))
    for data in file.getvalue(), to_nd_list(np.arange(2)):
        assert [x.tolist() for x in decode(request(data), "application/x-npy")["inputs"]] == [
            [0, 1]
        ]


@pytest.mark.parametrize(
    ("accept", "prediction", "kind", "body"),
    [
        (None, [1], "application/json", b"[\n  1\n]"),
        ("*/*", [np.ones(1)], "tensor/ndlist", to_nd_list(np.ones(1))),
        ("*/*", "a", "application/json", b'"a"'),
        ("text/csv; charset=utf-8", [{"a": 1}], "text/csv", b"a\r\n1\r\n"),
    ],
)
def test_encode(accept, prediction, kind, body):
    encode(output := Output(), prediction, accept)
    assert (output.get_property("Content-Type"), output.content.get_values()) == (kind, [body])


def test_bfloat16_is_encoded():
    (array,) = from_nd_list(to_nd_list(np.array([1, 2.5], "bfloat16")))
    assert (array.dtype.name, array.tolist()) == ("bfloat16", [1, 2.5])


def test_small_calls():
    pairs = PairList(["a"], [1])
    pairs.add("b", 2, index=0)
    pairs.add("nothing", None)
    pairs.add(pair=("c", 3))
    assert (pairs.get_keys(), pairs.get_values()) == (["b", "a", "c"], [2, 1, 3])
    assert Output.binary_encode({"a": True}) == b"\0\1\0\0\0\1a\0\0\0\4True"
    assert Output._default_stream_output_formatter("é") == b'{"outputs": "\\u00e9"}\n'
    assert json.loads(Output().error("no").content.value_at(0))["code"] == 424


def test_sessions_are_shared_through_their_folder(tmp_path):
    first, second = (SessionManager({"sessions_path": str(tmp_path)}) for _ in range(2))
    made = first.create_session()
    made.put("a/b", [1])
    made.get_as_numpy("state", (2,), create=True)[1] = 5
    with pytest.raises(TypeError):
        made.put("a/b", (x for x in ()))
    found = second.get_session(made.session_id)
    assert (found.get("a/b"), found.get("other", 7)) == ([1], 7)
    assert found.get_as_numpy("state", (2,)).tolist() == [0, 5]
    assert second.get_session("NEW_SESSION") is None
    second.close_session(made.session_id)
    for absent in made.session_id, "..":
        with pytest.raises(ValueError, match="session not found"):
            first.get_session(absent)


def test_an_expired_session_is_gone(tmp_path):
    manager = SessionManager({"sessions_path": str(tmp_path), "sessions_expiration": "-1"})
    assert manager.get_session(manager.create_session().session_id) is None
    assert [manager.create_session().session_id] == list(manager.sessions)


def test_sessions_are_not_read_from_another_users_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert os.stat(SessionManager({}).sessions_path).st_mode & 0o777 == 0o700
    other = os.getuid() + 1
    monkeypatch.setattr("os.getuid", lambda: other)
    with pytest.raises(PermissionError, match="another user's"):
        SessionManager({})
