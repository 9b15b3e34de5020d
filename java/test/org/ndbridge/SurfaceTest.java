package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SymbolBlock;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.Buffer;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Calls every method of DJL's interfaces with seeded arguments, most of them wrong. */
class SurfaceTest extends EngineTest {

    private static final Map<String, String> UNSUPPORTED =
            Map.of(
                    "Engine.newSymbolBlock",
                    "a symbol block is a model's files, and cannot be empty",
                    "NDArray.toByteBuffer",
                    "DJL gives strings no layout in bytes",
                    "Model.save",
                    "a Paddle or Python model has no parameters that Java could write",
                    "SymbolBlock.removeLastBlock",
                    "Java cannot see inside such a model",
                    "Block.cast",
                    "DJL implements it for no block");

    private static final long[] NUMBERS = {0, 0, 1, 1, 2, 3, -1, -2, 1L << 50, Long.MIN_VALUE};
    private static final Shape[] SHAPES = {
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

    private static final Pattern UNPLANNED = Pattern.compile("no op named|was given|Traceback");

    private final Map<String, String> unplanned = new TreeMap<>();
    private final Random random = new Random(1);
    private final Set<String> unsupported = new TreeSet<>();

    @Test
    void noArgumentKillsTheProcessAndOnlyTheListedMethodsAreUnsupported(@TempDir Path folder)
            throws Exception {
        // Else a random size could take all of the machine's memory before it fails.
        NDBridge.setMemoryLimit(64L << 20);
        try {
            exercise(NDArray.class, this::array);
            exercise(NDArrayEx.class, scope -> array(scope).getNDArrayInternal());
            exercise(NDManager.class, scope -> scope.newSubManager());
        } finally {
            NDBridge.setMemoryLimit(null);
        }
        try (Model model = Model.newInstance("surface")) {
            Files.writeString(folder.resolve("model.py"), "def load(*_): return abs");
            model.load(folder, null, Map.of("runtime", "python"));
            call(Model.class.getMethod("save", Path.class, String.class), model, folder, "x");
            call(SymbolBlock.class.getMethod("removeLastBlock"), model.getBlock());
            call(Block.class.getMethod("cast", DataType.class), model.getBlock(), DataType.FLOAT16);
            call(NDArray.class.getMethod("toByteBuffer"), manager.create("text"));
            call(
                    Engine.class.getMethod("newSymbolBlock", NDManager.class),
                    manager.getEngine(),
                    manager);
            call(Model.class.getMethod("load", java.io.InputStream.class), model, (Object) null);
        }
        assertEquals(Map.of(), unplanned);
        assertEquals(UNSUPPORTED.keySet(), unsupported);
    }

    private void exercise(Class<?> api, Function<NDManager, Object> receiver) throws Exception {
        Method[] methods = api.getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::toString));
        for (Method method : methods) {
            if (Modifier.isStatic(method.getModifiers()) || method.isSynthetic()) {
                continue;
            }
            for (int i = 0; i < 40; i++) {
                try (NDManager scope = manager.newSubManager()) {
                    Object[] args =
                            Arrays.stream(method.getParameterTypes())
                                    .map(type -> argument(type, scope))
                                    .toArray();
                    call(method, receiver.apply(scope), args);
                }
            }
        }
    }

    private void call(Method method, Object receiver, Object... args) throws Exception {
        try {
            method.invoke(receiver, args);
        } catch (InvocationTargetException e) {
            Throwable cause = e.getCause();
            String name = method.getDeclaringClass().getSimpleName() + "." + method.getName();
            String message = name + Arrays.deepToString(args) + ": " + cause;
            if (cause instanceof UnsupportedOperationException) {
                unsupported.add(name);
            }
            // An exception that Python did not expect comes with its traceback.
            if (cause instanceof Error || UNPLANNED.matcher(message).find()) {
                unplanned.putIfAbsent(name, message);
            }
        }
    }

    private Object argument(Class<?> type, NDManager scope) {
        long number = NUMBERS[random.nextInt(NUMBERS.length)];
        long[] numbers =
                random.ints(random.nextInt(4), 0, NUMBERS.length)
                        .mapToLong(i -> NUMBERS[i])
                        .toArray();
        double real = pick(new Double[] {0.5, 2.0, 0.0, -1.0, Double.NaN, 1 / 0.0});
        if (!type.isPrimitive() && random.nextInt(30) == 0) {
            return null;
        }
        if (type.isEnum()) {
            return pick(type.getEnumConstants());
        }
        if (type == NDArray.class) {
            return array(scope);
        }
        if (type == NDList.class) {
            return new NDList(
                    Arrays.stream(numbers).mapToObj(n -> array(scope)).toArray(NDArray[]::new));
        }
        return Map.<Class<?>, Object>ofEntries(
                        Map.entry(boolean.class, random.nextBoolean()),
                        Map.entry(byte.class, (byte) number),
                        Map.entry(int.class, (int) (number % 1000)),
                        Map.entry(long.class, number),
                        Map.entry(float.class, (float) real),
                        Map.entry(double.class, real),
                        Map.entry(Number.class, pick(new Number[] {number, real})),
                        Map.entry(long[].class, numbers),
                        Map.entry(
                                int[].class,
                                Arrays.stream(numbers).mapToInt(n -> (int) n).toArray()),
                        Map.entry(float[].class, new float[numbers.length]),
                        Map.entry(
                                Shape.class,
                                random.nextBoolean()
                                        ? pick(SHAPES)
                                        : new Shape(
                                                Arrays.stream(numbers)
                                                        .map(n -> Math.max(n, -1))
                                                        .toArray())),
                        Map.entry(
                                NDIndex.class,
                                new NDIndex(pick(new String[] {"0", "::-1", "9", "...,null"}))),
                        Map.entry(Buffer.class, FloatBuffer.allocate(numbers.length)),
                        Map.entry(List.class, List.of((float) real, 0.5f)),
                        Map.entry(String.class, "add"),
                        Map.entry(Device.class, Device.cpu()),
                        Map.entry(NDManager.class, scope))
                .get(type);
    }

    private NDArray array(NDManager scope) {
        DataType[] types = {
            DataType.FLOAT32,
            DataType.FLOAT32,
            DataType.FLOAT32,
            DataType.INT64,
            DataType.BOOLEAN,
            DataType.BFLOAT16,
            DataType.COMPLEX64,
            DataType.UINT64
        };
        return scope.full(pick(SHAPES), random.nextInt(3) - 1, pick(types));
    }

    private <T> T pick(T[] options) {
        return options[random.nextInt(options.length)];
    }
}
