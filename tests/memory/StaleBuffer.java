import com.sun.jna.Native;
import com.sun.jna.Pointer;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;

/** Uses Java's native memory from before and after the engine's start, and then a freed byte. */
final class StaleBuffer {

    public static void main(String[] args) throws Exception {
        Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Object unsafe = field.get(null);
        Method resize = unsafe.getClass().getMethod("reallocateMemory", long.class, long.class);
        long older = (long) resize.invoke(unsafe, 0, 8);
        Buffers.MANAGER.eye(1);
        for (long address : new long[] {older, (long) resize.invoke(unsafe, 0, 8)}) {
            new Pointer(address).setLong(0, 42);
            long moved = (long) resize.invoke(unsafe, address, 100_000);
            Buffers.expect(new Pointer(moved).getLong(0), 42L);
            resize.invoke(unsafe, moved, 0);
        }
        // More than a process may have mappings, and than the quarantine keeps.
        for (int i = 0; i < 100_000; i++) {
            resize.invoke(unsafe, resize.invoke(unsafe, 0, 1), 0);
        }
        ByteBuffer buffer = ByteBuffer.allocateDirect(1);
        Pointer stale = Native.getDirectBufferPointer(buffer);
        Buffers.free(buffer);
        ByteBuffer.allocateDirect(1);
        System.out.println("reading");
        stale.getByte(0);
    }
}
