"""Python scripts and the shell, driving DJL models."""

import sys
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import ndbridge
from ndbridge import cli
from support import PYTORCH_JARS, RESNET, output_of, python_command, run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("java")]

ROWS = np.arange(8, dtype="f4").reshape(2, 4)
SCRIPT = """class Remember(Module):
  __parameters__ = []
  __buffers__ = []
  training : bool
  last : Optional[Tensor]
  def forward(self: __torch__.Remember, x: Tensor) -> Tuple[Tensor, Tensor]:
    last = self.last
    if torch.__isnot__(last, None):
      before = unchecked_cast(Tensor, last)
    else:
      before = x
    self.last = x
    return (torch.mul(x, 2), before)
"""


@pytest.fixture
def torchscript(tmp_path):
    """A TorchScript archive of a module that doubles its input, and returns the one before."""
    state = b"X\x08\x00\x00\x00training\x89X\x04\x00\x00\x00lastN"
    with zipfile.ZipFile(tmp_path / "remember.pt", "w") as archive:
        archive.writestr(
            "remember/data.pkl", b"\x80\x02c__torch__\nRemember\n)\x81}(" + state + b"ub."
        )
        archive.writestr("remember/code/__torch__.py", SCRIPT)
        archive.writestr("remember/constants.pkl", b"\x80\x02).")
        archive.writestr("remember/version", "3\n")
    return tmp_path / "remember.pt"


def test_a_torchscript_model_may_keep_its_input_and_results_outlive_it(torchscript):
    with ndbridge.load_model(torchscript, "PyTorch") as model:
        doubled, _ = model.predict(np.ones(16 << 20, "f4"))  # Unmapped as soon as it is freed.
        _, before = model.predict(ROWS.T)
        with pytest.raises(TypeError, match="does not name its inputs"):
            model.predict(x=ROWS)
    assert (doubled.min(), doubled.max(), before.min(), before.max()) == (2, 2, 1, 1)


def test_an_engine_is_named_by_maven_coordinates_even_after_the_jvm_started(torchscript):
    script = """
        import sys, numpy as np, ndbridge, pytest
        ndbridge.start_jvm(jvm_args=["-Dai.djl.offline=true"])
        with pytest.raises(ValueError, match="PyTorch is not among"):
            ndbridge.load_model(sys.argv[1])
        jars = ["engine:0.36.0", "jni:2.7.1-0.36.0", "native-cpu:2.7.1:linux-x86_64"]
        jars = [f"ai.djl.pytorch:pytorch-{name}" for name in jars]
        with ndbridge.load_model(sys.argv[1], classpath=jars) as model:
            print(model.predict(np.ones(2, "f4"))[0])
    """
    assert output_of(run(*python_command(script, torchscript))) == "[2. 2.]\n"


def test_a_script_ends_when_another_thread_started_the_jvm(torchscript):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        import sys, numpy as np, ndbridge
        def load():
            ndbridge.start_jvm([sys.argv[2]], ["-Dai.djl.offline=true"])
            return ndbridge.load_model(sys.argv[1])
        with ThreadPoolExecutor() as pool, pool.submit(load).result() as model:
            print(model.predict(np.ones(2, "f4"))[0])
    """
    done = run(*python_command(script, torchscript, PYTORCH_JARS), timeout=60)
    assert output_of(done) == "[2. 2.]\n"


def test_an_image_is_a_path_bytes_pixels_or_a_pil_image():
    factory = "ai.djl.modality.cv.translator.ImageClassificationTranslatorFactory"
    arguments = {"resize": True, "normalize": True, "applySoftmax": True}
    path = RESNET / "cat.png"
    with (
        ndbridge.load_model(RESNET, translator=factory, arguments=arguments) as model,
        Image.open(path) as image,
    ):
        results = [
            model.predict(form) for form in (path, path.read_bytes(), image, np.asarray(image))
        ]
        batch = model.batch_predict([path, image.rotate(180)])
        with pytest.raises(ValueError, match="an image is uint8"):
            model.predict(np.ones((4, 4, 3)))
    assert results[0][0].name == "Egyptian cat"
    assert results == [results[0]] * 4
    assert batch[0][0] == ("Egyptian cat", pytest.approx(results[0][0].probability, rel=1e-4))
    assert batch[1][0] != batch[0][0]


def test_text_goes_in_and_floats_come_out(java, tmp_path):
    (tmp_path / "model.py").write_text(
        "import numpy as np\ndef load(*_): return lambda text: np.array([len(text.item())], 'f4')"
    )
    translator = java("org.ndbridge.programs.TextTranslator")()
    with ndbridge.load_model(
        tmp_path, options={"runtime": "python"}, translator=translator
    ) as model:
        assert model.predict("内存 ok").tolist() == [5]


def save(path, arrays):
    if path.suffix == ".safetensors":
        safetensors.numpy.save_file(arrays, path)
    else:
        np.savez_compressed(path, **arrays)
    return str(path)


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_run_binds_by_name_and_saves(paddle_models, tmp_path, suffix):
    inputs = save(tmp_path / f"in{suffix}", {"n": np.arange(2), "x": ROWS})
    out = tmp_path / f"out{suffix}"
    assert cli.main(["run", str(paddle_models / "json" / "pair"), inputs, "-o", str(out)]) == 0
    saved = dict(np.load(out)) if suffix == ".npz" else safetensors.numpy.load_file(out)
    assert sorted(array.flat[0] for array in saved.values()) == [0, 43]


def test_run_prints_a_summary_of_any_layout(paddle_models, tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(ROWS.astype(">f4")))
    done = run(
        sys.executable,
        "-m",
        "ndbridge",
        "run",
        paddle_models / "json" / "dense",
        tmp_path / "x.npy",
    )
    assert "shape (2, 3), float32, min 43, mean 93, max 159" in output_of(done)


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("pickle.npy", "o.npy", "allow_pickle=False"),
        ("cut.npy", "o.npy", "cannot read"),
        ("cut.safetensors", "o.npy", "truncated"),
        ("absent.npy", "o.npy", "No such file"),
        ("good.npy", "good.npy", "would replace an input"),
        ("good.npy", "o.txt", "must end in"),
    ],
)
def test_run_refuses_and_writes_nothing(paddle_models, tmp_path, capsys, name, output, message):
    np.save(tmp_path / "pickle.npy", np.array([{}]), allow_pickle=True)
    np.save(tmp_path / "good.npy", ROWS)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-1])
    (tmp_path / "cut.safetensors").write_bytes(safetensors.numpy.save({"x": ROWS})[:-1])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    model = paddle_models / "json" / "dense"
    assert cli.main(["run", str(model), str(tmp_path / name), "-o", str(tmp_path / output)]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_run_does_not_swap_arrays_of_which_only_some_have_an_inputs_name(java, tmp_path, capsys):
    (tmp_path / "model.py").write_text("load = lambda *_: lambda price, cost: price - cost")
    np.savez(tmp_path / "in.npz", cost=[3.0], prices=[5.0])
    command = ["run", str(tmp_path), str(tmp_path / "in.npz"), "--option", "runtime=python"]
    assert cli.main(command) == 1
    assert "cost would be given in place of another" in capsys.readouterr().err
