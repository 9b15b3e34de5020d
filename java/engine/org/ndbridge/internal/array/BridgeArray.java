package org.ndbridge.internal.array;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.util.Float16Utils;

import org.ndbridge.internal.call.ArrayServices;
import org.ndbridge.internal.call.GradientServices;
import org.ndbridge.internal.call.Handle;
import org.ndbridge.internal.call.Incoming;
import org.ndbridge.internal.call.Ops;
import org.ndbridge.internal.call.Outgoing;
import org.ndbridge.internal.call.Scalar;
import org.ndbridge.internal.call.TransferServices;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** An NDArray that lives in Python. These are the methods that are not a plain call of an op. */
public final class BridgeArray extends ManagedArray {

    /** How many elements DJL prints by default. */
    private static final int PRINTED_SIZE = 100;

    private static final long[][] NO_LOD = {};

    private long[][] lod = NO_LOD;

    private BridgeArray(NDManager manager, Handle handle) {
        super(manager, handle);
    }

    /** Makes an array of a handle that Python returned. The manager owns it afterwards. */
    public static BridgeArray wrap(NDManager manager, Object handle) {
        BridgeArray array = new BridgeArray(manager, (Handle) handle);
        array.join();
        return array;
    }

    /** Like {@link #wrap}, for one handle or a list. If one is refused, all are released. */
    public static NDList wrapAll(NDManager manager, Object result) {
        List<?> handles = result instanceof List ? (List<?>) result : List.of(result);
        NDList arrays = new NDList(handles.size());
        try {
            for (Object handle : handles) {
                arrays.add(wrap(manager, handle));
            }
        } catch (IllegalStateException e) {
            List<Handle> rest = new ArrayList<>();
            handles.subList(arrays.size() + 1, handles.size()).forEach(h -> rest.add((Handle) h));
            Handle.releaseAll(rest);
            throw e;
        }
        return arrays;
    }

    @Override
    BridgeArray self() {
        return this;
    }

    BridgeArray result(Object handle) {
        return wrap(getManager(), handle);
    }

    NDList results(Object handles) {
        return wrapAll(getManager(), handles);
    }

    BridgeArray view(Object handle) {
        return result(PaddleHabits.viewOrCopy(getManager(), handle));
    }

    NDList views(Object handles) {
        List<Object> copies = new ArrayList<>();
        ((List<?>) handles)
                .forEach(handle -> copies.add(PaddleHabits.viewOrCopy(getManager(), handle)));
        return results(copies);
    }

    @Override
    public NDArray round() {
        return PaddleHabits.round(this, super.round());
    }

    @Override
    public NDArrayEx getNDArrayInternal() {
        return new BridgeArrayEx(this);
    }

    @Override
    public NDArray duplicate() {
        return named(result(Ops.duplicate(this)));
    }

    @Override
    public NDArray like() {
        return getManager().create(getShape(), getDataType());
    }

    @Override
    public NDArray toDevice(Device device, boolean copy) {
        if (device.equals(getDevice())) {
            return copy ? duplicate() : this;
        }
        NDManager own = getManager();
        NDManager there =
                own instanceof BridgeManager
                        ? ((BridgeManager) own).onDevice(device)
                        : own.newSubManager(device);
        return named(wrap(there, Ops.duplicate(this)));
    }

    @Override
    public NDArray toType(DataType dataType, boolean copy) {
        boolean unchanged = dataType == handle().dataType && !copy;
        return unchanged ? this : named(result(Ops._cast(this, dataType)));
    }

    @Override
    public NDArray toDense() {
        return named(result(Ops.toDense(this)));
    }

    @Override
    public NDArray toSparse(SparseFormat format) {
        return result(ArrayServices.toSparse(this, format));
    }

    @Override
    public void setRequiresGradient(boolean requiresGrad) {
        GradientServices.requireGradient(this, requiresGrad);
    }

    @Override
    public boolean hasGradient() {
        return GradientServices.hasGradient(this);
    }

    @Override
    public NDArray getGradient() {
        return result(GradientServices.getGradient(this));
    }

    @Override
    public NDArray stopGradient() {
        return result(GradientServices.stopGradient(this));
    }

    @Override
    public NDArray take(NDManager manager, NDArray index) {
        return wrap(manager, Ops.take(this, index));
    }

    @Override
    public NDArray tile(int axis, long repeats) {
        return result(Ops.tile(this, repeats, axis));
    }

    @Override
    public NDArray tile(Shape desiredShape) {
        return result(Ops.tileTo(this, desiredShape));
    }

    @Override
    public NDArray repeat(int axis, long repeats) {
        return result(Ops.repeat(this, repeats, axis));
    }

    @Override
    public NDArray repeat(Shape desiredShape) {
        return result(Ops.repeatTo(this, desiredShape));
    }

    @Override
    public NDArray norm(boolean keepDims) {
        return result(Ops.norm(this, 2, null, keepDims));
    }

    @Override
    public boolean contentEquals(Number number) {
        return ArrayServices.contentEquals(this, new Scalar(number));
    }

    @Override
    public boolean contentEquals(NDArray other) {
        return other != null && ArrayServices.contentEquals(this, other);
    }

    @Override
    public boolean allClose(NDArray other, double rtol, double atol, boolean equalNan) {
        return other != null && ArrayServices.allClose(this, other, rtol, atol, equalNan);
    }

    @Override
    public void set(Buffer buffer) {
        Handle source = Incoming.of(buffer, getShape(), getDataType());
        try {
            Indexer.assign(this, List.of(), source);
        } finally {
            source.release();
        }
    }

