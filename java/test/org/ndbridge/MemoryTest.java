package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Random;

import javax.management.JMException;
import javax.management.ObjectName;

class MemoryTest extends EngineTest {

    @AfterEach
    void resetSettings() {
        System.clearProperty("ndbridge.borrow");
        System.clearProperty("ndbridge.exportBudget");
        NDBridge.setMemoryLimit(null);
    }

    private static ByteBuffer direct(float... values) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(4 * values.length);
        buffer.order(ByteOrder.nativeOrder()).asFloatBuffer().put(values);
        return buffer;
    }

    private NDArray floats(ByteBuffer buffer, long size) {
        return manager.create(buffer, new Shape(size), DataType.FLOAT32);
    }

    @Test
    void sharesADirectBufferFromItsPositionAndLeavesItUntouched() {
        ByteBuffer buffer = direct(1, 2, 3, 4).position(4);
        NDArray array = floats(buffer, 2);
        buffer.putFloat(4, 20);
        array.addi(1);
        assertValues(array, new Shape(2), 21, 4);
        assertEquals(4, buffer.getFloat(8));
        assertArrayEquals(new int[] {4, 16}, new int[] {buffer.position(), buffer.limit()});
    }

    @Test
    void holdsTheBufferUntilItsLastViewIsClosed() throws InterruptedException {
        ByteBuffer buffer = direct(1, 2, 3);
        WeakReference<ByteBuffer> witness = new WeakReference<>(buffer);
        NDArray array = floats(buffer, 3);
        NDArray view = array.get("1:");
        buffer = null;
        array.close();
        System.gc();
        assertNotNull(witness.get());
        assertValues(view, new Shape(2), 2, 3);
        view.close();
        collectUntil(() -> witness.get() == null);
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 5000})
    void copiesHeapAndTypedBuffersFromTheirPosition(int size) {
        float[] values = new float[size + 1];
        values[size] = 7;
        FloatBuffer typed = direct(values).asFloatBuffer().position(1);
        ByteBuffer heap = ByteBuffer.allocate(4 * size + 4).put(direct(values)).position(4);
        NDArray[] arrays = {manager.create(typed, new Shape(size)), floats(heap, size)};
        typed.put(size, 0);
        heap.putInt(4 * size, 0);
        for (NDArray array : arrays) {
            assertEquals(7, array.toFloatArray()[size - 1]);
        }
        assertEquals(1, typed.position());
    }

    @Test
    void neverWritesAReadOnlyBuffer() {
        ByteBuffer buffer = direct(1, 2);
        NDArray array = floats(buffer.asReadOnlyBuffer().order(ByteOrder.nativeOrder()), 2);
        assertRefused(IllegalArgumentException.class, "read-only", () -> array.addi(1));
        assertRefused(IllegalArgumentException.class, "read-only", () -> array.set(new float[2]));
        assertTrue(array.toByteBuffer(true).isReadOnly());
        assertEquals(1, buffer.getFloat(0));
    }

    @Test
    void sharesOnlyOwnBuffersWhenAsked() {
        System.setProperty("ndbridge.borrow", "own");
        ByteBuffer foreign = direct(0);
        ByteBuffer own = manager.allocateDirect(4);
        NDArray copied = floats(foreign, 1);
        NDArray shared = floats(own.slice().order(own.order()), 1);
        foreign.putFloat(0, 5);
        own.putFloat(0, 5);
        assertEquals(0, copied.getFloat());
        assertEquals(5, shared.getFloat());
    }

    @Test
    void anExportSharesOutlivesItsArrayAndComesBackShared() {
        NDArray array = manager.create(new float[] {1, 2, 3});
        ByteBuffer export = array.toByteBuffer(true);
        array.muli(2).close();
        NDArray again = floats(export.position(4), 2);
        again.addi(1);
        assertEquals(5, export.getFloat(4));
        assertEquals(2, export.getFloat(0));
    }

    @Test
    void copiesToTheHeapPastTheExportBudget() throws InterruptedException {
        collectUntil(() -> stat("exported_bytes") == 0);
        System.setProperty("ndbridge.exportBudget", "6000");
        NDArray first = manager.ones(new Shape(1000));
        ByteBuffer held = first.toByteBuffer(true);
        assertTrue(first.get("10:").toByteBuffer(true).isDirect(), "a storage counts once");
        ByteBuffer copy = manager.ones(new Shape(1000)).toByteBuffer(true);
        assertTrue(held.isDirect());
        assertFalse(copy.isDirect());
        assertEquals(held, copy);
        assertEquals(4000, stat("exported_bytes"));
    }

    @Test
    void readingAnArrayLeavesNothingForACollection() throws InterruptedException {
        collectUntil(() -> stat("exported_bytes") == 0);
        long before = stat("owned_bytes");
        try (NDArray array = manager.ones(new Shape(100_000))) {
            assertEquals(100_000, array.toFloatArray().length);
            assertEquals(400_000, array.toByteArray().length);
        }
        assertEquals(before, stat("owned_bytes"));
    }

    @ParameterizedTest
    @EnumSource(
            mode = EnumSource.Mode.EXCLUDE,
            names = {"UNKNOWN", "STRING"})
    void everyNumericDtypeKeepsItsBytesAndComputes(DataType type) {
        byte[] bytes = new byte[6 * (type == DataType.COMPLEX64 ? 8 : type.getNumOfBytes())];
        new Random(1).nextBytes(bytes);
        ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
        NDArray array = manager.create(buffer, new Shape(2, 3), type);
        assertArrayEquals(bytes, array.transpose().transpose().toByteArray());
        NDArray product = manager.ones(new Shape(2), type).mul(manager.ones(new Shape(2), type));
        assertEquals(type, product.getDataType());
        assertValues(product, new Shape(2), 1, 1);
    }

    @Test
    void changingAShapeCannotMakeAReadPassTheEnd() {
        NDArray array = manager.ones(new Shape(1000));
        NDArray result = array.neg();
        array.getShape().getShape()[0] = 1 << 28;
        assertEquals(1000, array.toFloatArray().length);
        assertEquals(new Shape(1000), result.getShape());
    }

    @Test
    void theMemoryOfAClosedArrayIsReusedOnlyIfNothingElseHoldsIt() {
        NDArray one = manager.ones(new Shape(4));
        one.sub(one);
        NDArray first = one.add(one);
        NDArray view = first.reshape(2, 2);
        first.close();
        NDArray second = one.sub(one);
        second.close();
        NDArray third = one.add(one);
        NDArray exported = third.add(one);
        ByteBuffer export = exported.toByteBuffer(true);
        exported.close();
        assertValues(one.add(one).sub(one), new Shape(4), 1, 1, 1, 1);
        assertValues(view, new Shape(2, 2), 2, 2, 2, 2);
        assertValues(third, new Shape(4), 2, 2, 2, 2);
        assertEquals(3, export.getFloat());
    }

    @Test
    void refusesWhatCannotBeAnArray() {
        Class<IllegalArgumentException> refused = IllegalArgumentException.class;
        assertRefused(refused, "too small", () -> floats(direct(1, 2).position(4), 2));
        assertRefused(refused, "negative", () -> floats(direct(1), -1));
        assertRefused(refused, "negative", () -> manager.zeros(new Shape(2, -1)));
        assertRefused(refused, "overflows", () -> floats(direct(1), Long.MAX_VALUE));
        assertRefused(refused, "overflows", () -> manager.create(new Shape(1L << 40, 1L << 40)));
        assertRefused(
                refused,
                "cannot fill",
                () -> manager.create(FloatBuffer.allocate(2), new Shape(1), DataType.INT32));
        NDArray huge = manager.create(1f).broadcast((1L << 30) + 2);
        assertRefused(refused, "2 GiB", () -> huge.toByteBuffer(true));
        assertRefused(EngineException.class, "memory", () -> manager.ones(new Shape(1L << 50)));
    }

    @Test
    void aLimitTurnsGrowthIntoAnError() {
        NDBridge.setMemoryLimit(stat("owned_bytes") + 6000);
        NDArray array = manager.ones(new Shape(1000));
        assertRefused(EngineException.class, "memory limit", () -> array.add(array));
        array.close();
        assertEquals(1000, manager.ones(new Shape(1000)).sum().getFloat());
    }

    @Test
    void aCleanerReleasesWhatNobodyClosed() throws InterruptedException {
        long before = stat("live_arrays");
        NDManager.newBaseManager().ones(new Shape(10)).add(1);
        manager.ones(new Shape(10)).detach();
        collectUntil(() -> stat("live_arrays") <= before);
    }

    @Test
    void aLeakCheckNamesWhatIsLeftAndJmxCountsIt() throws JMException {
        LeakCheck check = new LeakCheck();
        manager.ones(new Shape(25, 10));
        assertRefused(
                AssertionError.class,
                "1,000 bytes, owned, held by a Java NDArray (25, 10) float32",
                check::close);
        ObjectName name = new ObjectName("org.ndbridge:type=Memory");
        var server = ManagementFactory.getPlatformMBeanServer();
        assertEquals(stat("live_arrays"), server.getAttribute(name, "LiveArrays"));
        assertEquals(5, server.getMBeanInfo(name).getAttributes().length);
        assertTrue(server.invoke(name, "leakReport", null, null).toString().contains("(25, 10)"));
    }
}
