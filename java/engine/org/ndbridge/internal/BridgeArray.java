package org.ndbridge.internal;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.util.Float16Utils;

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

    private static final Op CAST = new Op("_cast");
    private static final Op DUPLICATE = new Op("duplicate");
    private static final Op NORM = new Op("norm");
    private static final Op REPEAT = new Op("repeat");
    private static final Op REPEAT_TO = new Op("repeat_to");
    private static final Op TAKE = new Op("take");
    private static final Op TILE = new Op("tile");
    private static final Op TILE_TO = new Op("tile_to");
    private static final Op ALL_CLOSE = new Op("$all_close");
    private static final Op CONTENT_EQUALS = new Op("$content_equals");
    private static final Op GET_GRADIENT = new Op("$get_gradient");
    private static final Op HAS_GRADIENT = new Op("$has_gradient");
    private static final Op REQUIRE_GRADIENT = new Op("$require_gradient");
    private static final Op STOP_GRADIENT = new Op("$stop_gradient");
    private static final Op TO_SPARSE = new Op("$to_sparse");
    private static final Op TO_STRINGS = new Op("$to_strings");

    private long[][] lod = {};

    private BridgeArray(NDManager manager, Handle handle) {
        super(manager, handle);
    }

    /** Makes an array of a handle that Python returned. The manager owns it afterwards. */
    static BridgeArray wrap(NDManager manager, Object handle) {
        BridgeArray array = new BridgeArray(manager, (Handle) handle);
        array.join();
        return array;
    }

    /** Like {@link #wrap}, for one handle or a list. If one is refused, all are released. */
    static NDList wrapAll(NDManager manager, Object result) {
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

    BridgeArray compute(Op op, Object... args) {
        return wrap(getManager(), op.call(args));
    }

    NDList computeAll(Op op, Object... args) {
        return wrapAll(getManager(), op.call(args));
    }

    BridgeArray update(Op op, Object... args) {
        op.call(args);
        return this;
    }

    @Override
    public NDArrayEx getNDArrayInternal() {
        return new BridgeArrayEx(this);
    }

    @Override
    public NDArray duplicate() {
        return named(compute(DUPLICATE, this));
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
        return named(wrap(getManager().newSubManager(device), DUPLICATE.call(this)));
    }

    @Override
    public NDArray toType(DataType dataType, boolean copy) {
        boolean unchanged = dataType == handle().dataType && !copy;
        return unchanged ? this : named(compute(CAST, this, dataType));
    }

    @Override
    public NDArray toDense() {
        return duplicate();
    }

    @Override
    public NDArray toSparse(SparseFormat format) {
        return compute(TO_SPARSE, this, format);
    }

    @Override
    public void setRequiresGradient(boolean requiresGrad) {
        REQUIRE_GRADIENT.call(this, requiresGrad);
    }

    @Override
    public boolean hasGradient() {
        return (Boolean) HAS_GRADIENT.call(this);
    }

    @Override
    public NDArray getGradient() {
        return compute(GET_GRADIENT, this);
    }

    @Override
    public NDArray stopGradient() {
        return compute(STOP_GRADIENT, this);
    }

    @Override
    public NDArray take(NDManager manager, NDArray index) {
        return wrap(manager, TAKE.call(this, index));
    }

    @Override
    public NDArray tile(int axis, long repeats) {
        return compute(TILE, this, repeats, axis);
    }

    @Override
    public NDArray tile(Shape desiredShape) {
        return compute(TILE_TO, this, desiredShape);
    }

    @Override
    public NDArray repeat(int axis, long repeats) {
        return compute(REPEAT, this, repeats, axis);
    }

    @Override
    public NDArray repeat(Shape desiredShape) {
        return compute(REPEAT_TO, this, desiredShape);
    }

    @Override
    public NDArray norm(boolean keepDims) {
        return compute(NORM, this, 2, null, keepDims);
    }

    @Override
    public boolean contentEquals(Number number) {
        return (Boolean) CONTENT_EQUALS.call(this, new Scalar(number));
    }

    @Override
    public boolean contentEquals(NDArray other) {
        return other != null && (Boolean) CONTENT_EQUALS.call(this, other);
    }

    @Override
    public boolean allClose(NDArray other, double rtol, double atol, boolean equalNan) {
        return other != null && (Boolean) ALL_CLOSE.call(this, other, rtol, atol, equalNan);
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
        return ((List<?>) TO_STRINGS.call(this)).toArray(new String[0]);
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
