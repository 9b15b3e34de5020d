package org.ndbridge.junit.catalogue;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What the cases are built from. */
abstract class Steps {

    /** A small block is overwritten once it is freed, and a large one goes back to the system. */
    static final int[] COUNTS = {1024, 9 << 20};

    static String engine;

    /** The number of elements in each array. */
    static int count;

    static NDManager newManager() {
        return NDManager.newBaseManager(engine);
    }

    /** Fails unless the engine can make and read an array. */
    static void start(String name) {
        engine = name;
        count = COUNTS[0];
        try (NDManager manager = newManager()) {
            expectOnes(manager.create(floatOnes()));
        }
    }

    static float[] floatOnes() {
        float[] ones = new float[count];
        Arrays.fill(ones, 1);
        return ones;
    }

    static ByteBuffer fillWithOnes(ByteBuffer buffer) {
        buffer.order(ByteOrder.nativeOrder()).asFloatBuffer().put(floatOnes());
        return buffer;
    }

    static ByteBuffer directOnes() {
        return fillWithOnes(ByteBuffer.allocateDirect(count * Float.BYTES));
    }

    static NDArray fromBuffer(NDManager manager, Buffer data) {
        return manager.create(data, new Shape(count), DataType.FLOAT32);
    }

    /** Frees a direct buffer's memory by hand, as Netty and Lucene do. */
    static void invokeCleaner(ByteBuffer buffer) {
        try {
            Field unsafe = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            unsafe.setAccessible(true);
            unsafe.getType()
                    .getMethod("invokeCleaner", ByteBuffer.class)
                    .invoke(unsafe.get(null), buffer);
        } catch (ReflectiveOperationException e) {
            throw new UnsupportedOperationException(e);
        }
    }

    static void expectOnes(NDArray array) {
        expectOnes(FloatBuffer.wrap(array.toFloatArray()));
    }

    static void expectOnes(ByteBuffer bytes) {
        expectOnes(bytes.order(ByteOrder.nativeOrder()).asFloatBuffer());
    }

    static void expectOnes(FloatBuffer values) {
        if (values.limit() < count / 2) {
            throw new AssertionError("read only " + values.limit() + " elements");
        }
        for (int i = 0; i < values.limit(); i++) {
            float value = values.get(i);
            if (value != 1) {
                throw new AssertionError("read " + value + ", not 1");
            }
        }
    }

    /** Runs a step that the engine may refuse with an exception. */
    static void mayThrow(Runnable step) {
        try {
            step.run();
        } catch (UnsupportedOperationException e) {
            throw e;
        } catch (RuntimeException e) {
            System.out.println("Refused: " + e);
        }
    }

    /** Runs two steps at once. The second starts later by {@code nanoseconds}. */
    static void together(Runnable first, Runnable second, long nanoseconds)
            throws InterruptedException {
        CountDownLatch running = new CountDownLatch(1);
        AtomicReference<Error> failure = new AtomicReference<>();
        Thread thread =
                new Thread(
                        () -> {
                            running.countDown();
                            try {
                                mayThrow(first);
                            } catch (Error e) {
                                failure.set(e);
                            }
                        });
        thread.start();
        running.await();
        for (long start = System.nanoTime(); System.nanoTime() - start < nanoseconds; ) {
            Thread.onSpinWait();
        }
        mayThrow(second);
        thread.join();
        if (failure.get() != null) {
            throw failure.get();
        }
    }

    /** Disturbs a use after a half of its time, then after a quarter, and so on. */
    static <T> void race(Supplier<T> make, Consumer<T> use, Consumer<T> disturb)
            throws InterruptedException {
        T first = make.get();
        use.accept(first);
        long start = System.nanoTime();
        use.accept(first);
        long duration = System.nanoTime() - start;
        disturb.accept(first);
        for (int round = 1; round <= 8; round++) {
            T subject = make.get();
            together(() -> use.accept(subject), () -> disturb.accept(subject), duration >> round);
        }
    }
}
