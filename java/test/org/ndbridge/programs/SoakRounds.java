package org.ndbridge.programs;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.function.IntToDoubleFunction;

/**
 * One thread's array calls in the soak test. Java does the same arithmetic on a plain array, and
 * each call's result feeds the next, so a wrong one shows in the comparison that ends its round.
 * The values are whole numbers that a float holds exactly.
 */
final class SoakRounds {

    private static final int STEPS = 40;

    private final NDManager manager;
    private final Random random;

    SoakRounds(NDManager manager, long seed) {
        this.manager = manager;
        random = new Random(seed);
    }

    /** Runs a round, and returns how many calls it made. Closing is not counted. */
    int next() {
        int size = 2 + random.nextInt(random.nextInt(200) == 0 ? 30_000 : 30);
        float[] terms = numbers(size);
        float[] expected = numbers(size);
        ByteBuffer bytes;
        int calls = 3;
        try (NDManager scope = manager.newSubManager()) {
            NDArray other = scope.create(terms);
            NDArray x = random.nextInt(8) == 0 ? borrow(scope, expected) : scope.create(expected);
            for (int i = 0; i < STEPS; i++, calls++) {
                NDArray result = step(x, other, expected, terms);
                if (result != x && random.nextBoolean()) {
                    x.close(); // The result may be a view of it.
                }
                x = result;
            }
            bytes = x.toByteBuffer(random.nextInt(20) == 0);
        }
        float[] actual = new float[size];
        bytes.asFloatBuffer().get(actual);
        check(actual, expected);
        return calls;
    }

    /** Makes one call, and does the same to the expected values. */
    private NDArray step(NDArray x, NDArray other, float[] expected, float[] terms) {
        int number = 1 + random.nextInt(9);
        switch (random.nextInt(16)) {
            case 0:
                return x.reshape(expected.length);
            case 1:
                update(expected, i -> expected[i] + terms[i]);
                return x.addi(other);
            case 2:
                update(expected, i -> -expected[i]);
                return x.neg();
            case 3:
                update(expected, i -> -expected[i]);
                return x.mul(-1f);
            case 4:
            case 5:
                update(expected, i -> expected[i] + number);
                return x.add((float) number);
            case 6:
            case 7:
            case 8:
                update(expected, i -> terms[i] - expected[i]);
                return other.sub(x);
            case 9:
            case 10:
            case 11:
                update(expected, i -> expected[i] - terms[i]);
                return x.sub(other);
            default:
                update(expected, i -> expected[i] + terms[i]);
                return x.add(other);
        }
    }

    private float[] numbers(int size) {
        float[] values = new float[size];
        update(values, i -> random.nextInt(2000) - 1000);
        return values;
    }

    /** Returns an array that is the only holder of the direct buffer under it. */
    static NDArray borrow(NDManager manager, float[] values) {
        ByteBuffer buffer = manager.allocateDirect(4 * values.length);
        buffer.asFloatBuffer().put(values);
        return manager.create(buffer, new Shape(values.length), DataType.FLOAT32);
    }

    static void check(float[] actual, float[] expected) {
        if (!Arrays.equals(actual, expected)) {
            throw new AssertionError(
                    "read " + Arrays.toString(actual) + ", not " + Arrays.toString(expected));
        }
    }

    private static void update(float[] values, IntToDoubleFunction value) {
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) value.applyAsDouble(i);
        }
    }
}
