package org.ndbridge.programs;

import ai.djl.ndarray.NDManager;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/**
 * Array calls on 16 threads, beside predictions, pages, training, streams, callers that give up,
 * and models that load and close. Every result is checked, and the first wrong one ends the
 * program.
 */
public final class Soak {

    private static final int THREADS = 16;
    private static final int SAMPLES = 200;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final ExecutorService helpers = Executors.newCachedThreadPool();
    private final Map<String, LongAdder> counts = new LinkedHashMap<>();
    private volatile boolean finished;

    private Soak() {}

    /** Takes the number of array calls, the test models, the OCR models, and what soak.py wrote. */
    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> fail(failure));
        Soak soak = new Soak();
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            soak.startJobs(manager, Path.of(args[1]), Path.of(args[3], "streamer"));
            soak.startCallers(manager, Path.of(args[2]), Path.of(args[3]));
            soak.callArrays(manager, Long.parseLong(args[0]));
        }
        soak.counts.forEach((name, count) -> System.out.println("count " + count + " " + name));
        System.out.println("left " + Footprint.settle());
    }

    private void startJobs(NDManager manager, Path zoo, Path streamer) throws Exception {
        for (String format : new String[] {"json", "pdmodel"}) {
            Path dense = zoo.resolve(format).resolve("dense");
            Callable<?> predict = SoakJobs.predictions(manager, dense);
            repeat("Predictions of compiled models", 20, predict);
            repeat("Predictions of compiled models", 20, predict);
            repeat("Compiled models loaded and closed", 3000, () -> SoakJobs.loadPaddle(dense));
        }
        repeat("Training runs of 10 steps", 500, SoakJobs.training());
        repeat("Runs of compiled kernels on large arrays", 200, () -> SoakKernels.run(manager));
        repeat("Streams", 50, SoakJobs.streams(manager, streamer));
        repeat("Python models loaded and closed", 1000, () -> SoakJobs.loadPython(streamer));
        repeat("Short-lived threads", 100, () -> SoakJobs.onNewThreads(manager));
    }

    private void startCallers(NDManager manager, Path ocr, Path scratch) throws Exception {
        SoakCallers callers = new SoakCallers(manager, helpers);
        Path doubler = scratch.resolve("doubler");
        Callable<?> pages = callers.pages(ocr, scratch.resolve("Invoice 2048.png"));
        repeat("Pages", 1000, pages);
        repeat("Pages cancelled", 2000, callers.cancelled(pages, 100));
        repeat("Calls cancelled", 100, callers.cancelled(callers.single(doubler), 12));
        repeat("Calls timed out", 100, callers.timedOut(doubler));
        repeat("Crowds of 8 with merged batches", 200, callers.merged(doubler));
    }

    /** Runs a job until the end. Its pause leaves most of the time to the array calls. */
    private void repeat(String name, long pauseMillis, Callable<?> job) {
        LongAdder count = counts.computeIfAbsent(name, key -> new LongAdder());
        start(
                () -> {
                    job.call();
                    count.increment();
                    Thread.sleep(pauseMillis);
                    return null;
                });
    }

    private void callArrays(NDManager manager, long target) throws Exception {
        LongAdder calls = counts.computeIfAbsent("Array calls", key -> new LongAdder());
        for (int seed = 0; seed < THREADS; seed++) {
            SoakRounds rounds = new SoakRounds(manager, seed);
            start(
                    () -> {
                        calls.add(rounds.next());
                        return null;
                    });
        }
        for (int sample = 1; sample <= SAMPLES; sample++) {
            while (calls.sum() < target / SAMPLES * sample) {
                Thread.sleep(20);
            }
            System.out.println("resident " + Footprint.residentBytes());
        }
        finished = true;
        for (ExecutorService pool : List.of(threads, helpers)) {
            pool.shutdown();
            if (!pool.awaitTermination(2, TimeUnit.MINUTES)) {
                throw new AssertionError("a thread hangs");
            }
        }
    }

    private void start(Callable<?> step) {
        threads.execute(
                () -> {
                    try {
                        while (!finished) {
                            step.call();
                        }
                    } catch (Exception e) {
                        fail(e);
                    }
                });
    }

    private static void fail(Throwable failure) {
        failure.printStackTrace();
        System.exit(1);
    }
}
