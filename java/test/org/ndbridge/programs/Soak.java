package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.NoopTranslator;

import org.ndbridge.NDBridge;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;

import javax.management.ObjectName;

/** Many threads, ops and predictions, with every value checked. A wrong one ends the program. */
public final class Soak {

    private static final int THREADS = 16;
    private static final int PHASES = 20;
    private static final int OPS_A_ROUND = 10;

    private Soak() {}

    /** Takes the dense test model, and the numbers of ops, predictions and short-lived threads. */
    public static void main(String[] args) throws Exception {
        int rounds = Integer.parseInt(args[1]) / OPS_A_ROUND / THREADS / PHASES;
        int calls = (int) Math.ceil(Double.parseDouble(args[2]) / THREADS / PHASES);
        int threads = Integer.parseInt(args[3]) / PHASES;
        ExecutorService pool = Executors.newFixedThreadPool(THREADS);
        ExecutorService virtual = virtualThreads();
        try (NDManager manager = NDManager.newBaseManager()) {
            Callable<?> predict = predictions(manager, args[0]);
            for (int phase = 0; phase < PHASES; phase++) {
                List<Future<?>> tasks = new ArrayList<>();
                for (int i = 0; i < THREADS; i++) {
                    tasks.add(pool.submit(() -> work(manager, rounds, predict, calls)));
                }
                for (int i = 0; i < threads; i++) {
                    FutureTask<?> brief = new FutureTask<>(() -> work(manager, 1, predict, 0));
                    new Thread(brief).start();
                    tasks.add(brief);
                    if (virtual != null) {
                        tasks.add(virtual.submit(() -> work(manager, 1, predict, 1)));
                    }
                    if (i % THREADS == 0) {
                        brief.get();
                    }
                }
                for (Future<?> task : tasks) {
                    task.get();
                }
                System.out.println("resident " + residentBytes());
            }
        } finally {
            pool.shutdownNow();
        }
        System.out.println("left " + settle());
    }

    /** Returns a task that runs the dense model on a random number of rows, and checks it. */
    public static Callable<?> predictions(NDManager manager, String folder) throws Exception {
        Model model = Model.newInstance("dense");
        model.load(Path.of(folder));
        manager.attachInternal("model", model);
        List<Predictor<NDList, NDList>> predictors = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            predictors.add(model.newPredictor(new NoopTranslator()));
        }
        return () -> {
            int rows = ThreadLocalRandom.current().nextInt(1, 200);
            try (NDManager scope = manager.newSubManager()) {
                NDList input = new NDList(borrowed(scope, 4 * rows, rows).reshape(rows, 4));
                float[] output = predictors.get(rows % 4).predict(input).head().toFloatArray();
                check(output[output.length - 1], 26 * rows + 1);
            }
            return null;
        };
    }

    /** Returns the process's proportional set size, in which ZGC's heap counts once. */
    public static long residentBytes() throws IOException {
        String rollup = Files.readString(Path.of("/proc/self/smaps_rollup"));
        return 1024 * Long.parseLong(rollup.replaceAll("(?s).*\nPss: +(\\d+).*", "$1"));
    }

    /** Collects, even where System.gc() is off, until nothing is alive, and returns the counts. */
    public static Map<String, Long> settle() throws Exception {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        for (int i = 0; i < 100 && !NDBridge.leakReport().startsWith("No memory"); i++) {
            ManagementFactory.getPlatformMBeanServer().invoke(commands, "gcRun", null, null);
            Thread.sleep(100);
        }
        return NDBridge.memoryStats();
    }

    private static Object work(NDManager manager, int rounds, Callable<?> predict, int calls)
            throws Exception {
        for (int i = 0; i < Math.max(rounds, calls); i++) {
            if (i < rounds) {
                round(manager, i);
            }
            if (i < calls) {
                predict.call();
            }
        }
        return null;
    }

    /** Ten ops, whose views and exports outlive what they came from. */
    private static void round(NDManager manager, int number) {
        int size = ThreadLocalRandom.current().nextInt(2, 2000);
        float value = number % 100;
        ByteBuffer bytes;
        try (NDManager scope = manager.newSubManager()) {
            NDArray source = borrowed(scope, size, value);
            NDArray view = source.get("1:");
            source.close();
            NDArray result = view.add(view).muli(3).sub(view).neg().abs().reshape(1, -1);
            check(result.max().getFloat(), 5 * value);
            bytes = result.toByteBuffer(number % 20 == 0);
        }
        check(bytes.getFloat(4 * (size - 2)), 5 * value);
    }

    private static NDArray borrowed(NDManager manager, int size, float value) {
        ByteBuffer buffer = manager.allocateDirect(4 * size);
        for (int i = 0; i < size; i++) {
            buffer.putFloat(4 * i, value);
        }
        return manager.create(buffer, new Shape(size), DataType.FLOAT32);
    }

    private static void check(float actual, float expected) {
        if (actual != expected) {
            throw new AssertionError("read " + actual + ", not " + expected);
        }
    }

    private static ExecutorService virtualThreads() throws ReflectiveOperationException {
        return Runtime.version().feature() < 21
                ? null
                : (ExecutorService)
                        Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }
}
