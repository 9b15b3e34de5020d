package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.NoopTranslator;

import org.junit.jupiter.api.Test;
import org.ndbridge.programs.Training;

import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;

/** Collectors on several threads, and on small stacks. */
class CollectorTest extends EngineTest {

    @Test
    void aCollectorThatIsDroppedUnclosedMakesWay() {
        NDArray weight = manager.ones(new Shape(1));
        weight.setRequiresGradient(true);
        for (int factor = 1; factor <= 3; factor++) {
            manager.getEngine().newGradientCollector().backward(weight.mul(factor));
            assertEquals(factor, weight.getGradient().getFloat());
        }
        try (GradientCollector open = manager.getEngine().newGradientCollector()) {
            assertThrows(IllegalStateException.class, manager.getEngine()::newGradientCollector);
            open.backward(weight.mul(5));
        }
        assertEquals(5, weight.getGradient().getFloat());
    }

    private static final Shape BATCH = new Shape(4, 2, 8, 8);

    @Test
    void aLongChainNeedsNoStack() throws Exception {
        NDArray x = leaf();
        Callable<Void> chain =
                () -> {
                    try (GradientCollector collector = newCollector()) {
                        NDArray sum = x.add(0);
                        for (int i = 0; i < 100_000; i++) {
                            try (NDArray before = sum) {
                                sum = before.add(1);
                            }
                        }
                        collector.backward(sum);
                        sum.close();
                    }
                    return null;
                };
        start(chain).get();
        assertEquals(1, x.getGradient().getFloat());
    }

    @Test
    void anLstmRunsOverAThousandSteps() {
        Block block = Training.network("lstm");
        NDArray steps = manager.ones(new Shape(1, 1000, 3));
        block.initialize(manager, DataType.FLOAT32, steps.getShape());
        steps.setRequiresGradient(true);
        try (GradientCollector collector = newCollector()) {
            ParameterStore store = new ParameterStore(manager, false);
            collector.backward(block.forward(store, new NDList(steps), true).head());
        }
        assertTrue(steps.getGradient().abs().sum().getFloat() > 0);
    }

    @Test
    void eachThreadHasOneCollector() throws Exception {
        NDArray mine = leaf();
        NDArray theirs = leaf();
        Callable<Void> descend =
                () -> {
                    try (GradientCollector collector = newCollector()) {
                        collector.zeroGradients();
                        collector.backward(theirs.mul(3));
                    }
                    theirs.subi(theirs.getGradient());
                    return null;
                };
        try (GradientCollector collector = newCollector()) {
            assertThrows(IllegalStateException.class, this::newCollector);
            assertThrows(IllegalStateException.class, () -> mine.addi(1));
            collector.backward(start(() -> mine.mul(2)).get());
            start(descend).get();
        }
        assertEquals(2, mine.getGradient().getFloat());
        assertEquals(-2, theirs.getFloat());
    }

    @Test
    void servingABlockWhileItTrainsDisturbsNeither() throws Exception {
        assertArrayEquals(losses(false), losses(true));
    }

    private float[] losses(boolean serves) throws Exception {
        manager.getEngine().setRandomSeed(0);
        try (Model model = Model.newInstance("shared", manager.getEngine().getEngineName())) {
            model.setBlock(Training.network("cnn"));
            Optimizer sgd = Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.01f)).build();
            try (Trainer trainer = Training.trainer(model, sgd, BATCH)) {
                NDArray images = manager.randomNormal(BATCH);
                NDArray labels = manager.arange(4);
                AtomicBoolean serving = new AtomicBoolean(serves);
                Future<Void> server = start(() -> serve(model, serving));
                float[] losses = new float[100];
                try {
                    for (int i = 0; i < losses.length; i++) {
                        losses[i] = Training.step(trainer, images, labels);
                    }
                } finally {
                    serving.set(false);
                    server.get();
                }
                return losses;
            }
        }
    }

    private static Void serve(Model model, AtomicBoolean serving) throws Exception {
        try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator())) {
            while (serving.get()) {
                try (NDManager scope = model.getNDManager().newSubManager()) {
                    NDArray scores = predictor.predict(new NDList(scope.ones(BATCH))).head();
                    assertEquals(4, scores.muli(2).softmax(1).sum().getFloat(), 1e-4);
                }
            }
        }
        return null;
    }

    private static <T> Future<T> start(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        new Thread(null, task, "small stack", 256 << 10).start();
        return task;
    }

    private NDArray leaf() {
        NDArray array = manager.ones(new Shape(1));
        array.setRequiresGradient(true);
        return array;
    }

    private GradientCollector newCollector() {
        return manager.getEngine().newGradientCollector();
    }
}
