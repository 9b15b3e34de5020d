package org.ndbridge;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.FloatBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Seeded arguments for one call of any method: wild ones, or tame ones that often fit. */
final class SurfaceArguments {

    private static final long[] WILD_NUMBERS = {0, 0, 1, 1, 2, 3, -1, -2, 1L << 50, Long.MIN_VALUE};
    private static final Double[] WILD_REALS = {0.5, 2.0, 0.0, -1.0, Double.NaN, 1 / 0.0};
    private static final Shape[] WILD_SHAPES = {
        new Shape(),
        new Shape(0),
        new Shape(1),
        new Shape(3),
        new Shape(1, 1),
        new Shape(2, 3),
        new Shape(2, 0),
        new Shape(3, 3, 3),
        new Shape(1, 3, 3, 3)
    };
    private static final DataType[] WILD_TYPES = {
        DataType.FLOAT32,
        DataType.FLOAT32,
        DataType.FLOAT32,
        DataType.INT64,
        DataType.BOOLEAN,
        DataType.BFLOAT16,
        DataType.COMPLEX64,
        DataType.UINT64
    };
    private static final DataType[] TAME_TYPES = {
        DataType.FLOAT32,
        DataType.FLOAT32,
        DataType.FLOAT32,
        DataType.FLOAT32,
        DataType.FLOAT64,
        DataType.INT64,
        DataType.INT32,
        DataType.INT16,
        DataType.INT8,
        DataType.UINT8,
        DataType.UINT16,
        DataType.UINT32,
        DataType.BOOLEAN,
        DataType.COMPLEX64
    };

    private final Random random;
    private final NDManager scope;
    private final boolean isTame;

    // Tame arguments share these, so that they agree with each other.
    private final int size;
    private final int rank;
    private final DataType dataType;

    SurfaceArguments(Random random, NDManager scope, boolean isTame) {
        this.random = random;
        this.scope = scope;
        this.isTame = isTame;
        size = pick(new Integer[] {1, 1, 2, 3});
        rank = random.nextInt(5);
        dataType = pick(TAME_TYPES);
    }

    NDManager manager() {
        return scope.newSubManager();
    }

    NDArray array() {
        if (isTame) {
            return scope.full(shape(), random.nextInt(2), dataType);
        }
        return scope.full(pick(WILD_SHAPES), random.nextInt(3) - 1, pick(WILD_TYPES));
    }

    Object of(Class<?> type) {
        if (!isTame && !type.isPrimitive() && random.nextInt(30) == 0) {
            return null;
        }
        if (type.isEnum()) {
            return isTame && type == DataType.class ? dataType : pick(type.getEnumConstants());
        }
        if (type == NDArray.class) {
            return array();
        }
        if (type == NDList.class) {
            return new NDList(
                    IntStream.range(0, random.nextInt(5))
                            .mapToObj(n -> array())
                            .toArray(NDArray[]::new));
        }
        long number = number();
        long[] numbers = IntStream.range(0, random.nextInt(4)).mapToLong(n -> number()).toArray();
        double real = isTame ? pick(new Double[] {0.5, 1.0}) : pick(WILD_REALS);
        if (type.isArray() && type != long[].class && type != int[].class) {
            return filled(type.getComponentType(), numbers.length);
        }
        Shape sizes = new Shape(Arrays.stream(numbers).map(n -> Math.max(n, -1)).toArray());
        String index = pick(new String[] {"0", "::-1", "9", "...,null"});
        return Map.<Class<?>, Object>ofEntries(
                        Map.entry(boolean.class, random.nextBoolean()),
                        Map.entry(byte.class, (byte) number),
                        Map.entry(short.class, (short) number),
                        Map.entry(int.class, (int) (number % 1000)),
                        Map.entry(Integer.class, (int) (number % 1000)),
                        Map.entry(long.class, number),
                        Map.entry(float.class, (float) real),
                        Map.entry(double.class, real),
                        Map.entry(Number.class, pick(new Number[] {number, real})),
                        Map.entry(long[].class, numbers),
                        Map.entry(
                                int[].class,
                                Arrays.stream(numbers).mapToInt(n -> (int) n).toArray()),
                        Map.entry(Shape.class, isTame || random.nextBoolean() ? shape() : sizes),
                        Map.entry(NDIndex.class, new NDIndex(index)),
                        Map.entry(Buffer.class, FloatBuffer.allocate(numbers.length)),
                        Map.entry(List.class, List.of((float) real, 0.5f)),
                        Map.entry(String.class, pick(new String[] {"add", index})),
                        Map.entry(Charset.class, StandardCharsets.UTF_8),
                        Map.entry(Function.class, Function.identity()),
                        Map.entry(Device.class, Device.cpu()),
                        Map.entry(NDManager.class, scope))
                .get(type);
    }

    private Object filled(Class<?> element, int length) {
        Object array = Array.newInstance(element, length);
        for (int i = 0; i < length; i++) {
            Array.set(array, i, of(element));
        }
        return array;
    }

    private long number() {
        return isTame ? random.nextInt(3) : WILD_NUMBERS[random.nextInt(WILD_NUMBERS.length)];
    }

    private Shape shape() {
        if (!isTame) {
            return pick(WILD_SHAPES);
        }
        long[] sizes = new long[random.nextBoolean() ? rank : random.nextInt(3)];
        Arrays.fill(sizes, size);
        return new Shape(sizes);
    }

    private <T> T pick(T[] options) {
        return options[random.nextInt(options.length)];
    }
}
