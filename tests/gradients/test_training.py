"""DJL's Trainer, losses and optimizers, against the PyTorch engine where that has them."""

import jpype
import numpy as np
import pytest

from support import djl

ENGINES = ("PyTorch", "NDBridge")


def optimizer(java, name, rate=0.05, **settings):
    builder = getattr(java("ai.djl.training.optimizer.Optimizer"), name)()
    tracker = java("ai.djl.training.tracker.Tracker").fixed(rate)
    for setter in ("setLearningRateTracker", "optLearningRateTracker"):
        if hasattr(builder, setter):
            getattr(builder, setter)(tracker)
    for setter, value in settings.items():
        getattr(builder, setter)(value)
    return builder.build()


def losses(java, engine, network, shape, update, frozen=False):
    rng, training = np.random.default_rng(0), java("org.ndbridge.programs.Training")
    with java("ai.djl.Model").newInstance(network, engine) as model:
        model.setBlock(training.network(network))
        with training.trainer(model, update, djl.shape(*shape)) as trainer:
            parameters = list(model.getBlock().getParameters().values())
            for parameter in parameters:
                array = parameter.getArray()
                if "running" not in str(parameter.getName()):
                    values = rng.normal(0, 0.3, array.size()).astype("f4")
                    array.stopGradient().set(
                        jpype.JClass("ai.djl.ndarray.index.NDIndex")("..."),
                        djl.create(model.getNDManager(), values).reshape(array.getShape()),
                    )
            parameters[0].freeze(frozen)
            before, manager = djl.read(parameters[0].getArray()), trainer.getManager()
            x, y = rng.normal(size=(4, *shape)).astype("f4"), rng.integers(0, 10, (4, shape[0]))
            batches = [
                (djl.create(manager, x[n % 4]), djl.create(manager, y[n % 4])) for n in range(20)
            ]
            found = [training.step(trainer, *batch) for batch in batches]
            assert (djl.read(parameters[0].getArray()) == before).all() == frozen
            return found


