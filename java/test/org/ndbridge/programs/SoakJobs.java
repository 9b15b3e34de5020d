package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.translate.NoopTranslator;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The work that runs beside the array calls in the soak test. Each job checks its own result. */
@SuppressWarnings("rawtypes")
public final class SoakJobs {

    private SoakJobs() {}

    /** Returns a job that runs the dense test model. The manager closes the model. */
    public static Callable<?> predictions(NDManager manager, Path folder) throws Exception {
        Model model = Model.newInstance("dense", "NDBridge");
        model.load(folder);
        manager.attachInternal(UUID.randomUUID().toString(), model);
        Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator());
        return () -> {
            int rows = ThreadLocalRandom.current().nextInt(1, 200);
            float[] values = new float[4 * rows];
            Arrays.fill(values, rows);
            float[] expected = new float[3 * rows];
            for (int i = 0; i < expected.length; i++) {
                expected[i] = (18 + 4 * (i % 3)) * rows + 1;
            }
            try (NDManager scope = manager.newSubManager()) {
                NDList input = new NDList(SoakRounds.borrow(scope, values).reshape(rows, 4));
                SoakRounds.check(predictor.predict(input).head().toFloatArray(), expected);
            }
            return null;
        };
    }

    static Object loadPaddle(Path folder) throws Exception {
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            return predictions(manager, folder).call();
        }
    }

    /** Returns a job that reads part of a stream of the numbers below a limit, and closes it. */
    static Callable<?> streams(NDManager manager, Path folder) throws Exception {
        ZooModel<Integer, Stream> model =
                Criteria.builder()
                        .setTypes(Integer.class, Stream.class)
                        .optModelPath(folder)
                        .optEngine("NDBridge")
                        .optOption("runtime", "python")
                        .build()
                        .loadModel();
        manager.attachInternal(UUID.randomUUID().toString(), model);
        return () -> {
            int wanted = ThreadLocalRandom.current().nextInt(1, 8);
            try (Predictor<Integer, Stream> predictor = model.newPredictor();
                    Stream<?> items = predictor.predict(5)) {
                List<?> actual = items.limit(wanted).collect(Collectors.toList());
                Stream<Long> expected = LongStream.range(0, 5).limit(wanted).boxed();
                if (!actual.equals(expected.collect(Collectors.toList()))) {
                    throw new AssertionError("the first " + wanted + " items were " + actual);
                }
            }
            return null;
        };
    }

    static Object loadPython(Path folder) throws Exception {
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            return streams(manager, folder).call();
        }
    }

    /** Returns a job that trains a network, and must meet the losses of an undisturbed run. */
    static Callable<?> training() {
        float[] undisturbed = losses();
        if (!(undisturbed[undisturbed.length - 1] < undisturbed[0])) {
            throw new AssertionError("the loss does not fall: " + Arrays.toString(undisturbed));
        }
        return () -> {
            SoakKernels.checkClose(losses(), undisturbed);
            return null;
        };
    }

    /** Runs a round of array calls on a thread that then ends: a virtual one, if Java has them. */
    static Object onNewThreads(NDManager manager) throws Exception {
        boolean virtual =
                Runtime.version().feature() >= 21 && ThreadLocalRandom.current().nextBoolean();
        String kind = virtual ? "newVirtualThreadPerTaskExecutor" : "newSingleThreadExecutor";
        ExecutorService thread = (ExecutorService) Executors.class.getMethod(kind).invoke(null);
        try {
            return thread.submit(new SoakRounds(manager, System.nanoTime())::next).get();
        } finally {
            thread.shutdown();
        }
    }

    private static float[] losses() {
        Shape batch = new Shape(8, 3, 12, 12);
        try (Model model = Model.newInstance("cnn", "NDBridge")) {
            model.setBlock(Training.network("cnn"));
            try (Trainer trainer = Training.trainer(model, Optimizer.adam().build(), batch)) {
                NDManager manager = trainer.getManager();
                for (Parameter parameter : model.getBlock().getParameters().values()) {
                    NDArray weights = parameter.getArray().stopGradient();
                    if (parameter.getType() == Parameter.Type.WEIGHT) {
                        weights.muli(0).addi(waves(manager, weights.getShape()).mul(0.1f));
                    }
                }
                NDArray data = waves(manager, batch);
                NDArray labels = manager.arange(8);
                float[] losses = new float[10];
                for (int i = 0; i < losses.length; i++) {
                    losses[i] = Training.step(trainer, data, labels);
                }
                return losses;
            }
        }
    }

    private static NDArray waves(NDManager manager, Shape shape) {
        return manager.arange((float) shape.size()).sin().reshape(shape);
    }
}
