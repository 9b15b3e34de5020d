package org.ndbridge.internal;

import ai.djl.ndarray.types.DataType;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;

/** Memory going out. What a method returns stays valid after the array is closed. */
final class Outgoing {

    private static final Op EXPORT = new Op("$export");
    private static final Op TO_BYTES = new Op("$to_bytes");
    private static final Op LEASE = new Op("$lease");

    /** The largest array that every JVM allocates. */
    private static final int MAX_LENGTH = Integer.MAX_VALUE - 8;

    private Outgoing() {}

    /**
     * Returns the elements as bytes. With {@code share}, if the array is contiguous and the export
     * budget allows, the buffer shares the memory and holds it until a collection. Else it is a
     * copy on the heap.
     */
    static ByteBuffer toByteBuffer(Handle array, boolean share) {
        if (array.dataType == DataType.STRING) {
            throw new UnsupportedOperationException("Strings have no bytes: use toStringArray");
        }
        ByteBuffer export = share && length(array, 1) > 0 ? export(array) : null;
        ByteBuffer result = export == null ? copy(array, 1, ByteBuffer::allocate) : export.slice();
        return result.order(ByteOrder.nativeOrder());
    }

    /** Copies the elements into a new heap buffer, whose own elements have {@code width} bytes. */
    static <B extends Buffer> B copy(Handle array, int width, IntFunction<B> allocate) {
        B data = allocate.apply(length(array, width));
        long bytes = (long) data.capacity() * width;
        if (bytes <= Elements.INLINE_BYTES) {
            Elements.copy(ByteBuffer.wrap((byte[]) TO_BYTES.call(array)), data.slice(), false);
        } else {
            Elements.copyLeased((List<?>) LEASE.call(array), data, bytes, false);
        }
        return data;
    }

    private static ByteBuffer export(Handle array) {
        ByteBuffer export = array.export;
        if (export == null) {
            List<?> reply = (List<?>) EXPORT.call(array, Settings.exportBudget());
            if (reply != null) {
                // Only a view made here holds the writable buffer, which is what holds the memory.
                export = (ByteBuffer) reply.get(0);
                export = (Boolean) reply.get(1) ? export : export.asReadOnlyBuffer();
                array.export = export;
            }
        }
        return export;
    }

    private static int length(Handle array, int width) {
        long bytes = Elements.byteCount(array.sizes, array.dataType);
        if (bytes / width > MAX_LENGTH) {
            throw new IllegalArgumentException(
                    String.format(
                            "Shape %s of %s takes %d bytes, and a ByteBuffer holds at most 2 GiB (a"
                                    + " Java array 2^31 elements): read it in slices",
                            Arrays.toString(array.sizes), array.dataType, bytes));
        }
        return (int) (bytes / width);
    }
}
