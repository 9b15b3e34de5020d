"""Models that were loaded with trainParam, as Java trains them. The sweeps cover each op."""

import re
import sys

import jpype
import numpy as np
import pytest

import ndbridge
from ndbridge.kernels.paddle.loader import import_paddle
from support import RESNET, ROOT, djl, java_command, onnx_models, output_of, python_command, run

IMAGES = np.random.default_rng(0).normal(size=(2, 1, 4, 4)).astype("f4")
IDS = np.array([1, 3])


def save(paddle, layer, folder, *specs):
    layer.eval()
    paddle.jit.save(layer, str(folder / "inference"), specs)
    return folder


@pytest.fixture(scope="module")
def paddle():
    return import_paddle("This test needs")


@pytest.fixture(scope="module")
def net(paddle, tmp_path_factory):
    """A layer with what a trainer must leave alone, and the folder in which it is saved."""
    nn = paddle.nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.features = nn.Sequential(
                nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.Tanh(), nn.Dropout(), nn.Flatten()
            )
            self.dense, self.fixed = nn.Linear(8, 3), nn.Linear(3, 3)
            self.table, self.gru = nn.Embedding(5, 3), nn.GRU(3, 3)
            self.fixed.weight.trainable = False
            self.register_buffer("scale", paddle.to_tensor([2.0, 3.0, 4.0]))

        def forward(self, image, ids):
            hidden = self.dense(self.features(image * 2))
            mixed = self.fixed(hidden) * self.scale + self.table(ids) * hidden.detach()
            return mixed, hidden, mixed.argmax(1)

    class Recurrent(Net):
        def forward(self, image, ids):
            return self.gru(super().forward(image, ids)[0][None])[0][0]

    paddle.seed(0)
    spec = paddle.static.InputSpec
    specs = spec([None, 1, 4, 4], "float32", "image", True), spec([None], "int64", "ids")
    layers = {"plain": Net(), "recurrent": Recurrent()}
    return {
        name: (layer, save(paddle, layer, tmp_path_factory.mktemp(name), *specs))
        for name, layer in layers.items()
    }


@pytest.fixture
def load(java):
    models = []

    def load(folder, **options):
        models.append(java("ai.djl.Model").newInstance("tuned", "NDBridge"))
        settings = java("java.util.HashMap")({"trainParam": "true", **options})
        models[-1].load(folder, None, settings)
        return models[-1]

    yield load
    for model in models:
        model.close()


def forward(model, *inputs):
    store = jpype.JClass("ai.djl.training.ParameterStore")(model.getNDManager(), False)
    return model.getBlock().forward(store, djl.ndlist(*inputs), True)


def weights_of(model):
    return {str(p.getName()): p for p in model.getBlock().getParameters().values()}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "recurrent"])
def test_gradients_are_those_of_the_layer_whatever_is_frozen(paddle, net, load, kind):
    layer, folder = net[kind]
    layer.gru.train()  # Paddle's own has no gradient otherwise.
    image = paddle.to_tensor(IMAGES, stop_gradient=False)
    result = layer.forward(image, paddle.to_tensor(IDS))
    (result[0] if kind == "plain" else result).sin().sum().backward()
    expected = {p.name: p.grad.numpy() for p in layer.parameters() if p.grad is not None}
    model = load(folder)
    manager, weights = model.getNDManager(), weights_of(model)
    assert set(weights) == set(expected)
    for frozen in ([], [name for name in weights if "conv" in name], list(weights)):
        model.getBlock().freezeParameters(True, lambda p, frozen=frozen: p.getName() in frozen)
        inputs = djl.create(manager, IMAGES), djl.create(manager, IDS)
        inputs[0].setRequiresGradient(True)
        with manager.getEngine().newGradientCollector() as collector:
            collector.zeroGradients()
            first = forward(model, *inputs).head()
            forward(model, inputs[0].mul(2), inputs[1])  # A later run must not disturb it.
            collector.backward(first.sin())
        found = {name: p.getArray() for name, p in weights.items() if name not in frozen}
        for name, array in {**found, "image": inputs[0]}.items():
            wanted = expected.get(name, image.grad.numpy())
            np.testing.assert_allclose(djl.read(array.getGradient()), wanted, 1e-4, 1e-5)


@pytest.mark.slow
def test_a_trained_model_is_saved_as_one_that_paddle_loads(java, paddle, net, load, tmp_path):
    model, training = load(net["plain"][1]), java("ai.djl.training.DefaultTrainingConfig")
    manager, (frozen, *others) = model.getNDManager(), weights_of(model).values()
    frozen.freeze(True)
    before = [djl.read(p.getArray()) for p in (frozen, others[-1])]
    inputs = djl.ndlist(djl.create(manager, IDS), djl.create(manager, IMAGES))
    inputs.get(0).setName("ids"), inputs.get(1).setName("image")
    with model.newTrainer(training(java("ai.djl.training.loss.Loss").l2Loss())) as trainer:
        with trainer.newGradientCollector() as collector:
            collector.backward(trainer.forward(inputs).head().square())
        trainer.step()
        ours = djl.read(trainer.evaluate(inputs).head())
    assert (djl.read(frozen.getArray()) == before[0]).all()
    assert (djl.read(others[-1].getArray()) != before[1]).all()
    model.save(tmp_path / "new folder", "tuned")
    theirs = paddle.jit.load(str(tmp_path / "new folder" / "tuned"))(IMAGES, IDS)
    np.testing.assert_allclose(theirs[0].numpy(), ours, 1e-5, 1e-5)