@pytest.mark.parametrize(
    ("network", "shape", "name", "settings", "frozen"),
    [
        ("mlp", (8, 5), "sgd", {"optMomentum": 0.9, "optWeightDecays": 0.01}, False),
        ("mlp", (8, 5), "adamW", {"optWeightDecays": 0.1}, True),
        ("cnn", (8, 2, 8, 8), "sgd", {}, False),
        ("lstm", (8, 5, 3), "adam", {"optWeightDecays": 0.01}, False),
        ("attention", (4, 3, 8), "sgd", {}, False),
    ],
)
def test_twenty_steps_follow_the_pytorch_engine(java, network, shape, name, settings, frozen):
    theirs, ours = (
        losses(java, e, network, shape, optimizer(java, name, **settings), frozen) for e in ENGINES
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert ours[-4] < ours[0]


def nag(w, g, s):
    s[0] = 0.5 * s[0] + g
    return 0.05 * (g + 0.5 * s[0])


def adagrad(w, g, s):
    s[0] += g * g
    return 0.05 * g / (np.sqrt(s[0]) + 1e-8)


def adadelta(w, g, s):
    s[0] = 0.9 * s[0] + 0.1 * g * g
    step = np.sqrt((s[1] + 1e-8) / (s[0] + 1e-8)) * g
    s[1] = 0.9 * s[1] + 0.1 * step * step
    return step


def rmsprop(w, g, s):
    s[0] = 0.9 * s[0] + 0.1 * g * g
    return 0.05 * g / (np.sqrt(s[0]) + 1e-8)


def centered(w, g, s):
    s[0], s[1] = 0.9 * s[0] + 0.1 * g * g, 0.9 * s[1] + 0.1 * g
    s[2] = 0.9 * s[2] + 0.05 * g / np.sqrt(s[0] - s[1] ** 2 + 1e-8)
    return s[2]


@pytest.mark.parametrize(
    ("name", "settings", "rule"),
    [
        ("sgd", {}, lambda w, g, s: 0.05 * g),
        ("nag", {"setMomentum": 0.5}, nag),
        ("adagrad", {}, adagrad),
        ("adadelta", {}, adadelta),
        ("rmsprop", {}, rmsprop),
        ("rmsprop", {"optCentered": True}, centered),
    ],
)
def test_an_update_follows_its_published_rule(java, jmanager, name, settings, rule):
    update = optimizer(
        java, name, optClipGrad=1.0, optWeightDecays=0.1, setRescaleGrad=0.5, **settings
    )
    start = np.array([1, -2, 0.5])
    weight, expected, states = djl.create(jmanager, start), start.copy(), np.zeros((3, 3))
    for gradient in np.array([[4, -6, 0.2], [-1, 1, 3], [0.5, 0, -9]]):
        update.update("w", weight, djl.create(jmanager, gradient))
        expected -= rule(expected, np.clip(gradient / 2, -1, 1) + 0.1 * expected, states)
    np.testing.assert_allclose(djl.read(weight) - start, expected - start, rtol=1e-4)


@pytest.mark.parametrize(("name", "expected"), [("adagrad", 0.88109), ("rmsprop", 0.77063)])
def test_epsilon_is_added_outside_the_root_as_the_javadoc_says(java, jmanager, name, expected):
    update, weight = optimizer(java, name, 0.1, optEpsilon=1.0), jmanager.ones(djl.shape(1))
    for _ in range(2):
        update.update("w", weight, djl.create(jmanager, np.float32([2])))
    assert weight.getFloat(0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", "sgd nag adam adamW adagrad adadelta rmsprop".split())
def test_neither_a_weight_without_axes_nor_a_clip_of_zero_changes_an_update(java, jmanager, name):
    def trained(shape, **settings):
        update = optimizer(java, name, **settings, **{"setMomentum": 0.5} if name == "nag" else {})
        weight, counts = jmanager.ones(djl.shape(*shape)), []
        for gradient in [2, 0, -1]:
            with djl.create(jmanager, np.full(shape, gradient, "f4")) as slope:
                update.update("w", weight, slope)
            counts.append(len(jmanager.getManagedArrays()))
        return djl.read(weight).item(), np.diff(counts).tolist()

    assert trained(()) == trained((1,), optClipGrad=0.0) == trained((1,))
    assert trained((1,))[0] != 1


@pytest.mark.parametrize("units", [3, 5, 10, 37])
@pytest.mark.parametrize("side", [1, 3, 13])
def test_units_with_equal_weights_give_equal_scores(manager, units, side):
    """Or the softmax of a network that starts from ones has a winner, and its gradients cancel."""
    for seed in range(5):
        x = np.random.default_rng(seed).random((1, 512, side, side), "f4")
        maps = manager.create(x).convolution(manager.ones((units, 512, 1, 1)))
        rows = manager.create(x[0].reshape(512, -1).T).linear(manager.ones((units, 512)))
        for scores in np.asarray(maps).reshape(units, -1), np.asarray(rows).T:
            assert (scores == scores[0]).all()
            np.testing.assert_allclose(scores[0], x.sum(1).ravel(), rtol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        f"{name}Loss"
        for name in "l1 l2 hinge sigmoidBinaryCrossEntropy softmaxCrossEntropy quantileL1".split()
    ],
)
def test_a_loss_and_its_gradient_agree_with_the_pytorch_engine(java, name):
    rng, results = np.random.default_rng(0), []
    scores = rng.normal(size=(4, 3)).astype("f4")
    labels = rng.integers(0, 2, (4,) if "softmax" in name else (4, 3)).astype("f4")
    loss = getattr(java("ai.djl.training.loss.Loss"), name)(*[0.3] * ("quantile" in name))
    for engine in map(java("ai.djl.engine.Engine").getEngine, ENGINES):
        with engine.newBaseManager() as manager, engine.newGradientCollector() as collector:
            leaf = djl.create(manager, scores)
            leaf.setRequiresGradient(True)
            value = loss.evaluate(djl.ndlist(djl.create(manager, labels)), djl.ndlist(leaf))
            collector.backward(value)
            results.append(np.append(djl.read(leaf.getGradient()), djl.read(value)))
    np.testing.assert_allclose(*results, atol=1e-5)


def test_the_losses_that_need_ops_which_the_pytorch_engine_lacks(java, jmanager):
    rng, loss = np.random.default_rng(0), java("ai.djl.training.loss.Loss")
    anchors = djl.create(jmanager, np.array([[[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]]], "f4"))
    leaves = [djl.create(jmanager, rng.normal(size=s).astype("f4")) for s in [(1, 2, 3), (1, 8)]]
    for leaf in leaves:
        leaf.setRequiresGradient(True)
    box = djl.create(jmanager, np.array([[[1, 0.1, 0, 0.5, 0.5]]], "f4"))
    tokens = djl.ndlist(
        djl.create(jmanager, np.array([[1, 2]])), djl.create(jmanager, np.array([1]))
    )
    with jmanager.getEngine().newGradientCollector() as collector:
        collector.backward(
            loss.maskedSoftmaxCrossEntropyLoss().evaluate(tokens, djl.ndlist(leaves[0]))
        )
        assert djl.read(leaves[0].getGradient()).any(-1).tolist() == [[True, False]]
        detection = java("ai.djl.training.loss.SingleShotDetectionLoss")()
        collector.backward(detection.evaluate(djl.ndlist(box), djl.ndlist(anchors, *leaves)))
    assert djl.read(leaves[1].getGradient()).reshape(2, 4).any(-1).tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "spread"),
    [("Xavier", 0.1), ("Normal", 0.01), ("TruncatedNormal", 0.0088), ("Uniform", 0.0404)],
)
def test_an_initializer_has_its_spread(java, jmanager, name, spread):
    initializer = java(f"ai.djl.training.initializer.{name}Initializer")()
    values = initializer.initialize(jmanager, djl.shape(200, 200), djl.data_type("float32"))
    assert djl.read(values).std() == pytest.approx(spread, rel=0.05)