    @Override
    public void copyTo(NDArray target) {
        if (target instanceof BridgeArray
                && shapeEquals(target)
                && getDataType() == target.getDataType()) {
            Indexer.assign((BridgeArray) target, List.of(), this);
        } else {
            target.set(toByteBuffer());
        }
    }

    @Override
    public ByteBuffer toByteBuffer() {
        return toByteBuffer(false);
    }

    @Override
    public ByteBuffer toByteBuffer(boolean tryDirect) {
        return Outgoing.toByteBuffer(handle(), tryDirect);
    }

    // DJL's own versions of these read through an export, which only a collection would release.

    @Override
    public float[] toFloatArray() {
        if (getDataType() == DataType.FLOAT16) {
            return Float16Utils.fromByteBuffer(toByteBuffer());
        }
        if (getDataType() == DataType.BFLOAT16) {
            try (NDArray wide = toType(DataType.FLOAT32, false)) {
                return wide.toFloatArray();
            }
        }
        return read(FloatBuffer::allocate, DataType.FLOAT32, null).array();
    }

    @Override
    public Number[] toArray() {
        if (getDataType() != DataType.BFLOAT16) {
            return super.toArray();
        }
        float[] values = toFloatArray();
        return IntStream.range(0, values.length).mapToObj(i -> values[i]).toArray(Number[]::new);
    }

    @Override
    public double[] toDoubleArray() {
        return read(DoubleBuffer::allocate, DataType.FLOAT64, null).array();
    }

    @Override
    public short[] toShortArray() {
        return read(ShortBuffer::allocate, DataType.INT16, null).array();
    }

    @Override
    public int[] toUnsignedShortArray() {
        ShortBuffer data = read(ShortBuffer::allocate, DataType.UINT16, null);
        return IntStream.range(0, data.limit()).map(i -> data.get(i) & 0xffff).toArray();
    }

    @Override
    public int[] toIntArray() {
        return read(IntBuffer::allocate, DataType.INT32, DataType.UINT32).array();
    }

    @Override
    public long[] toUnsignedIntArray() {
        int[] data = read(IntBuffer::allocate, DataType.UINT32, null).array();
        return Arrays.stream(data).mapToLong(Integer::toUnsignedLong).toArray();
    }

    @Override
    public long[] toLongArray() {
        return read(LongBuffer::allocate, DataType.INT64, DataType.UINT64).array();
    }

    @Override
    public byte[] toByteArray() {
        return toByteBuffer().array();
    }

    @Override
    public int[] toUint8Array() {
        byte[] data = toByteArray();
        return IntStream.range(0, data.length).map(i -> data[i] & 0xff).toArray();
    }

    @Override
    public boolean[] toBooleanArray() {
        ByteBuffer data = read(ByteBuffer::allocate, DataType.BOOLEAN, null);
        boolean[] values = new boolean[data.limit()];
        for (int i = 0; i < values.length; i++) {
            values[i] = data.get(i) != 0;
        }
        return values;
    }

    @Override
    public String[] toStringArray(Charset charset) {
        return TransferServices.toStrings(handle()).toArray(new String[0]);
    }

    /** DJL's own version takes a string for -1 bytes, and so fails on more than a hundred. */
    @Override
    public byte[] encode() {
        if (getDataType() != DataType.STRING) {
            return super.encode();
        }
        byte[] list = new NDList(this).encode();
        return Arrays.copyOfRange(list, Integer.BYTES, list.length); // Without the list's length.
    }

    @Override
    public void setLoD(long[][] lod) {
        this.lod = Arrays.stream(lod).map(long[]::clone).toArray(long[][]::new);
    }

    @Override
    public long[][] getLoD() {
        return Arrays.stream(lod).map(long[]::clone).toArray(long[][]::new);
    }

    @Override
    public boolean equals(Object other) {
        return other == this
                || other instanceof NDArray
                        && !isReleased()
                        && !((NDArray) other).isReleased()
                        && contentEquals((NDArray) other);
    }

    /** Equality is by content, as on DJL's other engines, and content changes. */
    @Override
    public int hashCode() {
        return 0;
    }

    @Override
    public String toString() {
        if (getDataType() != DataType.COMPLEX64 || isReleased()) {
            return toDebugString();
        }
        try (NDArray parts = real()) {
            return "complex64, by its parts: " + parts;
        }
    }

    @Override
    public String toDebugString() {
        return isLarge(PRINTED_SIZE) ? Printing.start(this, PRINTED_SIZE) : super.toDebugString();
    }

    @Override
    public String toDebugString(
            int maxSize, int maxDepth, int maxRows, int maxColumns, boolean withContent) {
        return withContent && isLarge(maxSize)
                ? Printing.start(this, Math.min(maxSize, maxRows * maxColumns))
                : super.toDebugString(maxSize, maxDepth, maxRows, maxColumns, withContent);
    }

    private boolean isLarge(int maxSize) {
        return !isReleased() && getDataType() != DataType.STRING && size() > Math.max(1, maxSize);
    }

    private NDArray named(NDArray copy) {
        copy.setName(getName());
        return copy;
    }

    private <B extends Buffer> B read(IntFunction<B> allocate, DataType wanted, DataType twin) {
        Handle handle = handle();
        if (handle.dataType != wanted && handle.dataType != twin) {
            throw new IllegalStateException(
                    "DataType mismatch: required " + wanted + ", actual " + handle.dataType);
        }
        return Outgoing.copy(handle, wanted.getNumOfBytes(), allocate);
    }
}
