package org.ndbridge.internal;

import ai.djl.MalformedModelException;
import ai.djl.engine.EngineException;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.SparseFormat;

import java.io.FileNotFoundException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Reads what Python returned, or raised. */
final class Decoder {

    private static final DataType[] DATA_TYPES = DataType.values();
    private static final SparseFormat[] FORMATS = {
        SparseFormat.DENSE, SparseFormat.ROW_SPARSE, SparseFormat.CSR, SparseFormat.COO
    };

    private Decoder() {}

    static Object decode(ByteBuffer in, Object[] slot) {
        int tag = (int) in.getLong();
        switch (tag) {
            case Tag.ARRAY:
                long id = in.getLong();
                DataType dataType = DATA_TYPES[(int) in.getLong()];
                SparseFormat format = FORMATS[(int) in.getLong()];
                return new Handle(id, longs(in), dataType, format);
            case Tag.NULL:
                return null;
            case Tag.TRUE:
            case Tag.FALSE:
                return tag == Tag.TRUE;
            case Tag.LONG:
                return in.getLong();
            case Tag.OBJECT:
                return slot[0];
            case Tag.LIST:
                List<Object> items = new ArrayList<>();
                for (long left = in.getLong(); left > 0; left--) {
                    items.add(decode(in, slot));
                }
                return items;
            case Tag.STRING:
                byte[] bytes = new byte[(int) in.getLong()];
                in.get(bytes).position(Tag.padded(in.position()));
                return ByteBuffer.wrap(bytes).order(in.order()).asCharBuffer().toString();
            default:
                throw new EngineException("Python sent the unknown tag " + tag);
        }
    }

    /** Returns a decoded list of integers as an array. */
    static long[] longs(Object list) {
        return ((List<?>) list).stream().mapToLong(item -> (Long) item).toArray();
    }

    private static long[] longs(ByteBuffer in) {
        long[] values = new long[(int) in.getLong()];
        for (int i = 0; i < values.length; i++) {
            values[i] = in.getLong();
        }
        return values;
    }

    /** Returns the exception for a kind and a message. A checked one travels as a cause. */
    static RuntimeException exception(List<?> error) {
        String message = (String) error.get(1);
        switch ((String) error.get(0)) {
            case "argument":
                return new IllegalArgumentException(message);
            case "state":
                return new IllegalStateException(message);
            case "unsupported":
                return new UnsupportedOperationException(message);
            case "malformed":
                return new EngineException(message, new MalformedModelException(message));
            case "missing":
                return new EngineException(message, new FileNotFoundException(message));
            default:
                return new EngineException(message);
        }
    }
}
