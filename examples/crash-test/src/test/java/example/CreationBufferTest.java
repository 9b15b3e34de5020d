package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import com.sun.jna.Native;
import com.sun.jna.Pointer;

import org.junit.jupiter.api.Test;
import org.ndbridge.junit.CheckLeaks;
import org.ndbridge.junit.FreshJvm;
import org.ndbridge.junit.Garbage;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The fault of DJL's old Paddle engine: an array's buffer is collected under a native read. */
class CreationBufferTest {

    private static final int COUNT = 16;

    @Test
    @FreshJvm(guard = true, signal = "SIGSEGV")
    void keepingOnlyTheAddressCrashes() {
        Pointer address = Native.getDirectBufferPointer(ones()); // Nothing holds the buffer.
        Garbage.collect();
        address.getFloat(COUNT);
    }

    @Test
    @FreshJvm(guard = true)
    @CheckLeaks
    void holdingTheBufferCuresIt(NDManager manager) {
        NDArray array = manager.create(ones(), new Shape(COUNT), DataType.FLOAT32);
        Garbage.collect();
        assertEquals(1, array.min().getFloat());
    }

    private static ByteBuffer ones() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(COUNT * Float.BYTES);
        buffer.order(ByteOrder.nativeOrder());
        while (buffer.hasRemaining()) {
            buffer.putFloat(1);
        }
        return buffer.rewind();
    }
}