@pytest.mark.slow
def test_a_model_of_the_older_format_can_be_trained(load, paddle_models, tmp_path):
    model, rows = load(paddle_models / "pdmodel" / "dense"), np.arange(8, dtype="f4").reshape(2, 4)
    manager, (bias, weight) = model.getNDManager(), weights_of(model).values()
    with manager.getEngine().newGradientCollector() as collector:
        collector.backward(forward(model, djl.create(manager, rows)).head())
    assert djl.read(weight.getArray().getGradient()).T.tolist() == [[4, 6, 8, 10]] * 3
    bias.getArray().addi(1)
    model.save(tmp_path, "again")
    assert [djl.read(p.getArray()).min() for p in weights_of(load(tmp_path)).values()] == [2, 0]


@pytest.mark.parametrize("form", ["json", "pdmodel"])
def test_what_an_earlier_release_tuned_and_saved_still_opens(java, load, form):
    folder = ROOT / "tests" / "data" / "346a63d" / "tuned" / form
    answers, base = np.load(folder / "answers.npz"), load(folder)
    image = djl.create(base.getNDManager(), answers["image"])
    np.testing.assert_allclose(djl.read(forward(base, image).head()), answers["base"], 1e-5)
    with java("ai.djl.Model").newInstance("whole", "NDBridge") as whole:
        head = java("ai.djl.nn.core.Linear").builder().setUnits(2).build()
        whole.setBlock(java("ai.djl.nn.SequentialBlock")().add(base.getBlock()).add(head))
        whole.load(folder)
        np.testing.assert_allclose(djl.read(forward(whole, image).head()), answers["whole"], 1e-4)


def test_a_weight_that_changes_before_backward_is_an_error(net, load):
    model = load(net["plain"][1])
    manager = model.getNDManager()
    with manager.getEngine().newGradientCollector() as collector:
        result = forward(model, djl.create(manager, IMAGES), djl.create(manager, IDS)).head()
        weights_of(model)["linear_0.w_0"].getArray().stopGradient().addi(1)
        with pytest.raises(jpype.JException, match="changed in place"):
            collector.backward(result)


def test_a_picture_that_is_too_small_is_refused(paddle, load, tmp_path):
    nn = paddle.nn
    layer = nn.Sequential(nn.Conv2D(1, 2, 5), nn.MaxPool2D(2), nn.Conv2D(2, 2, 5))
    model = load(save(paddle, layer, tmp_path, paddle.static.InputSpec([-1, 1, -1, -1])))
    small, large = (djl.create(model.getNDManager(), np.ones((1, 1, n, n), "f4")) for n in (8, 14))
    with pytest.raises(jpype.JException, match="too small for the model: its conv2d") as refusal:
        forward(model, small)
    assert isinstance(refusal.value, jpype.JClass("java.lang.IllegalArgumentException"))
    assert djl.read(forward(model, large).head()).shape == (1, 2, 1, 1)


@pytest.mark.parametrize("bad", [100, 30_000, -1])
def test_an_id_past_the_table_is_refused(load, zoo, bad):
    model = load(zoo / "padded")
    with pytest.raises(jpype.JException, match="an id is out of range"):
        forward(model, djl.create(model.getNDManager(), np.array([1, bad])))


def test_the_row_for_padding_does_not_learn(load, zoo):
    model = load(zoo / "padded")
    manager, (table,) = model.getNDManager(), weights_of(model).values()
    with manager.getEngine().newGradientCollector() as collector:
        collector.backward(forward(model, djl.create(manager, np.array([0, 2, 2]))).head())
    assert djl.read(table.getArray().getGradient())[:4, 0].tolist() == [0, 0, 2, 0]


def test_a_model_that_cannot_be_trained_says_why(net, load, paddle_models):
    for folder, options, reason in [
        (paddle_models / "json" / "reshape", {}, "no weights"),
        (paddle_models / "json" / "counter", {}, "changes its own parameters"),
        (paddle_models / "json" / "ruleless", {}, "its op thresholded_relu has no rule"),
        (net["plain"][1], {"workers": "1"}, "another process"),
        (net["plain"][1], {"runtime": "python"}, "only for Paddle and ONNX models"),
        (net["plain"][1], {"trainParam": "maybe"}, "true or false"),
    ]:
        with pytest.raises(jpype.JException, match=reason):
            load(folder, **options)
    with pytest.raises(jpype.JException, match="trainParam=true"):
        load(net["plain"][1], trainParam="false").newTrainer(None)


