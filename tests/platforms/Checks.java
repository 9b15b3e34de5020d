import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.core.Linear;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.TranslateException;

import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** The Java side of suite.py. Prints one line for each check, and exits with calls in flight. */
public final class Checks {

    private static final PrintStream OUT =
            new PrintStream(System.out, true, StandardCharsets.UTF_8);
    private static final NDManager MANAGER = NDManager.newBaseManager("NDBridge");

    private Checks() {}

    /** Takes the folder of a Python model. */
    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[0]);
        check("arithmetic", () -> MANAGER.arange(6f).reshape(2, 3).sum(new int[] {0}).toArray());
        check("longs", () -> MANAGER.create(new long[] {1L << 40}).add(1L << 33).toArray());
        check("text", () -> MANAGER.create("\u4e2d\u6587 \u00e9").toStringArray());
        check("borrowed", Checks::borrow);
        check("small stack", () -> start(Checks::invert, 256 << 10).get());
        check("threads", Checks::countOnThreads);
        check("training", Checks::train);
        check("model", () -> predict(folder, Map.of(), 1));
        check("workers", () -> predict(folder, Map.of("workers", "1"), 1, -1, 2));
        check("saved", () -> saveLoadAndDelete(folder));
        Runtime.getRuntime()
                .addShutdownHook(new Thread(() -> check("hook", () -> MANAGER.eye(2).toArray())));
        start(Checks::multiplyForEver, 0);
        Thread.sleep(300);
        System.exit(7);
    }

    private static void check(String name, Callable<Object> work) {
        Object result;
        try {
            result = work.call();
        } catch (Exception e) {
            e.printStackTrace();
            result = e;
        }
        Object[] items = result instanceof Object[] ? (Object[]) result : new Object[] {result};
        OUT.println(name + ": " + Arrays.toString(items));
    }

    private static <T> FutureTask<T> start(Callable<T> work, long stackBytes) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread thread = new Thread(null, task, "check", stackBytes);
        thread.setDaemon(true);
        thread.start();
        return task;
    }

    private static float borrow() throws InterruptedException {
        int count = 16 << 20;
        NDArray array =
                MANAGER.create(
                        ByteBuffer.allocateDirect(4 * count)
                                .order(ByteOrder.nativeOrder())
                                .putFloat(4 * (count - 1), 5),
                        new Shape(count),
                        DataType.FLOAT32);
        System.gc();
        Thread.sleep(200);
        return array.getFloat(count - 1);
    }

    private static float invert() {
        return MANAGER.eye(150).mul(2).inverse().sum().getFloat();
    }

    /** A request or a reply that one thread sees half written gives a wrong sum. */
    private static long countOnThreads() throws Exception {
        List<FutureTask<Long>> tasks = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            long step = i;
            tasks.add(start(() -> count(step), 0));
        }
        long total = 0;
        for (FutureTask<Long> task : tasks) {
            total += task.get();
        }
        return total;
    }

    private static long count(long step) {
        try (NDManager scope = MANAGER.newSubManager()) {
            NDArray sum = scope.create(0L);
            for (int i = 0; i < 1000; i++) {
                sum = sum.add(step);
            }
            return sum.getLong();
        }
    }

    /** Learns y = 3x + 1, and returns the answer for 2. */
    private static long train() {
        Optimizer sgd = Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.5f)).build();
        Loss loss = Loss.l2Loss();
        try (Model model = Model.newInstance("line", "NDBridge")) {
            model.setBlock(Linear.builder().setUnits(1).build());
            try (Trainer trainer =
                    model.newTrainer(new DefaultTrainingConfig(loss).optOptimizer(sgd))) {
                trainer.initialize(new Shape(1, 1));
                NDArray x = MANAGER.create(new float[][] {{-1}, {1}, {2}, {-2}});
                NDList y = new NDList(x.mul(3).add(1));
                for (int i = 0; i < 30; i++) {
                    try (GradientCollector collector = trainer.newGradientCollector()) {
                        collector.backward(loss.evaluate(y, trainer.forward(new NDList(x))));
                    }
                    trainer.step();
                }
                return Math.round(1000 * trainer.evaluate(new NDList(x)).head().getFloat(2, 0));
            }
        }
    }

    private static Object[] predict(Path folder, Map<String, String> options, float... inputs)
            throws Exception {
        Criteria<NDList, NDList> criteria =
                Criteria.builder()
                        .setTypes(NDList.class, NDList.class)
                        .optEngine("NDBridge")
                        .optModelPath(folder)
                        .optOptions(new HashMap<>(options))
                        .optOption("runtime", "python")
                        .build();
        Object[] results = new Object[inputs.length];
        try (ZooModel<NDList, NDList> model = criteria.loadModel();
                Predictor<NDList, NDList> predictor = model.newPredictor()) {
            for (int i = 0; i < inputs.length; i++) {
                try {
                    NDArray input = MANAGER.full(new Shape(1 << 18), inputs[i]);
                    results[i] = predictor.predict(new NDList(input)).head().min().getFloat();
                } catch (TranslateException e) {
                    results[i] = e.getCause().getMessage();
                }
            }
        }
        return results;
    }

    /** Windows refuses to delete a file that is open. */
    private static Object[] saveLoadAndDelete(Path folder) throws Exception {
        Path file = Files.write(folder.resolve("a.ndlist"), new NDList(MANAGER.ones(new Shape(2))).encode());
        NDList loaded = MANAGER.load(file);
        Files.delete(file);
        Files.move(folder, folder.resolveSibling("moved"));
        return loaded.head().toArray();
    }

    private static Void multiplyForEver() {
        NDArray matrix = MANAGER.eye(200);
        while (true) {
            matrix.matMul(matrix).close();
        }
    }
}
