package org.ndbridge.internal.call;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.ndbridge.host.DirectBuffers;
import org.ndbridge.host.Host;
import org.ndbridge.host.Loan;
import org.slf4j.LoggerFactory;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Memory coming in: shared where a reference keeps it alive, and copied where someone else can free
 * it. The caller owns each handle that a method returns.
 */
public final class Incoming {

    /** The cleaners of our own buffers, which stand for them because they compare by identity. */
    private static final Set<Object> OWN =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private static final AtomicBoolean WARNED_OF_ORDER = new AtomicBoolean();

    private Incoming() {}

    public static ByteBuffer allocateDirect(int capacity) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(capacity).order(ByteOrder.nativeOrder());
        if (Settings.borrowsOwnOnly() && DirectBuffers.root(buffer) != null) {
            OWN.add(DirectBuffers.cleaner(buffer));
        }
        return buffer;
    }

    /** Returns an array of the data from position to limit. If it is shared, Python holds it. */
    public static Handle of(Buffer data, Shape shape, DataType dataType) {
        long bytes = check(data, shape, dataType);
        // Even a copy needs the loan, or another thread could free the buffer under it.
        try (Loan loan = bytes > 0 ? Loan.begin(data) : null) {
            Handle shared = null;
            if (data instanceof ByteBuffer && data.isDirect() && bytes > 0) {
                shared = share((ByteBuffer) data, loan, bytes, shape, dataType);
            }
            return shared == null ? copy(data, bytes, shape, dataType) : shared;
        } finally {
            Reference.reachabilityFence(data);
        }
    }

    public static Handle of(String[] data, Shape shape) {
        return TransferServices.fromStrings(Arrays.asList(data), shape);
    }

    /** Returns a copy of another engine's array, whose memory that engine frees when it likes. */
    public static Handle copyOf(NDArray foreign) {
        if (foreign.isReleased()) {
            throw ClosedException.of("The other engine's NDArray is closed");
        }
        Shape shape = foreign.getShape();
        DataType dataType = foreign.getDataType();
        if (dataType == DataType.STRING) {
            return of(foreign.toStringArray(), shape);
        }
        try {
            // DJL 0.27 has no toByteBuffer(boolean), which could save a copy.
            ByteBuffer data = foreign.isEmpty() ? ByteBuffer.allocate(0) : foreign.toByteBuffer();
            return copy(data, check(data, shape, dataType), shape, dataType);
        } finally {
            Reference.reachabilityFence(foreign);
        }
    }

    /** Returns an array over the buffer's own memory, or null if nothing can keep that valid. */
    private static Handle share(
            ByteBuffer data, Loan loan, long bytes, Shape shape, DataType dataType) {
        ByteBuffer root = DirectBuffers.root(data);
        if (root == null || !DirectBuffers.isPlain(root)) {
            return null;
        }
        ByteBuffer part = ((ByteBuffer) Elements.next(data, bytes)).slice();
        Object cleaner = DirectBuffers.cleaner(root);
        if (cleaner == null) {
            // From JNI or malloc. Python knows whether it is one of its own exports.
            long start = Host.address(root);
            long offset = Host.address(part) - start;
            return TransferServices.reimport(
                    start, root.capacity(), offset, part.isReadOnly(), shape, dataType);
        }
        boolean trusted =
                Settings.borrowsOwnOnly()
                        ? OWN.contains(cleaner)
                        : !DirectBuffers.isPooled(data, root);
        if (loan == null || !trusted) {
            return null;
        }
        loan.addBorrower(); // Python gives it back, with the array's last view.
        return TransferServices.borrow(part, shape, dataType);
    }

    private static Handle copy(Buffer data, long bytes, Shape shape, DataType dataType) {
        if (bytes <= Elements.INLINE_BYTES) {
            byte[] inline = new byte[(int) bytes];
            Elements.copy(ByteBuffer.wrap(inline), Elements.next(data, bytes), true);
            return TransferServices.fromBytes(inline, shape, dataType);
        }
        TransferServices.Lease lease = TransferServices.leaseNew(shape, dataType);
        try {
            Elements.copyLeased(lease, data, bytes, true);
        } catch (RuntimeException | InternalError e) {
            // The Arena was closed, or the mapped file truncated.
            lease.array.release();
            throw e;
        }
        return lease.array;
    }

    /** Returns the bytes that the array takes, if the buffer can fill it. */
    private static long check(Buffer data, Shape shape, DataType dataType) {
        long bytes = Elements.byteCount(shape.getShape(), dataType);
        int width = Elements.width(data);
        if (data instanceof ByteBuffer) {
            if (dataType.getNumOfBytes() > 1
                    && ((ByteBuffer) data).order() != ByteOrder.nativeOrder()
                    && !WARNED_OF_ORDER.getAndSet(true)) {
                LoggerFactory.getLogger(Incoming.class)
                        .warn(
                                "A ByteBuffer flagged {} is read as {} in native byte order. Fill"
                                        + " it after order(ByteOrder.nativeOrder()).",
                                ((ByteBuffer) data).order(),
                                dataType);
            }
        } else if (width != dataType.getNumOfBytes()
                || width > 2 && DataType.fromBuffer(data).isFloating() != dataType.isFloating()) {
            throw new IllegalArgumentException(
                    "A buffer of " + DataType.fromBuffer(data) + " cannot fill dtype " + dataType);
        }
        long available = (long) data.remaining() * width;
        if (available < bytes) {
            throw new IllegalArgumentException(
                    String.format(
                            "The buffer is too small: shape %s of %s needs %d bytes, and %d remain",
                            shape, dataType, bytes, available));
        }
        return bytes;
    }
}
