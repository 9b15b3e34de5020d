package org.ndbridge.internal;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.index.dim.NDIndexSlice;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Writes a call's arguments as 64-bit words, and moves to the heap if they outgrow the buffer. */
final class Encoder {

    static final Object ELLIPSIS = new Object();

    /** The first array among the arguments. */
    private Handle first;

    /** How many of the arguments are arrays. */
    int arrays;

    private final Object[] slot;
    private List<Handle> temporaries = List.of();
    private ByteBuffer out;

    Encoder(Object[] slot) {
        this.slot = slot;
    }

    /** Returns the buffer that holds the arguments in the end. */
    ByteBuffer encode(ByteBuffer buffer, Object[] args) {
        out = buffer;
        arrays = 0;
        for (Object arg : args) {
            if (arg instanceof BridgeArray) {
                arrays++;
            }
            put(arg);
        }
        return out;
    }

    /** Forgets the call, and returns the copies of other engines' arrays, to be released. */
    List<Handle> finish() {
        List<Handle> copies = temporaries;
        temporaries = List.of();
        first = null;
        out = null;
        slot[0] = null;
        slot[1] = null;
        return copies;
    }

    /**
     * Returns the handle of a result that Python did not describe: it is like the first argument,
     * if that is an array, and else has the shape and dtype of the last two.
     */
    Handle expected(long id, Object[] args) {
        if (args[0] instanceof NDArray || args[0] instanceof Handle) {
            return new Handle(id, first.sizes, first.dataType, SparseFormat.DENSE);
        }
        long[] sizes = ((Shape) args[args.length - 2]).getShape().clone();
        return new Handle(id, sizes, (DataType) args[args.length - 1], SparseFormat.DENSE);
    }

    private void put(Object value) {
        if (value instanceof BridgeArray) {
            putHandle(((BridgeArray) value).handle());
        } else if (value instanceof Handle) {
            putHandle((Handle) value);
        } else if (value instanceof Scalar) {
            putScalar((Scalar) value);
        } else if (value instanceof Shape) {
            putLongs(((Shape) value).getShape());
        } else if (value instanceof long[]) {
            putLongs((long[]) value);
        } else if (value instanceof DataType) {
            room(16).putLong(Tag.DTYPE).putLong(((DataType) value).ordinal());
        } else if (value instanceof byte[]) {
            byte[] bytes = (byte[]) value;
            room(16 + Tag.padded(bytes.length)).putLong(Tag.BYTES).putLong(bytes.length).put(bytes);
            out.position(Tag.padded(out.position()));
        } else if (value instanceof Long
                || value instanceof Integer
                || value instanceof Short
                || value instanceof Byte) {
            room(16).putLong(Tag.LONG).putLong(((Number) value).longValue());
        } else if (value instanceof Number) {
            room(16).putLong(Tag.DOUBLE).putDouble(((Number) value).doubleValue());
        } else if (value instanceof Boolean) {
            room(8).putLong((Boolean) value ? Tag.TRUE : Tag.FALSE);
        } else if (value == null || value == ELLIPSIS) {
            room(8).putLong(value == null ? Tag.NULL : Tag.ELLIPSIS);
        } else {
            putOther(value);
        }
    }

    private void putOther(Object value) {
        if (value instanceof String) {
            putString((String) value);
        } else if (value instanceof Enum) {
            putString(((Enum<?>) value).name().toLowerCase(Locale.ROOT));
        } else if (value instanceof ByteBuffer) {
            slot[0] = value;
            room(8).putLong(Tag.OBJECT);
        } else if (value instanceof int[]) {
            putLongs(Arrays.stream((int[]) value).asLongStream().toArray());
        } else if (value instanceof NDIndexSlice) {
            NDIndexSlice slice = (NDIndexSlice) value;
            room(8).putLong(Tag.SLICE);
            put(slice.getMin());
            put(slice.getMax());
            put(slice.getStep());
        } else if (value instanceof NDArray) {
            temporaries = temporaries.isEmpty() ? new ArrayList<>() : temporaries;
            temporaries.add(Incoming.copyOf((NDArray) value));
            putHandle(temporaries.get(temporaries.size() - 1));
        } else if (value instanceof Collection) {
            put(((Collection<?>) value).toArray());
        } else if (value instanceof Map) {
            Map<?, ?> map = (Map<?, ?>) value;
            room(8).putLong(Tag.MAP);
            put(map.keySet());
            put(map.values());
        } else if (value.getClass().isArray()) {
            int length = Array.getLength(value);
            room(16).putLong(Tag.LIST).putLong(length);
            for (int i = 0; i < length; i++) {
                put(Array.get(value, i));
            }
        } else {
            throw new IllegalArgumentException(
                    "Python cannot take a " + value.getClass().getName());
        }
    }

    private void putHandle(Handle handle) {
        first = first == null ? handle : first;
        room(8).putLong(handle.id);
    }

    private void putScalar(Scalar scalar) {
        room(24).putLong(Tag.SCALAR).putLong(scalar.dataType.ordinal());
        if (scalar.dataType.isFloating()) {
            out.putDouble(scalar.value.doubleValue());
        } else {
            out.putLong(scalar.value.longValue());
        }
    }

    private void putLongs(long[] values) {
        room(16 + 8L * values.length).putLong(Tag.LONGS).putLong(values.length);
        for (long value : values) {
            out.putLong(value);
        }
    }

    private void putString(String text) {
        long bytes = 2L * text.length();
        room(16 + Tag.padded(bytes)).putLong(Tag.STRING).putLong(bytes).asCharBuffer().put(text);
        out.position(out.position() + Tag.padded(bytes));
    }

    private ByteBuffer room(long bytes) {
        if (out.remaining() < bytes) {
            long needed = out.position() + bytes;
            if (needed > 1 << 30) {
                throw new IllegalArgumentException("The arguments of one call pass 1 GiB");
            }
            ByteBuffer larger = ByteBuffer.allocate(Tag.padded(needed + needed / 2));
            out = larger.order(ByteOrder.nativeOrder()).put(out.duplicate().flip());
        }
        return out;
    }
}
