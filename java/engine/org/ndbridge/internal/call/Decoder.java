package org.ndbridge.internal.call;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;

import org.ndbridge.host.Protocol;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Reads a reply, and gives its values the types that a service declares. */
final class Decoder {

    private Decoder() {}

    /** Returns what Python returned, or throws what it raised. */
    static Object decodeReply(ByteBuffer in) {
        if (in.getLong() == Protocol.RETURNED) {
            return decode(in);
        }
        List<?> failure = (List<?>) decode(in);
        int kind = ((Long) failure.get(0)).intValue();
        PythonException traceback = new PythonException((String) failure.get(2));
        throw Declarations.exception(kind, (String) failure.get(1), traceback);
    }

    static <T> T optional(Object value, Function<Object, T> convert) {
        return value == null ? null : convert.apply(value);
    }

    static <T> List<T> list(Object items, Function<Object, T> convert) {
        List<T> converted = new ArrayList<>();
        ((List<?>) items).forEach(item -> converted.add(convert.apply(item)));
        return converted;
    }

    static <T> Map<String, T> map(Object entries, Function<Object, T> convert) {
        Map<String, T> converted = new LinkedHashMap<>();
        ((Map<?, ?>) entries)
                .forEach((key, value) -> converted.put((String) key, convert.apply(value)));
        return converted;
    }

    static long[] longs(Object items) {
        return ((List<?>) items).stream().mapToLong(item -> (Long) item).toArray();
    }

    static Shape shape(Object sizes) {
        return new Shape(longs(sizes));
    }

    private static Object decode(ByteBuffer in) {
        int tag = (int) in.getLong();
        switch (tag) {
            case Protocol.ARRAY:
                return array(in);
            case Protocol.NULL:
                return null;
            case Protocol.TRUE:
            case Protocol.FALSE:
                return tag == Protocol.TRUE;
            case Protocol.LONG:
                return in.getLong();
            case Protocol.DOUBLE:
                return in.getDouble();
            case Protocol.BYTES:
                byte[] bytes = new byte[(int) in.getLong()];
                in.get(bytes).position(Encoder.padded(in.position()));
                return bytes;
            case Protocol.STRING:
                int size = (int) in.getLong();
                String text = in.asCharBuffer().limit(size / 2).toString();
                in.position(Encoder.padded(in.position() + size));
                return text;
            case Protocol.LIST:
                List<Object> items = new ArrayList<>();
                for (long left = in.getLong(); left > 0; left--) {
                    items.add(decode(in));
                }
                return items;
            case Protocol.MAP:
                Map<Object, Object> entries = new LinkedHashMap<>();
                for (long left = in.getLong(); left > 0; left--) {
                    entries.put(decode(in), decode(in));
                }
                return entries;
            default:
                throw new EngineException("Python sent the unknown tag " + tag);
        }
    }

    private static Handle array(ByteBuffer in) {
        long id = in.getLong();
        DataType dataType = Declarations.DATA_TYPES[(int) in.getLong()];
        SparseFormat format = Declarations.FORMATS[(int) in.getLong()];
        boolean urgent = in.getLong() != 0;
        long[] sizes = new long[(int) in.getLong()];
        for (int i = 0; i < sizes.length; i++) {
            sizes[i] = in.getLong();
        }
        return new Handle(id, sizes, dataType, format, urgent);
    }
}
