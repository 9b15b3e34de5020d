package org.ndbridge.programs;

import ai.djl.ndarray.NDManager;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/**
 * Array calls on 16 threads, beside predictions, training, streams, and models that load and close.
 * Every result is checked, and the first wrong one ends the program.
 */
public final class Soak {

    private static final int THREADS = 16;
    private static final int SAMPLES = 200;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<String, LongAdder> counts = new LinkedHashMap<>();
    private volatile boolean finished;

    private Soak() {}

    /** Takes the number of array calls, the folder of the test models, and a streaming model. */
    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> fail(failure));
        Soak soak = new Soak();
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            soak.startJobs(manager, Path.of(args[1]), Path.of(args[2]));
            soak.callArrays(manager, Long.parseLong(args[0]));
        }
        soak.counts.forEach((name, count) -> System.out.println("count " + count + " " + name));
        System.out.println("left " + Footprint.settle());
    }

    private void startJobs(NDManager manager, Path zoo, Path streamer) throws Exception {
        for (String format : new String[] {"json", "pdmodel"}) {
            Path dense = zoo.resolve(format).resolve("dense");
            Callable<?> predict = SoakJobs.predictions(manager, dense);
            repeat("Paddle predictions", 20, predict);
            repeat("Paddle predictions", 20, predict);
            repeat("Paddle models loaded and closed", 3000, () -> SoakJobs.loadPaddle(dense));
        }
        repeat("Training runs of 10 steps", 500, SoakJobs.training());
        repeat("Streams", 50, SoakJobs.streams(manager, streamer));
        repeat("Python models loaded and closed", 1000, () -> SoakJobs.loadPython(streamer));
        repeat("Short-lived threads", 100, () -> SoakJobs.onNewThreads(manager));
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
        threads.shutdown();
        if (!threads.awaitTermination(2, TimeUnit.MINUTES)) {
            throw new AssertionError("a thread hangs");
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
