package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.BaseNDManager;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.junit.jupiter.api.Test;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;

class ManagerTest extends EngineTest {

    @Test
    void isTheDefaultEngineAndAnswersToPaddlesName() {
        assertEquals("NDBridge", manager.getEngine().getEngineName());
        assertEquals(5, Engine.getInstance().getRank());
        try (NDManager paddle = NDManager.newBaseManager("PaddlePaddle")) {
            assertEquals("PaddlePaddle", paddle.newSubManager().getEngine().getEngineName());
        }
    }

    @Test
    void closingClosesTheWholeTree() {
        NDManager child = manager.newSubManager();
        NDArray result = child.newSubManager().ones(new Shape(2)).add(1);
        assertEquals(2, manager.getManagedArrays().size());
        child.close();
        assertTrue(result.isReleased());
        assertEquals("This array is already closed", result.toString());
        assertRefused(IllegalStateException.class, "NDArray is closed", result::neg);
        assertRefused(IllegalStateException.class, "NDArray is closed", result::toFloatArray);
        assertRefused(IllegalStateException.class, "closed", () -> child.ones(new Shape(1)));
        result.close();
    }

    @Test
    void arraysMoveBetweenManagers() {
        NDArray lent = manager.create(1f);
        NDArray returned;
        NDArray detached;
        try (NDManager child = manager.newSubManager()) {
            lent.tempAttach(child);
            try (NDManager inner = manager.newSubManager()) {
                lent.tempAttach(inner);
            }
            assertSame(child, lent.getManager());
            returned = child.ret(lent.add(1));
            detached = lent.add(2);
            detached.detach();
        }
        assertSame(manager, lent.getManager());
        assertEquals(2, manager.getManagedArrays().size());
        assertEquals(2, returned.getFloat());
        assertEquals(3, detached.getFloat());
        detached.close();
    }

    @Test
    void aCappedManagerRefusesNewArraysAndLosesNone() {
        NDManager capped = manager.newSubManager();
        NDArray own = capped.ones(new Shape(4));
        NDArray outside = manager.create(1f);
        capped.cap();
        assertRefused(IllegalStateException.class, "capped", () -> own.split(4));
        assertRefused(IllegalStateException.class, "capped", () -> outside.attach(capped));
        assertSame(manager, outside.getManager());
        try (NDManager child = capped.newSubManager()) {
            own.tempAttach(child);
            assertEquals(4, own.sum().getFloat());
        }
        assertEquals(List.of(own), capped.getManagedArrays());
    }

    @Test
    void aScopeClosesWhatItDoesNotGiveUp() {
        NDArray inner;
        NDArray kept;
        try (NDScope scope = new NDScope()) {
            inner = manager.create(1f);
            kept = inner.add(1);
            NDScope.unregister(kept);
        }
        assertTrue(inner.isReleased());
        assertFalse(kept.isReleased());
    }

    @Test
    void internKeepsIdentityAndConsumesItsArgument() {
        NDArray array = manager.create(1f);
        String uid = array.getUid();
        NDArray other = manager.create(new int[] {5, 6});
        array.intern(other);
        assertValues(array, new Shape(2), 5, 6);
        assertEquals(DataType.INT32, array.getDataType());
        assertEquals(uid, array.getUid());
        assertTrue(other.isReleased());
    }

    @Test
    void whatChangesNothingReturnsTheSameObject() {
        NDArray array = manager.create(1f);
        assertSame(array, array.addi(1));
        assertSame(array, array.toType(DataType.FLOAT32, false));
        assertSame(array, array.toDevice(Device.cpu(), false));
        assertSame(array, manager.from(array));
        assertNull(manager.from(null));
    }

    @Test
    void describesItselfWithItsArrays() {
        NDManager child = manager.newSubManager();
        IntStream.range(0, 14).forEach(child::create);
        assertTrue(child.toString().endsWith("Resource size: 14"), child::toString);
        PrintStream console = System.out;
        ByteArrayOutputStream dump = new ByteArrayOutputStream();
        System.setOut(new PrintStream(dump, true, StandardCharsets.UTF_8));
        try {
            ((BaseNDManager) child).debugDump(0);
        } finally {
            System.setOut(console);
        }
        assertTrue(dump.toString(StandardCharsets.UTF_8).strip().endsWith("resource count: 14"));
    }

    @Test
    void aGpuThatIsNotThereSaysSo() {
        assertRefused(
                IllegalArgumentException.class,
                "gpu(99) was asked for",
                () -> manager.newSubManager(Device.gpu(99)));
    }

    @Test
    void threadsShareOneManager() {
        NDArray base = manager.arange(100f);
        IntStream.range(0, 4000)
                .parallel()
                .forEach(
                        i -> {
                            try (NDArray sum = base.add(i)) {
                                assertEquals(i + 99, sum.getFloat(99));
                            }
                        });
        assertEquals(1, manager.getManagedArrays().size());
    }
}
