"""The quick part of the sweep, which holds compiled and tuned models to eager Paddle."""

import re
import sys

import pytest

from support import ROOT, output_of, packages, run

pytestmark = pytest.mark.slow

CASES = {
    "arithmetic": [
        "floor_divide of int64",
        "sum times three of int64",
        "power of int64",
        "pow of int64",
        "the logarithm of a small sigmoid",
        "log1p of a square",
    ],
    "tensors": [
        "embedding with padding",
        "split, then conv",
        "pool, then global pool",
        "resize of 100 by 0.29",
        "steps",
    ],
    "pictures": [
        "avg_pool2d same and ceil, alone",
        "conv shared filter, norm, alone",
        "softmax of a mask, after a convolution",
        "layer_norm bare, after a convolution",
        "nearest {'size': (13, 14)}, after a convolution",
        *(f"random program {seed}" for seed in range(3)),
    ],
    "sequences": [
        "LSTM {} with lengths",
        "transformer encoder with gelu",
        "Branch by control flow",
        "Decoder by control flow",
    ],
    "vision": ["squeezenet1_1"],
    "detection": ["multiclass_nms {'normalized': False, 'background_label': 0}"],
}


@pytest.mark.parametrize("group", CASES)
def test_good_inputs_get_paddles_answer_and_bad_ones_that_or_a_refusal(group, tmp_path):
    packages.exporter_of("pdmodel")
    pattern = f"^({'|'.join(map(re.escape, CASES[group]))})$"
    command = [sys.executable, "-m", "sweep", pattern, "--group", group, "--folder", tmp_path]
    report = output_of(run(*command, cwd=ROOT / "tests", timeout=900))
    assert report.count(f": {len(CASES[group])} right, 0 wrong, 0 skipped") == 4
