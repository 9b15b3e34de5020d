package bench;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;

import java.util.Arrays;
import java.util.concurrent.atomic.LongAdder;

/**
 * Many threads that add small arrays without a pause. JMH's mean of each thread's own time would
 * depend on who had a turn in an iteration, so this divides the wall clock by the ops of all.
 */
public final class Busy {

    private static final int WARM_UPS = 30;
    private static final int ITERATIONS = 40;
    private static final int MILLISECONDS = 50;
    private static final int WAITS = 1000;

    private Busy() {}

    /** Takes what to measure, "throughput" or "wait", and the number of threads. */
    public static void main(String[] args) throws InterruptedException {
        NDManager manager = NDManager.newBaseManager("NDBridge");
        LongAdder done = new LongAdder();
        NDList arrays = new NDList();
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            arrays.add(manager.newSubManager().linspace(0f, 1f, 16));
        }
        for (NDArray x : arrays) {
            Thread thread = new Thread(() -> add(x, done));
            thread.setDaemon(true);
            thread.start();
        }
        Thread.sleep(WARM_UPS * MILLISECONDS);
        if (args[0].equals("wait")) {
            printWait(manager.linspace(0f, 1f, 16));
        } else {
            printIterations(done);
        }
    }

    /** Prints the 99th percentile of one more thread's op, in microseconds. */
    private static void printWait(NDArray x) throws InterruptedException {
        long[] waits = new long[WAITS];
        for (int i = 0; i < WAITS; i++) {
            long start = System.nanoTime();
            x.add(x).close();
            waits[i] = System.nanoTime() - start;
            Thread.sleep(1);
        }
        Arrays.sort(waits);
        System.out.println(waits[WAITS * 99 / 100] / 1e3);
    }

    /** Prints iterations as JMH does. */
    private static void printIterations(LongAdder done) throws InterruptedException {
        for (int i = 1; i <= ITERATIONS; i++) {
            long start = System.nanoTime();
            long before = done.sum();
            Thread.sleep(MILLISECONDS);
            long count = Math.max(1, done.sum() - before);
            System.out.printf(
                    "Iteration %d: %.3f us/op%n", i, (System.nanoTime() - start) / 1e3 / count);
        }
    }

    private static void add(NDArray x, LongAdder done) {
        while (true) {
            x.add(x).close();
            done.increment();
        }
    }
}
