package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;

import java.util.function.BooleanSupplier;

/** Gives each test a manager, in a JVM that started Python, and checks it for leaks. */
abstract class EngineTest {

    NDManager manager;
    private LeakCheck leaks;

    static long stat(String name) {
        return NDBridge.memoryStats().get(name);
    }

    static void assertValues(NDArray actual, Shape shape, float... expected) {
        assertArrayEquals(shape.getShape(), actual.getShape().getShape());
        assertArrayEquals(expected, actual.toType(DataType.FLOAT32, false).toFloatArray(), 1e-4f);
    }

    static void assertRefused(Class<? extends Throwable> type, String words, Executable call) {
        String message = assertThrows(type, call).getMessage();
        assertTrue(message.contains(words), message);
    }

    static void collectUntil(BooleanSupplier condition) throws InterruptedException {
        for (int i = 0; i < 500 && !condition.getAsBoolean(); i++) {
            System.gc();
            Thread.sleep(10);
        }
        assertTrue(condition.getAsBoolean(), "it did not happen after 500 collections");
    }

    @BeforeEach
    void open() {
        leaks = new LeakCheck();
        manager = NDManager.newBaseManager();
    }

    @AfterEach
    void close() {
        manager.close();
        leaks.close();
    }
}
