package org.ndbridge.internal.model;

import ai.djl.modality.cv.Image;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.math.BigInteger;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Turns a Java value into the plain data that a Python model gets. NDArrays in it are shared. */
final class ToPython {

    // `values.py` has the same limits.
    private static final int MAX_DEPTH = 64;
    private static final int MAX_ITEMS = 10_000_000;
    private static final int MAX_TEXT_BYTES = 1 << 29;

    /** The manager of the first NDArray among the values, if there was one. */
    NDManager owner;

    private final Scratch scratch;
    private long items;
    private long textBytes;

    ToPython(Scratch scratch) {
        this.scratch = scratch;
    }

    Object convert(Object value) {
        try {
            return convert(value, 0);
        } catch (Misfit misfit) {
            throw misfit.of("The input");
        }
    }

    private Object convert(Object value, int depth) {
        if (value instanceof String) {
            return text(value, 2L * ((String) value).length());
        }
        if (value instanceof NDArray) {
            owner = owner == null ? ((NDArray) value).getManager() : owner;
            return scratch.ours((NDArray) value);
        }
        if (value == null || value instanceof Boolean || isPlainNumber(value)) {
            return value;
        }
        if (value instanceof byte[]) {
            return text(value, ((byte[]) value).length);
        }
        if (value instanceof Collection) {
            return list((Collection<?>) value, depth);
        }
        if (value instanceof Map) {
            return map((Map<?, ?>) value, depth);
        }
        return value.getClass().isArray() ? array(value, depth) : convertOther(value, depth);
    }

    private Object convertOther(Object value, int depth) {
        if (value instanceof Image) {
            return Pixels.of((Image) value, scratch.manager());
        }
        if (value instanceof Optional) {
            return convert(((Optional<?>) value).orElse(null), depth);
        }
        if (value instanceof BigInteger) {
            return LongNumbers.pack((BigInteger) value);
        }
        if (value instanceof ByteBuffer) {
            ByteBuffer rest = ((ByteBuffer) value).duplicate();
            byte[] bytes = new byte[((ByteBuffer) text(rest, rest.remaining())).remaining()];
            rest.get(bytes);
            return bytes;
        }
        String text = Texts.print(value);
        if (text != null) {
            return convert(text, depth);
        }
        if (value instanceof Number || !Fields.isData(value.getClass())) {
            throw new Misfit("is a " + value.getClass().getName() + ", which Python cannot take");
        }
        Map<String, Object> fields = new LinkedHashMap<>();
        for (Field field : Fields.of(value.getClass())) {
            try {
                fields.put(field.getName(), field.get(value));
            } catch (IllegalAccessException e) {
                throw new AssertionError(e);
            }
        }
        return map(fields, depth);
    }

    private List<Object> list(Collection<?> values, int depth) {
        enter(values.size(), depth);
        List<Object> converted = new ArrayList<>(values.size());
        try {
            values.forEach(value -> converted.add(convert(value, depth + 1)));
        } catch (Misfit misfit) {
            throw misfit.within(converted.size());
        }
        return converted;
    }

    private Map<Object, Object> map(Map<?, ?> entries, int depth) {
        enter(entries.size(), depth);
        Map<Object, Object> converted = new LinkedHashMap<>();
        for (Map.Entry<?, ?> entry : entries.entrySet()) {
            Object key = convert(entry.getKey(), depth + 1);
            if (key != null
                    && !(key instanceof String || key instanceof Boolean || isPlainNumber(key))) {
                throw new Misfit(
                        "has a key of " + entry.getKey().getClass() + ", not text or a number");
            }
            try {
                converted.put(key, convert(entry.getValue(), depth + 1));
            } catch (Misfit misfit) {
                throw misfit.within(key);
            }
        }
        if (converted.size() < entries.size() || hasEqualNumbers(converted.keySet())) {
            throw new Misfit("has two keys that would be the same in Python");
        }
        return converted;
    }

    /** Java tells the keys 1, 1L, 1.0 and true apart, and Python does not. */
    private static boolean hasEqualNumbers(Collection<Object> keys) {
        Set<Object> seen = new HashSet<>();
        for (Object key : keys) {
            Object number = key instanceof Boolean ? (Object) ((Boolean) key ? 1L : 0L) : key;
            if (number instanceof Number) {
                long whole = ((Number) number).longValue();
                double real = ((Number) number).doubleValue();
                if (!seen.add(whole == real ? (Object) whole : (Object) real)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** An array of numbers becomes one NumPy array, unless its rows differ in length. */
    private Object array(Object array, int depth) {
        if (array instanceof char[]) {
            return convert(new String((char[]) array), depth);
        }
        List<Object> rows = List.of(array);
        Class<?> type = array.getClass();
        Shape shape = new Shape(Array.getLength(array));
        for (; type.getComponentType().isArray(); type = type.getComponentType()) {
            enter(shape.size(), depth);
            List<Object> inner = new ArrayList<>();
            rows.forEach(row -> inner.addAll(Arrays.asList((Object[]) row)));
            rows = inner;
            int length = rows.isEmpty() || rows.get(0) == null ? 0 : Array.getLength(rows.get(0));
            if (rows.stream().anyMatch(row -> row == null || Array.getLength(row) != length)) {
                return list(Arrays.asList((Object[]) array), depth);
            }
            shape = shape.add(length);
        }
        Class<?> element = type.getComponentType();
        if (!element.isPrimitive() || element == byte.class || element == char.class) {
            return list(Arrays.asList((Object[]) array), depth);
        }
        Object flat = rows.size() == 1 ? rows.get(0) : joined(rows, element, shape);
        if (flat instanceof boolean[]) {
            return scratch.manager().create((boolean[]) flat, shape);
        }
        Buffer data = wrap(flat);
        DataType dataType =
                data instanceof ShortBuffer ? DataType.INT16 : DataType.fromBuffer(data);
        return scratch.manager().create(data, shape, dataType);
    }

    private static Object joined(List<Object> rows, Class<?> element, Shape shape) {
        Object flat = Array.newInstance(element, Math.toIntExact(shape.size()));
        int length = (int) shape.get(shape.dimension() - 1);
        for (int i = 0; i < rows.size(); i++) {
            System.arraycopy(rows.get(i), 0, flat, i * length, length);
        }
        return flat;
    }

    private static Buffer wrap(Object numbers) {
        if (numbers instanceof float[]) {
            return FloatBuffer.wrap((float[]) numbers);
        }
        if (numbers instanceof double[]) {
            return DoubleBuffer.wrap((double[]) numbers);
        }
        if (numbers instanceof long[]) {
            return LongBuffer.wrap((long[]) numbers);
        }
        return numbers instanceof int[]
                ? IntBuffer.wrap((int[]) numbers)
                : ShortBuffer.wrap((short[]) numbers);
    }

    private static boolean isPlainNumber(Object value) {
        return value instanceof Integer
                || value instanceof Long
                || value instanceof Double
                || value instanceof Float
                || value instanceof Short
                || value instanceof Byte;
    }

    private Object text(Object value, long bytes) {
        textBytes += bytes;
        if (textBytes > MAX_TEXT_BYTES) {
            throw new Misfit("takes it past " + MAX_TEXT_BYTES + " bytes of text and bytes");
        }
        return value;
    }

    private void enter(long size, int depth) {
        items += size;
        if (depth >= MAX_DEPTH) {
            throw new Misfit("is nested more than " + MAX_DEPTH + " deep, or contains itself");
        }
        if (items > MAX_ITEMS) {
            throw new Misfit("takes it past " + MAX_ITEMS + " items: pass arrays instead");
        }
    }
}
