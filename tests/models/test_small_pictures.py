"""Paddle crashes on a picture that is smaller than a filter, however the picture got there."""

import sys

import numpy as np
import pytest

import ndbridge
from support import ROOT, output_of, packages, run, small_pictures

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("java")]


@pytest.fixture(scope="module", params=["json", "pdmodel"])
def folder(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("small_pictures")
    command = (sys.executable, "-m", "support.small_pictures", path)
    output_of(run(*command, cwd=ROOT / "tests", PYTHONPATH=packages.exporter_of(request.param)))
    return path


@pytest.mark.parametrize("name", small_pictures.SHAPES)
def test_the_smallest_input_runs_and_a_smaller_one_is_refused(folder, name):
    _, smallest, too_small = small_pictures.SHAPES[name]
    with ndbridge.load_model(folder / name) as model:
        with pytest.raises(ValueError, match="too small for the model"):
            model.predict(np.ones(too_small, "f4"))
        assert model.predict(np.ones(smallest, "f4")).size > 0


@pytest.mark.parametrize(("name", "shape"), small_pictures.BRANCHING.items())
def test_a_branch_or_a_loop_is_not_mistaken_for_a_small_picture(folder, name, shape):
    with ndbridge.load_model(folder / name) as model:
        assert model.predict(np.ones(shape, "f4")).shape == shape
