package org.ndbridge.programs;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.ndbridge.NDBridge;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/**
 * Does random things to arrays, and the same to a model of them in plain Java arrays. After each
 * step, every open array and every export must hold what the model does.
 */
public final class Histories {

    private static final int STEPS = 400;
    private static final int MOST_ARRAYS = 12;

    /** An array or an export, and which elements of which memory it shows. */
    private static final class Shown {

        final float[] memory;
        final int[] places;
        NDArray array;
        ByteBuffer export;

        Shown(float[] memory, int[] places) {
            this.memory = memory;
            this.places = places;
        }

        float[] expected() {
            float[] values = new float[places.length];
            IntStream.range(0, places.length).forEach(i -> values[i] = memory[places[i]]);
            return values;
        }

        float[] actual() {
            if (array != null) {
                return array.toFloatArray();
            }
            float[] values = new float[places.length];
            export.asFloatBuffer().get(values);
            return values;
        }
    }

    private final Random random;
    private final List<NDManager> managers = new ArrayList<>();
    private final List<Shown> arrays = new ArrayList<>();
    private final List<Shown> exports = new ArrayList<>();
    private final List<String> log = new ArrayList<>();

    private Histories(long seed, NDManager root) {
        random = new Random(seed);
        managers.add(root);
    }

    /** Takes the number of histories, whose seeds count up from 0. */
    public static void main(String[] args) throws Exception {
        for (int seed = 0; seed < Integer.parseInt(args[0]); seed++) {
            try (NDManager root = NDManager.newBaseManager("NDBridge")) {
                new Histories(seed, root).run(seed);
            }
        }
        Footprint.settle();
        System.out.println(NDBridge.leakReport());
    }

    private void run(int seed) {
        for (int step = 0; step < STEPS; step++) {
            step();
            arrays.removeIf(shown -> shown.array.isReleased());
            // Reading is a call too, so at times several steps go without one between them.
            if (random.nextInt(3) == 0) {
                arrays.forEach(shown -> check(shown, seed));
                exports.forEach(shown -> check(shown, seed));
            }
        }
    }

    private void check(Shown shown, int seed) {
        float[] actual = shown.actual();
        if (!Arrays.equals(actual, shown.expected())) {
            throw new AssertionError(
                    String.format(
                            "Seed %d: read %s, not %s, after %s",
                            seed,
                            Arrays.toString(actual),
                            Arrays.toString(shown.expected()),
                            log.subList(Math.max(0, log.size() - 12), log.size())));
        }
    }

    private void step() {
        if (arrays.size() < 2) {
            create();
            return;
        }
        Shown x = pick(arrays);
        Runnable[] steps = {
            this::create,
            () -> compute(x),
            () -> compute(x),
            () -> view(x),
            () -> view(x),
            () -> write(x),
            () -> export(x),
            () -> flagGradient(x),
            () -> close(x),
            () -> close(x),
            () -> computeInScope(x),
            () -> move(x),
            this::changeManagers,
            () -> drop(x)
        };
        if (arrays.size() > MOST_ARRAYS) {
            close(x);
        } else {
            steps[random.nextInt(steps.length)].run();
        }
    }

    private void create() {
        float[] values = new float[4 << random.nextInt(2)];
        IntStream.range(0, values.length).forEach(i -> values[i] = random.nextInt(100));
        NDManager manager = pick(managers);
        if (random.nextBoolean()) {
            add("create", manager.create(values), whole(values));
        } else {
            ByteBuffer buffer = manager.allocateDirect(4 * values.length);
            buffer.asFloatBuffer().put(values);
            add(
                    "borrow",
                    manager.create(buffer, new Shape(values.length), DataType.FLOAT32),
                    whole(values));
        }
    }

