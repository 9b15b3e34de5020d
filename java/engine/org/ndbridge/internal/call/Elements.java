package org.ndbridge.internal.call;

import ai.djl.ndarray.types.DataType;

import org.ndbridge.host.Host;
import org.ndbridge.host.Protocol;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/** Sizes of arrays, and copies between Java's typed buffers and raw bytes. */
final class Elements {

    /** Up to this many bytes travel inside a call. More are copied through a lease. */
    static final int INLINE_BYTES = Protocol.CAPACITY / 2;

    private static final int WINDOW_BYTES = 1 << 30;

    private Elements() {}

    /** Returns the bytes of a dense array, if one of this shape and dtype can exist. */
    static long byteCount(long[] sizes, DataType dataType) {
        if (dataType == DataType.STRING || dataType == DataType.UNKNOWN) {
            throw new IllegalArgumentException("An array of dtype " + dataType + " has no bytes");
        }
        // DJL gives COMPLEX64 four bytes.
        long bytes = dataType == DataType.COMPLEX64 ? 8 : dataType.getNumOfBytes();
        for (long size : sizes) {
            if (size < 0) {
                throw new IllegalArgumentException(
                        "Shape " + Arrays.toString(sizes) + " has a negative size");
            }
            if (size > 0 && bytes > Long.MAX_VALUE / size) {
                throw new IllegalArgumentException(
                        "Shape " + Arrays.toString(sizes) + " overflows a 64-bit byte count");
            }
            bytes *= size;
        }
        return bytes;
    }

    /** Returns the size of one element of a buffer. */
    static int width(Buffer buffer) {
        return DataType.fromBuffer(buffer).getNumOfBytes();
    }

    /** Returns a view of the next elements of a buffer, whose position and limit stay untouched. */
    static Buffer next(Buffer buffer, long bytes) {
        return buffer.slice().limit((int) (bytes / width(buffer)));
    }

    /**
     * Copies to or from leased memory. Only this thread knows the lease's handle, so the memory
     * stays alive whatever other threads close.
     */
    static void copyLeased(
            TransferServices.Lease lease, Buffer data, long bytes, boolean toPython) {
        Buffer rest = data.slice();
        for (long done = 0; done < bytes; done += WINDOW_BYTES) {
            int size = (int) Math.min(WINDOW_BYTES, bytes - done);
            rest.position((int) (done / width(data)));
            copy(Host.window(lease.address + done, size), next(rest, size), toPython);
        }
        Reference.reachabilityFence(lease.array);
    }

    /** Copies all of {@code data} into {@code raw}, in native order, or the other way. */
    static void copy(ByteBuffer raw, Buffer data, boolean toRaw) {
        Buffer typed = typed(raw.order(ByteOrder.nativeOrder()), data);
        Buffer from = toRaw ? data : typed;
        Buffer to = toRaw ? typed : data;
        if (to instanceof FloatBuffer) {
            ((FloatBuffer) to).put((FloatBuffer) from);
        } else if (to instanceof DoubleBuffer) {
            ((DoubleBuffer) to).put((DoubleBuffer) from);
        } else if (to instanceof IntBuffer) {
            ((IntBuffer) to).put((IntBuffer) from);
        } else if (to instanceof LongBuffer) {
            ((LongBuffer) to).put((LongBuffer) from);
        } else if (to instanceof ShortBuffer) {
            ((ShortBuffer) to).put((ShortBuffer) from);
        } else {
            ((ByteBuffer) to).put((ByteBuffer) from);
        }
    }

    private static Buffer typed(ByteBuffer raw, Buffer like) {
        return DataType.fromBuffer(like).asDataType(raw);
    }
}
