"""Paddle models that were loaded with trainParam, against the layers that they were saved from."""

import re
import sys

import jpype
import numpy as np
import pytest

from ndbridge.kernels.paddle.loader import import_paddle
from support import RESNET, ROOT, djl, java_command, output_of, run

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
            np.testing.assert_allclose(djl.read(array.getGradient()), wanted, 1e-4, 1e-6)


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
    np.testing.assert_allclose(theirs[0].numpy(), ours, rtol=1e-5)


def test_a_model_of_the_older_format_can_be_trained(load, paddle_models, tmp_path):
    model, rows = load(paddle_models / "pdmodel" / "dense"), np.arange(8, dtype="f4").reshape(2, 4)
    manager, (bias, weight) = model.getNDManager(), weights_of(model).values()
    with manager.getEngine().newGradientCollector() as collector:
        collector.backward(forward(model, djl.create(manager, rows)).head())
    assert djl.read(weight.getArray().getGradient()).T.tolist() == [[4, 6, 8, 10]] * 3
    bias.getArray().addi(1)
    model.save(tmp_path, "again")
    assert [djl.read(p.getArray()).min() for p in weights_of(load(tmp_path)).values()] == [2, 0]


def test_a_weight_that_changes_before_backward_is_an_error(net, load):
    model = load(net["plain"][1])
    manager = model.getNDManager()
    with manager.getEngine().newGradientCollector() as collector:
        result = forward(model, djl.create(manager, IMAGES), djl.create(manager, IDS)).head()
        next(iter(weights_of(model).values())).getArray().stopGradient().addi(1)
        with pytest.raises(jpype.JException, match="changed in place"):
            collector.backward(result)


def test_a_picture_that_is_too_small_is_refused(paddle, load, tmp_path):
    nn = paddle.nn
    layer = nn.Sequential(nn.Conv2D(1, 2, 5), nn.MaxPool2D(2), nn.Conv2D(2, 2, 5))
    model = load(save(paddle, layer, tmp_path, paddle.static.InputSpec([-1, 1, -1, -1])))
    with pytest.raises(jpype.JException, match="too small for the model: its conv2d"):
        forward(model, djl.create(model.getNDManager(), np.ones((1, 1, 8, 8), "f4")))


def test_a_model_that_cannot_be_trained_says_why(net, load, paddle_models):
    for folder, options, reason in [
        (paddle_models / "json" / "reshape", {}, "no weights"),
        (net["plain"][1], {"workers": "1"}, "another process"),
        (net["plain"][1], {"runtime": "python"}, "only for models that Paddle saved"),
        (net["plain"][1], {"trainParam": "maybe"}, "true or false"),
    ]:
        with pytest.raises(jpype.JException, match=reason):
            load(folder, **options)
    with pytest.raises(jpype.JException, match="trainParam=true"):
        load(net["plain"][1], trainParam="false").newTrainer(None)


def test_a_model_without_the_option_does_not_cut_a_gradient_in_silence(load, paddle_models):
    model = load(paddle_models / "json" / "dense", trainParam="false")
    rows = djl.create(model.getNDManager(), np.ones((1, 4), "f4"))
    rows.setRequiresGradient(True)
    with model.getNDManager().getEngine().newGradientCollector() as collector:
        collector.backward(forward(model, rows.stopGradient()).head().sum().mul(rows))
        assert djl.read(rows.getGradient()).tolist() == [[69] * 4]
        with pytest.raises(jpype.JException, match="no gradient flows back through this model"):
            collector.backward(forward(model, rows).head().sum().mul(rows))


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
