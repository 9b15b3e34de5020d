"""The messages between a pool and its workers."""

import io

import numpy as np
import pytest

from ndbridge.memory.dtypes import BFLOAT16
from ndbridge.models.workers import messages


def decode(text, contents=b""):
    return messages.decode(io.BytesIO(text + contents), len(text), len(text + contents), np.asarray)


def test_values_arrive_as_they_were_sent():
    arrays = [
        np.arange(6.0).reshape(2, 3).T,
        np.array(True),
        np.zeros((0, 2), "i2"),
        np.ones(2, BFLOAT16),
        np.array([["a\0", ""]], object),
    ]
    sent = {1: [None, -(2**63), np.nan, "\ud800é"], "bytes": b"\xff", None: {"array": arrays}}
    text, *contents = map(bytes, messages.encode(sent))
    arrived = decode(text, b"".join(contents))
    np.testing.assert_equal(arrived, sent)
    described = [[(a.shape, a.dtype) for a in each[None]["array"]] for each in (arrived, sent)]
    assert described[0] == described[1]


@pytest.mark.parametrize(
    "text",
    [
        b'{"bytes": 9}',
        b'{"bytes": -1}',
        b'{"array": [[1000000000000], "float32"]}',
        b'{"array": [[1], "object"]}',
        b'{"strings": [[1], [0]]}',
        b'{"dict": [[[], 1]]}',
        b'{"pickle": 8}',
        b"[" * 100_000,
    ],
    ids=lambda text: text[:40],
)
def test_a_damaged_message_is_refused(text):
    with pytest.raises(ValueError, match="is damaged"):
        decode(text, bytes(8))
