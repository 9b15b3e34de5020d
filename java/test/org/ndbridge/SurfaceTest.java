package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SymbolBlock;
import ai.djl.nn.recurrent.RNN;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.ByteArrayInputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Calls every method of DJL's interfaces with wrong arguments, and until it takes some. */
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

    /** Chance does not find arguments for these. The second test calls each of them. */
    private static final Set<String> NEED_FITTING_ARGUMENTS =
            Set.of(
                    ("avgPool lpPool maxPool convolution deconvolution rnn gru lstm multiBoxTarget"
                                    + " multiBoxDetection getGradient toStringArray decode load ret"
                                    + " attachUncappedInternal")
                            .split(" "));

    private static final int WILD_CALLS = 40;
    private static final int MOST_TAME_CALLS = 5000;

    private final Map<String, String> unplanned = new TreeMap<>();
    private final Set<String> neverReturned = new TreeSet<>();
    private final Set<String> unsupported = new TreeSet<>();

    @Test
    void eachMethodWorksOrIsListedAndNoArgumentKillsTheProcess(@TempDir Path folder)
            throws Exception {
        // Else a random size could take all of the machine's memory before it fails.
        NDBridge.setMemoryLimit(64L << 20);
        try {
            exercise(NDArray.class, SurfaceArguments::array);
            exercise(NDArrayEx.class, source -> source.array().getNDArrayInternal());
            exercise(NDManager.class, SurfaceArguments::manager);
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
        assertEquals(Set.of(), neverReturned);
        assertEquals(Map.of(), unplanned);
        assertEquals(UNSUPPORTED.keySet(), unsupported);
    }

    @Test
    void theMethodsThatNeedFittingArgumentsWork(@TempDir Path folder) throws Exception {
        Shape one = new Shape(1);
        Shape two = new Shape(2);
        Shape none = new Shape(0);
        NDArray row = manager.create(new float[] {3, 4}).reshape(1, 1, 2);
        NDArrayEx ops = row.getNDArrayInternal();
        Shape single = new Shape(1, 1, 1);
        assertValues(ops.avgPool(two, one, none, false, true), single, 3.5f);
        assertValues(ops.maxPool(two, one, none, false), single, 4);
        assertValues(ops.lpPool(2, two, one, none, false), single, 5);
        assertValues(ops.convolution(row, row, null, one, none, one, 1).head(), single, 25);
        NDList spread = ops.deconvolution(row, row, null, one, none, none, one, 1);
        assertValues(spread.head(), new Shape(1, 1, 3), 9, 24, 16);

        // With weights of zero each gate is a half, and the new state is half of the old.
        NDArray state = manager.ones(single);
        IntFunction<NDList> weights =
                gates ->
                        new NDList(
                                manager.zeros(new Shape(gates, 2)),
                                manager.zeros(new Shape(gates, 1)));
        NDList elman =
                ops.rnn(
                        row,
                        state,
                        weights.apply(1),
                        false,
                        1,
                        RNN.Activation.TANH,
                        0,
                        false,
                        false,
                        false);
        assertValues(elman.head(), single, 0);
        NDList gru = ops.gru(row, state, weights.apply(3), false, 1, 0, false, false, false);
        assertValues(gru.head(), single, 0.5f);
        NDList lstm =
                ops.lstm(
                        row,
                        new NDList(state, state),
                        weights.apply(4),
                        false,
                        1,
                        0,
                        false,
                        false,
                        false);
        assertValues(lstm.get(2), single, 0.5f);

        NDArray anchor = manager.create(new float[] {0, 0, 1, 1}).reshape(1, 1, 4);
        NDArray label = manager.create(new float[] {0, 0, 0, 1, 1}).reshape(1, 1, 5);
        NDArray classes = manager.create(new float[] {0.25f, 0.75f}).reshape(1, 2, 1);
        NDList target =
                ops.multiBoxTarget(new NDList(anchor, label, classes), 0.5f, -1, -1, 0.5f, 0);
        assertValues(target.get(2), new Shape(1, 1), 1);
        NDList found =
                ops.multiBoxDetection(
                        new NDList(classes, target.head(), anchor),
                        true,
                        0.01f,
                        0,
                        0.5f,
                        false,
                        -1);
        assertValues(found.head(), new Shape(1, 1, 6), 0, 0.75f, 0, 0, 1, 1);

        state.setRequiresGradient(true);
        assertValues(state.getGradient(), single, 0);
        assertEquals("é", manager.create("é").toStringArray()[0]);
        assertEquals(row, manager.decode(row.encode()));
        assertEquals(row, manager.decode(new ByteArrayInputStream(row.encode())));
        Path file = Files.write(folder.resolve("list"), new NDList(row).encode());
        assertEquals(row, manager.load(file, Device.cpu()).head());
        try (NDManager scope = manager.newSubManager()) {
            assertEquals(manager, scope.ret(scope.eye(1)).getManager());
            scope.attachUncappedInternal("row", row);
        }
        assertTrue(row.isReleased());
    }

    private void exercise(Class<?> api, Function<SurfaceArguments, Object> receiver)
            throws Exception {
        Method[] methods = api.getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::toString));
        for (Method method : methods) {
            if (Modifier.isStatic(method.getModifiers()) || method.isSynthetic()) {
                continue;
            }
            Random random = new Random(method.toString().hashCode());
            boolean returned = NEED_FITTING_ARGUMENTS.contains(method.getName());
            for (int i = 0; i < WILD_CALLS + (returned ? 0 : MOST_TAME_CALLS); i++) {
                try (NDManager scope = manager.newSubManager()) {
                    SurfaceArguments source = new SurfaceArguments(random, scope, i >= WILD_CALLS);
                    Object[] args =
                            Arrays.stream(method.getParameterTypes()).map(source::of).toArray();
                    returned |= call(method, receiver.apply(source), args);
                }
            }
            if (!returned) {
                neverReturned.add(method.toString());
            }
        }
    }

    /** Returns whether the method did. */
    private boolean call(Method method, Object receiver, Object... args) throws Exception {
        try {
            method.invoke(receiver, args);
            return true;
        } catch (InvocationTargetException e) {
            Throwable cause = e.getCause();
            String name = method.getDeclaringClass().getSimpleName() + "." + method.getName();
            if (cause instanceof UnsupportedOperationException) {
                unsupported.add(name);
            }
            // An exception that Python did not expect comes as an EngineException.
            if (cause instanceof Error
                    || cause instanceof EngineException
                            && !cause.getMessage().startsWith("out of memory")) {
                unplanned.putIfAbsent(name, name + Arrays.deepToString(args) + ": " + cause);
            }
            return false;
        }
    }
}
