package org.ndbridge.internal;

import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.translate.TranslateException;

/** The Java threads that {@code ndbridge selftest} needs, on a machine with no compiler. */
public final class Workloads {

    private static volatile long sink;

    private Workloads() {}

    /** Keeps a daemon thread in compiled code, where HotSpot stops it with SIGSEGV. */
    public static void spin() {
        forever(
                () -> {
                    long value = sink;
                    for (long i = 0; i < 100_000_000; i++) {
                        value = value * 31 + (value >> 3) + i;
                    }
                    sink = value;
                });
    }

    /** Keeps a daemon thread multiplying a matrix by itself. */
    public static void multiply(NDArray matrix) {
        forever(() -> matrix.matMul(matrix).close());
    }

    /** Keeps a daemon thread running a model. */
    public static void predict(Predictor<NDList, NDList> predictor, NDArray input) {
        forever(
                () -> {
                    try {
                        predictor.predict(new NDList(input)).close();
                    } catch (TranslateException e) {
                        throw new IllegalStateException(e);
                    }
                });
    }

    /** Keeps a daemon thread running {@code step}. */
    public static void forever(Runnable step) {
        Thread thread =
                new Thread(
                        () -> {
                            while (true) {
                                step.run();
                            }
                        });
        thread.setDaemon(true);
        thread.start();
    }
}