    private void compute(Shown x) {
        Shown y = like(x);
        switch (random.nextInt(4)) {
            case 0:
                add("add", x.array.add(y.array), combined(x, y, Float::sum));
                break;
            case 1:
                add("sub", x.array.sub(y.array), combined(x, y, (a, b) -> a - b));
                break;
            case 2:
                add("mul", x.array.mul(0.5f), combined(x, x, (a, b) -> a * 0.5f));
                break;
            default:
                add("duplicate", x.array.duplicate(), whole(x.expected()));
                break;
        }
    }

    private void view(Shown x) {
        int size = x.places.length;
        if (x.array.getShape().dimension() == 2) {
            add(
                    "row",
                    x.array.get(1),
                    new Shown(x.memory, Arrays.copyOfRange(x.places, size / 2, size)));
        } else if (size % 2 == 0 && random.nextBoolean()) {
            add("reshape", x.array.reshape(2, -1), new Shown(x.memory, x.places));
        } else {
            int[] even = IntStream.range(0, (size + 1) / 2).map(i -> x.places[2 * i]).toArray();
            add("step", x.array.get("::2"), new Shown(x.memory, even));
        }
    }

    private void write(Shown x) {
        Shown y = like(x);
        boolean assigns = random.nextBoolean();
        float[] values = assigns ? y.expected() : combined(x, y, Float::sum).memory;
        if (assigns) {
            x.array.set(new NDIndex("..."), y.array);
        } else {
            x.array.addi(y.array);
        }
        log.add(assigns ? "set" : "addi");
        IntStream.range(0, values.length).forEach(i -> x.memory[x.places[i]] = values[i]);
    }

    /** Only elements that lie in order are shared. Others are copied. */
    private void export(Shown x) {
        boolean shares =
                IntStream.range(0, x.places.length).allMatch(i -> x.places[i] == x.places[0] + i);
        Shown shown = shares ? new Shown(x.memory, x.places) : whole(x.expected());
        shown.export = x.array.toByteBuffer(true);
        exports.add(shown);
        log.add("export");
        if (exports.size() > MOST_ARRAYS) {
            exports.remove(pick(exports));
        }
    }

    private void flagGradient(Shown x) {
        x.array.setRequiresGradient(true);
        if (random.nextInt(4) > 0) {
            x.array.setRequiresGradient(false);
        }
        log.add("gradient");
    }

    private void close(Shown x) {
        x.array.close();
        log.add("close");
    }

    private void computeInScope(Shown x) {
        try (NDScope scope = new NDScope()) {
            NDArray kept = x.array.add(x.array).reshape(x.array.getShape());
            NDScope.unregister(kept);
            add("scope", kept, combined(x, x, Float::sum));
        }
    }

    private void move(Shown x) {
        x.array.attach(pick(managers));
        log.add("attach");
    }

    private void changeManagers() {
        if (managers.size() > 2) {
            managers.remove(1 + random.nextInt(2)).close();
        } else {
            managers.add(managers.get(0).newSubManager());
        }
        log.add("managers");
    }

    /** Leaves an array to the collector. */
    private void drop(Shown x) {
        x.array.detach();
        arrays.remove(x);
        log.add("drop");
        if (random.nextInt(20) == 0) {
            System.gc();
        }
    }

    private void add(String step, NDArray array, Shown shown) {
        shown.array = array;
        arrays.add(shown);
        log.add(step);
    }

    /** Returns an array of the shape of {@code x}, which may be itself. */
    private Shown like(Shown x) {
        List<Shown> alike = new ArrayList<>(arrays);
        alike.removeIf(other -> !other.array.shapeEquals(x.array));
        return pick(alike);
    }

    private <T> T pick(List<T> items) {
        return items.get(random.nextInt(items.size()));
    }

    private static Shown combined(Shown x, Shown y, BinaryOperator<Float> op) {
        float[] values = x.expected();
        float[] others = y.expected();
        IntStream.range(0, values.length).forEach(i -> values[i] = op.apply(values[i], others[i]));
        return whole(values);
    }

    private static Shown whole(float[] memory) {
        return new Shown(memory, IntStream.range(0, memory.length).toArray());
    }
}
