"""Requests as plain values, and results as responses."""

import json
from decimal import Decimal

import numpy as np
import pytest

from ndbridge.errors import ModelError
from ndbridge.models.interface import Call
from ndbridge.models.python import content


def read(text):
    return content.read(Call([text.encode()], [None], headers={"content-type": "application/json"}))


def written(result):
    return json.loads(content.write([result]).parts[0][1])


@pytest.mark.parametrize(
    ("rows", "dtype"),
    [
        ([1, 2**24, -(2**30)], "float32"),
        ([20261229, 123456789], "int64"),
        ([[1], [2**63 - 1]], "int64"),
        ([0.5, 20261229], "float64"),
        ([20261229.0], "float64"),
        ([1700000000.25], "float64"),
        ([1e300], "float64"),
        ([1e-60], "float64"),
        ([0.5, 2**53 + 1], "object"),
        ([10**400], "object"),
    ],
)
def test_rows_keep_every_number(rows, dtype):
    for body in rows, {"inputs": rows}, {"instances": rows}:
        array = read(json.dumps(body))
        assert (array.dtype, array.tolist()) == (dtype, rows)


def test_fractions_are_float32_as_on_other_engines():
    rows = [0.1, 1 / 3, 1e30, 1e-40, 0, float("nan")]
    np.testing.assert_array_equal(read(json.dumps(rows)), np.float32(rows), strict=True)


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": [1, 2], "parameters": {"top_k": 5}},
        {"inputs": [1], "instances": [2]},
        {"inputs": [True, 1]},
        [[1], [2, 3]],
    ],
)
def test_anything_more_than_rows_arrives_whole(body):
    assert read(json.dumps(body)) == body


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"a": 1, "a": 2}', "key 'a' twice"), ("[1e400]", "1e400 is"), ("[-1e-400]", "1e-400 is")],
)
def test_what_would_be_lost_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        read(text)


def test_parts_keep_their_keys():
    call = Call([b"1", b"2", b"3", b"4"], ["file", "id", "file", None], headers={})
    assert content.read(call) == {"file": [b"1", b"3"], "id": b"2", "data": b"4"}


def test_a_result_as_json():
    odd = [np.nan, np.float32("inf"), np.array([[1, np.nan]], "bfloat16"), np.array(-np.inf)]
    assert written({"odd": odd}) == {"odd": [None, None, [[1, None]], None]}
    assert written([2**70, Decimal("1.10"), "\ud800é"]) == [2**70, "1.10", "\ud800é"]
    assert content.write_chunk([{"loss": np.nan}]) == b'{"loss": null}\n'


@pytest.mark.parametrize(
    ("result", "words"),
    [({"a": [b""]}, r"\['a'\]\[0\] is bytes"), ({1: 0, "1": 0}, "two keys that are the same")],
)
def test_what_json_cannot_hold_is_named(result, words):
    with pytest.raises(ModelError, match=words):
        written(result)