def test_the_shapes_of_the_outputs_are_found_by_running(load, paddle_models):
    block = load(paddle_models / "json" / "conv").getBlock()
    for batch in (2, -1):
        (found,) = block.getOutputShapes([djl.shape(batch, 3, 5, 9)])
        assert found == djl.shape(batch, 4, 3, 7)
    # This asks with open sides, and while it holds the GIL.
    assert str(block).endswith("-> (-1, 4, -1, -1)")


def test_it_has_a_queue_like_any_model_and_gives_back_all_its_memory(java, load, paddle_models):
    before = ndbridge.memory_stats()["owned_bytes"]
    model = load(paddle_models / "json" / "dense", timeout="60")
    rows = djl.create(model.getNDManager(), np.ones((1, 4), "f4"))
    with model.newPredictor(java("ai.djl.translate.NoopTranslator")()) as predictor:
        assert djl.read(predictor.predict(djl.ndlist(rows)).head()).tolist() == [[19, 23, 27]]
    assert java("org.ndbridge.NDBridgeModels").countsOf(model).getDone() == 1
    model.close()
    assert ndbridge.memory_stats()["owned_bytes"] <= before


def test_an_onnx_model_learns_and_is_saved_as_one(java, load, tmp_path):
    graph = """(float[N, 2] x) => (float[N, 1] y) {
        product = Gemm(x, weight, bias)
        y = Mul(product, two)
    }"""
    start = {"weight": np.zeros((2, 1), "f4"), "bias": np.zeros(1, "f4"), "two": np.float32(2)}
    model = load(onnx_models.save(tmp_path / "line.onnx", graph, **start))
    assert list(weights_of(model)) == ["weight", "bias"]
    x = np.random.default_rng(0).normal(size=(32, 2)).astype("f4")
    y = x @ np.float32([[3], [-1]]) + 1
    rate = java("ai.djl.training.tracker.Tracker").fixed(0.1)
    sgd = java("ai.djl.training.optimizer.Optimizer").sgd().setLearningRateTracker(rate).build()
    loss = java("ai.djl.training.loss.Loss").l2Loss()
    config = java("ai.djl.training.DefaultTrainingConfig")(loss).optOptimizer(sgd)
    with model.newTrainer(config) as trainer:
        batch = [djl.create(trainer.getManager(), each) for each in (x, y)]
        for _ in range(60):
            java("org.ndbridge.programs.Training").step(trainer, *batch)
    model.save(tmp_path / "saved", "line")
    with ndbridge.load_model(tmp_path / "saved" / "line.onnx") as saved:
        np.testing.assert_allclose(saved.predict(x), y, atol=1e-3)


@pytest.mark.slow
def test_it_needs_no_paddle(paddle_models, tmp_path):
    script = """
        import sys, jpype, ndbridge
        sys.modules["paddle"] = None
        ndbridge.start_jvm()
        path, options = jpype.JClass("java.nio.file.Path").of, jpype.JClass("java.util.Map").of
        with jpype.JClass("ai.djl.Model").newInstance("dense", "NDBridge") as model:
            model.load(path(sys.argv[1]), None, options("trainParam", "true"))
            block, manager = model.getBlock(), model.getNDManager()
            store = jpype.JClass("ai.djl.training.ParameterStore")(manager, False)
            rows = jpype.JClass("ai.djl.ndarray.NDList")(manager.eye(4))
            with manager.getEngine().newGradientCollector() as collector:
                collector.backward(block.forward(store, rows, True).head())
            print(*block.getParameters().valueAt(0).getArray().getGradient().toFloatArray())
            model.save(path(sys.argv[2]), None)
    """
    command = python_command(script, paddle_models / "json" / "dense", tmp_path)
    assert output_of(run(*command)).split() == ["4.0"] * 3
    assert {file.name for file in tmp_path.iterdir()} == {"dense.json", "dense.pdiparams"}


def test_a_model_without_the_option_does_not_cut_a_gradient_in_silence(load, paddle_models):
    model = load(paddle_models / "json" / "dense", trainParam="false")
    rows = djl.create(model.getNDManager(), np.ones((1, 4), "f4"))
    rows.setRequiresGradient(True)
    with model.getNDManager().getEngine().newGradientCollector() as collector:
        collector.backward(forward(model, rows.stopGradient()).head().sum().mul(rows))
        assert djl.read(rows.getGradient()).tolist() == [[69] * 4]
        with pytest.raises(jpype.JException, match="no gradient flows back through this model"):
            collector.backward(forward(model, rows).head().sum().mul(rows))


@pytest.mark.slow
def test_the_example_raises_the_accuracy_on_unseen_pictures(tmp_path):
    example = ROOT / "examples" / "fine-tune"
    output_of(run(sys.executable, example / "pictures.py", tmp_path))
    command = java_command(example / "FineTune.java", RESNET, tmp_path, tmp_path / "saved")
    printed = output_of(run(*command))
    before, after = map(float, re.findall(r"accuracy on unseen pictures \w+: (\S+)", printed))
    print(printed)
    assert after >= max(0.85, before + 0.2), printed
    saved = {file.name for file in (tmp_path / "saved").iterdir()}
    assert saved == {"resnet.json", "resnet.pdiparams", "classifier-0000.params"}
