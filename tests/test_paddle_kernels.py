"""Which kernels and passes a Paddle model gets, and the quick part of the sweep."""

import re
import sys

import numpy as np
import pytest

from ndbridge import cli
from ndbridge.kernels.paddle import loader
from ndbridge.models import loading
from ndbridge.models.interface import Request
from ndbridge.models.paddle import swept
from support import RESNET, ROOT, output_of, run
from support.models import convolved

IMAGE = np.random.default_rng(0).random((1, 3, 6, 7), "f4")

# Cases of the sweep that Paddle's own defaults get wrong, or crash on.
FAULTS = {
    "json": [
        "sum times three of int64",
        "leaky_relu 0.1, after a convolution",
        "mean 1, alone",
        "attention, after a convolution",
        "softmax of a mask, alone",
    ],
    "pdmodel": [
        "divide of ranks (2, 2)",
        "nearest {'size': (3, 2)}, after a convolution",
        "nearest {'scale_factor': 2}, alone",
        "conv shared filter, norm, alone",
        "avg_pool2d 2 2 0 {'exclusive': False}, alone",
    ],
}
OTHERS = [
    "LSTM {}",
    "filtered rows, alone",
    "lenet",
    "returned twice, alone",
    "old fill, alone",
    "conv {'padding': 0}, after a log",
    *(f"random program {seed}" for seed in range(3)),
]


def load(folder, **options):
    return loading.load(Request(folder, None, None, options, None)).runner


def sweep(form, names, *flags):
    pattern = f"^({'|'.join(map(re.escape, names))})$"
    return run(sys.executable, "-m", "sweep", form, pattern, *flags, cwd=ROOT / "tests")


@pytest.mark.parametrize("form", FAULTS)
def test_the_default_is_eager_paddles_answer_where_paddles_own_default_is_not(form):
    names = FAULTS[form] + OTHERS
    assert f"{len(names)} right" in output_of(sweep(form, names))
    assert f"{len(FAULTS[form])} wrong" in sweep(form, FAULTS[form], "--unchecked").stdout


def test_resnet_and_ocr_keep_onednn_and_every_fusion(ocr_models, caplog):
    for folder in (RESNET, *(ocr_models / name for name in ("det", "rec", "cls"))):
        fusions = swept.JSON_FUSIONS if folder == RESNET else swept.PDMODEL_FUSIONS
        assert set(load(folder).plan.passes) == {*fusions, "onednn_placement_pass"}
    assert not caplog.records


def test_an_unswept_op_runs_plain_and_one_line_says_why(zoo, caplog):
    assert not load(zoo / "unswept").plan.uses_onednn
    (record,) = caplog.records
    assert "without oneDNN, because its op selu was not swept" in record.message


@pytest.mark.parametrize("choice", [True, False])
def test_an_explicit_choice_is_followed_in_silence(zoo, caplog, choice):
    model = load(zoo / "unswept", enableMKLDNN=str(choice))
    (output,) = model.open_session(None)([IMAGE], [()])
    np.testing.assert_allclose(output.array, convolved(IMAGE) * 1.050701, atol=1e-5)
    assert (model.plan.uses_onednn, caplog.records) == (choice, [])


def test_an_unswept_release_runs_plain(zoo, caplog, monkeypatch):
    monkeypatch.setattr(loader.import_paddle("This test needs"), "__version__", "3.3.99")
    assert not load(zoo / "conv").plan.uses_onednn
    assert re.search(r"Paddle 3\.3\.99 .* was not swept", caplog.text)


def test_a_release_before_3_3_is_refused(monkeypatch):
    monkeypatch.setattr(loader.import_paddle("This test needs"), "__version__", "3.2.2")
    with pytest.raises(NotImplementedError, match=r"3\.3 or later.* has 3\.2\.2"):
        loader._import.__wrapped__()


@pytest.mark.usefixtures("java")
@pytest.mark.parametrize(
    ("name", "inputs", "unchecked"),
    [
        ("tripled", {"y": [10, 20], "x": [1, 2]}, r" +[\d.]+ ms +largest difference 44"),
        ("leaky", {"image": IMAGE}, " +fails: .*SIGSEGV"),
    ],
)
def test_compare_shows_what_unchecked_onednn_does(
    paddle_models, tmp_path, capsys, name, inputs, unchecked
):
    np.savez(tmp_path / "in.npz", **inputs)
    model = paddle_models / "json" / name
    assert cli.main(["run", str(model), str(tmp_path / "in.npz"), "--compare"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"enableMKLDNN=false +[\d.]+ ms", printed)
    assert float(re.search(r"default +[\d.]+ ms +largest difference (.*)", printed)[1]) < 1e-5
    assert re.search(f"enableMKLDNN=true{unchecked}", printed)
