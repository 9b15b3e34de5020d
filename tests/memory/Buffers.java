import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** What the programs beside this one share. */
class Buffers {

    static final int BYTES = 1 << 20;
    static final NDManager MANAGER = NDManager.newBaseManager("NDBridge");

    static ByteBuffer fill(ByteBuffer buffer, float value) {
        ByteBuffer view = buffer.duplicate().order(ByteOrder.nativeOrder());
        while (view.hasRemaining()) {
            view.putFloat(value);
        }
        return buffer;
    }

    static ByteBuffer ones(int bytes) {
        return fill(ByteBuffer.allocateDirect(bytes), 1);
    }

    static NDArray create(Buffer data) {
        int count = data.remaining() / (data instanceof ByteBuffer ? 4 : 1);
        return MANAGER.create(data, new Shape(count), DataType.FLOAT32);
    }

    static boolean isShared(ByteBuffer buffer) {
        try (NDArray array = create(fill(buffer, 1))) {
            fill(buffer, 2);
            return array.toFloatArray()[0] == 2;
        }
    }

    static void free(ByteBuffer buffer) throws ReflectiveOperationException {
        Field unsafe = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        unsafe.setAccessible(true);
        unsafe.getType()
                .getMethod("invokeCleaner", ByteBuffer.class)
                .invoke(unsafe.get(null), buffer);
    }

    /** Returns the mebibytes of all direct buffers whose memory is not freed. */
    static long mebibytesInUse() {
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(pool -> pool.getTotalCapacity() >> 20)
                .sum();
    }

    /** The engine's background thread may be the one that frees. No collection is asked for. */
    static void expectNoneInUse() throws InterruptedException {
        for (int waits = 0; waits < 300 && mebibytesInUse() > 0; waits++) {
            Thread.sleep(100);
        }
        expect(mebibytesInUse(), 0L);
    }

    static void expect(Object actual, Object expected) {
        if (!actual.equals(expected)) {
            throw new AssertionError(actual + " is not " + expected);
        }
    }

    static void expectOnes(NDArray array) {
        try (NDArray sum = array.sum()) {
            expect(sum.getFloat(), (float) array.size());
        }
    }
}
