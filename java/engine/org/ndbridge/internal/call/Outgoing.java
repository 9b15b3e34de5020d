package org.ndbridge.internal.call;

import ai.djl.ndarray.types.DataType;

import org.ndbridge.host.Host;
import org.ndbridge.host.Releases;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.IntFunction;

/** Memory going out. What a method returns stays valid after the array is closed. */
public final class Outgoing {

    /** The largest array that every JVM allocates. */
    private static final int MAX_LENGTH = Integer.MAX_VALUE - 8;

    private Outgoing() {}

    /**
     * Returns the elements as bytes. With {@code share}, if the array is contiguous and the export
     * budget allows, the buffer shares the memory and holds it until a collection. Else it is a
     * copy on the heap.
     */
    public static ByteBuffer toByteBuffer(Handle array, boolean share) {
        if (array.dataType == DataType.STRING) {
            throw new UnsupportedOperationException("Strings have no bytes: use toStringArray");
        }
        ByteBuffer export = share && length(array, 1) > 0 ? export(array) : null;
        ByteBuffer result = export == null ? copy(array, 1, ByteBuffer::allocate) : export.slice();
        return result.order(ByteOrder.nativeOrder());
    }

    /** Copies the elements into a new heap buffer, whose own elements have {@code width} bytes. */
    public static <B extends Buffer> B copy(Handle array, int width, IntFunction<B> allocate) {
        B data = allocate.apply(length(array, width));
        long bytes = (long) data.capacity() * width;
        if (bytes <= Elements.INLINE_BYTES) {
            Elements.copy(ByteBuffer.wrap(TransferServices.toBytes(array)), data.slice(), false);
        } else {
            TransferServices.Lease lease = TransferServices.lease(array);
            try {
                Elements.copyLeased(lease, data, bytes, false);
            } finally {
                lease.array.release();
            }
        }
        return data;
    }

    private static ByteBuffer export(Handle array) {
        ByteBuffer export = array.export;
        if (export == null) {
            TransferServices.Export shared =
                    TransferServices.export(array, Settings.exportBudget());
            if (shared != null) {
                // Every slice and view of this buffer holds it, and so the memory.
                export = Host.window(shared.address, length(array, 1));
                Releases.register(export, shared.hold);
                export = shared.writable ? export : export.asReadOnlyBuffer();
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
