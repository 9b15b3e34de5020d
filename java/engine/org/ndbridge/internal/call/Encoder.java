package org.ndbridge.internal.call;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.index.dim.NDIndexSlice;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.ndbridge.host.Protocol;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Writes a request into a channel's buffer, which it grows as needed. */
public final class Encoder {

    /** Stands for Python's {@code ...} in an index. */
    public static final Object ELLIPSIS = new Object();

    private final Channel channel;

    /** Copies of other engines' arrays, which last for one call. */
    private final List<Handle> copies = new ArrayList<>();

    private ByteBuffer out;

    Encoder(Channel channel) {
        this.channel = channel;
    }

    /** Rounds a byte count up to whole words. */
    static int padded(long bytes) {
        return Math.toIntExact(bytes + 7 & -8);
    }

    void encode(ByteBuffer buffer, int function, Object[] args) {
        out = buffer.clear().putLong(function).putLong(args.length);
        for (Object arg : args) {
            put(arg);
        }
    }

    /** Ends the call, whether or not it succeeded. */
    void finish() {
        if (!copies.isEmpty()) {
            List<Handle> done = List.copyOf(copies);
            copies.clear();
            Handle.releaseAll(done);
        }
    }

    private void put(Object value) {
        if (value instanceof Handle.Owner) {
            putWord(((Handle.Owner) value).handle().id);
        } else if (value instanceof Handle) {
            putWord(((Handle) value).id);
        } else if (value instanceof Scalar) {
            putScalar((Scalar) value);
        } else if (value instanceof Long
                || value instanceof Integer
                || value instanceof Short
                || value instanceof Byte) {
            room(16).putLong(Protocol.LONG).putLong(((Number) value).longValue());
        } else if (value instanceof Number) {
            room(16).putLong(Protocol.DOUBLE).putDouble(((Number) value).doubleValue());
        } else if (value instanceof Boolean) {
            putWord((Boolean) value ? Protocol.TRUE : Protocol.FALSE);
        } else if (value == null || value == ELLIPSIS) {
            putWord(value == null ? Protocol.NULL : Protocol.ELLIPSIS);
        } else {
            putOther(value);
        }
    }

    private void putOther(Object value) {
        if (value instanceof Shape) {
            putLongs(((Shape) value).getShape());
        } else if (value instanceof long[]) {
            putLongs((long[]) value);
        } else if (value instanceof int[]) {
            long[] wide = new long[((int[]) value).length];
            Arrays.setAll(wide, i -> ((int[]) value)[i]);
            putLongs(wide);
        } else if (value instanceof DataType) {
            room(16).putLong(Protocol.DTYPE).putLong(((DataType) value).ordinal());
        } else if (value instanceof byte[]) {
            byte[] bytes = (byte[]) value;
            room(24L + bytes.length).putLong(Protocol.BYTES).putLong(bytes.length).put(bytes);
            out.position(padded(out.position()));
        } else if (value instanceof String) {
            putString((String) value);
        } else if (value instanceof NDIndexSlice) {
            NDIndexSlice slice = (NDIndexSlice) value;
            putWord(Protocol.SLICE);
            put(slice.getMin());
            put(slice.getMax());
            put(slice.getStep());
        } else if (value instanceof Remote) {
            put(((Remote) value).id);
        } else if (value instanceof Enum) {
            putString(((Enum<?>) value).name().toLowerCase(Locale.ROOT));
        } else if (value instanceof ByteBuffer && channel.slot[0] == null) {
            channel.slot[0] = value;
            putWord(Protocol.OBJECT);
        } else if (value instanceof Collection) {
            putList(((Collection<?>) value).toArray());
        } else if (value instanceof Object[]) {
            putList((Object[]) value);
        } else if (value instanceof NDArray) {
            Handle copy = Incoming.copyOf((NDArray) value);
            copies.add(copy);
            putWord(copy.id);
        } else if (value instanceof Map) {
            List<Map.Entry<?, ?>> entries = new ArrayList<>(((Map<?, ?>) value).entrySet());
            room(16).putLong(Protocol.MAP).putLong(entries.size());
            for (Map.Entry<?, ?> entry : entries) {
                put(entry.getKey());
                put(entry.getValue());
            }
        } else if (value.getClass().isArray()) {
            Object[] boxed = new Object[Array.getLength(value)];
            Arrays.setAll(boxed, i -> Array.get(value, i));
            putList(boxed);
        } else {
            throw new IllegalArgumentException(
                    "Python cannot take a " + value.getClass().getName());
        }
    }

    private void putWord(long word) {
        room(8).putLong(word);
    }

    private void putScalar(Scalar scalar) {
        room(24).putLong(Protocol.SCALAR).putLong(scalar.dataType.ordinal());
        if (scalar.dataType.isFloating()) {
            out.putDouble(scalar.value.doubleValue());
        } else {
            out.putLong(scalar.value.longValue());
        }
    }

    private void putList(Object[] items) {
        room(16).putLong(Protocol.LIST).putLong(items.length);
        for (Object item : items) {
            put(item);
        }
    }

    private void putLongs(long[] values) {
        room(16 + 8L * values.length).putLong(Protocol.LONGS).putLong(values.length);
        for (long value : values) {
            out.putLong(value);
        }
    }

    private void putString(String text) {
        long bytes = 2L * text.length();
        room(24 + bytes).putLong(Protocol.STRING).putLong(bytes).asCharBuffer().put(text);
        out.position(out.position() + padded(bytes));
    }

    private ByteBuffer room(long bytes) {
        if (out.remaining() < bytes) {
            int position = out.position();
            long needed = position + bytes;
            if (needed > Protocol.MAX_BYTES) {
                throw new IllegalArgumentException("The arguments of one call pass 1 GiB");
            }
            out = channel.resize(padded(needed + needed / 2)).position(position);
        }
        return out;
    }
}
