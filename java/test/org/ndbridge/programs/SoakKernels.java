package org.ndbridge.programs;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.pooling.Pool;

import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;

/** The soak test's ops that are compiled, on arrays large enough for several threads. */
final class SoakKernels {

    private static final int CHANNELS = 16;
    private static final int FILTERS = 24;

    private SoakKernels() {}

    /** Each picture has one value throughout, so that Java can tell the result. */
    static Object run(NDManager manager) {
        int count = ThreadLocalRandom.current().nextInt(2, 9);
        int side = ThreadLocalRandom.current().nextInt(20, 70);
        int size = CHANNELS * side * side;
        float[] pixels = new float[count * size];
        float[] expected = new float[count];
        for (int picture = 0; picture < count; picture++) {
            float value = (picture + 1) / 2000f;
            Arrays.fill(pixels, picture * size, (picture + 1) * size, value);
            expected[picture] = (float) Math.exp(Math.tanh(9 * CHANNELS * value));
        }
        float total = 0;
        for (float each : expected) {
            total += each;
        }
        for (int picture = 0; picture < count; picture++) {
            expected[picture] /= total;
        }
        try (NDManager scope = manager.newSubManager()) {
            NDArray x = SoakRounds.borrow(scope, pixels).reshape(count, CHANNELS, side, side);
            NDArray y = Conv2d.conv2d(x, scope.ones(new Shape(FILTERS, CHANNELS, 3, 3))).head();
            Shape window = new Shape(2, 2);
            y = Pool.maxPool2d(y.tanh(), window, window, new Shape(0, 0), false);
            checkClose(
                    y.softmax(0).reshape(count, -1).mean(new int[] {1}).toFloatArray(), expected);
        }
        return null;
    }

    /** Allows for rounding, which may depend on how many threads were free. */
    static void checkClose(float[] actual, float[] expected) {
        for (int i = 0; i < expected.length; i++) {
            if (!(Math.abs(actual[i] - expected[i]) <= 1e-3 * Math.abs(expected[i]))) {
                SoakRounds.check(actual, expected);
            }
        }
    }
}
