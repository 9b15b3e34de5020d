package org.ndbridge.internal.model;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;

import java.lang.invoke.MethodType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;

/** Converts numbers and text. A float may be rounded, and nothing else may change. */
final class Scalars {

    private static final Map<Class<?>, Function<String, Object>> PARSERS =
            Map.of(
                    Character.class, text -> text.length() == 1 ? text.charAt(0) : null,
                    char[].class, String::toCharArray,
                    BigDecimal.class, BigDecimal::new,
                    Instant.class, text -> OffsetDateTime.parse(text).toInstant(),
                    LocalDate.class, LocalDate::parse,
                    LocalDateTime.class, LocalDateTime::parse,
                    OffsetDateTime.class, OffsetDateTime::parse,
                    Path.class, Path::of,
                    URI.class, URI::create,
                    UUID.class, UUID::fromString);

    private Scalars() {}

    /** Returns a Boolean, Long, Double, String or byte[] as a {@code wanted}, or else null. */
    static Object convert(Object value, Class<?> wanted) {
        Class<?> type =
                wanted.isPrimitive() ? MethodType.methodType(wanted).wrap().returnType() : wanted;
        if (type.isInstance(value)) {
            return value;
        }
        if (value instanceof Number) {
            return number((Number) value, type);
        }
        if (value instanceof String) {
            return parse((String) value, type);
        }
        boolean isBuffer = value instanceof byte[] && type == ByteBuffer.class;
        return isBuffer ? ByteBuffer.wrap((byte[]) value) : null;
    }

    /** Copies a vector to a Java array in bulk, or returns null to have each element judged. */
    static Object toPrimitives(NDArray vector, Class<?> type) {
        DataType has = vector.getDataType();
        if (type == float[].class && has == DataType.FLOAT32) {
            return vector.toFloatArray();
        }
        if (type == float[].class && has.isFloating()) {
            return narrowed(vector.toType(DataType.FLOAT64, false).toDoubleArray());
        }
        if (type == double[].class && has.isFloating()) {
            return vector.toType(DataType.FLOAT64, false).toDoubleArray();
        }
        if (type == long[].class && has == DataType.INT64) {
            return vector.toLongArray();
        }
        if (type == int[].class && has == DataType.INT32) {
            return vector.toIntArray();
        }
        if (type == int[].class && has == DataType.INT64) {
            long[] wide = vector.toLongArray();
            boolean fits = Arrays.stream(wide).allMatch(n -> n == (int) n);
            return fits ? Arrays.stream(wide).mapToInt(n -> (int) n).toArray() : null;
        }
        boolean hasBytes = has == DataType.UINT8 || has == DataType.INT8;
        return type == byte[].class && hasBytes ? vector.toByteArray() : null;
    }

    /** Returns an array's elements as Booleans, Longs or Doubles. */
    static List<Object> elements(NDArray array) {
        List<Object> elements = new ArrayList<>();
        DataType has = array.getDataType();
        if (has == DataType.COMPLEX64) {
            throw new Misfit("is an array of complex numbers, which fits only NDArray");
        }
        if (has.isFloating()) {
            Arrays.stream(array.toType(DataType.FLOAT64, false).toDoubleArray())
                    .forEach(elements::add);
            return elements;
        }
        for (long element : array.toType(DataType.INT64, false).toLongArray()) {
            if (has == DataType.UINT64 && element < 0) {
                throw new Misfit("is an int that is too large for a long").within(elements.size());
            }
            elements.add(has == DataType.BOOLEAN ? (Object) (element != 0) : (Object) element);
        }
        return elements;
    }

    private static float[] narrowed(double[] wide) {
        float[] narrow = new float[wide.length];
        for (int i = 0; i < wide.length; i++) {
            if (overflowsFloat(wide[i])) {
                return null;
            }
            narrow[i] = (float) wide[i];
        }
        return narrow;
    }

    private static boolean overflowsFloat(double real) {
        return Double.isFinite(real) && Float.isInfinite((float) real);
    }

    private static Object number(Number value, Class<?> type) {
        double real = value.doubleValue();
        if (type == Double.class) {
            return real;
        }
        if (type == Float.class) {
            return overflowsFloat(real) ? null : (Object) (float) real;
        }
        if (type == BigDecimal.class) {
            return Double.isFinite(real) ? new BigDecimal(value.toString()) : null;
        }
        long whole = value.longValue();
        if (value instanceof Double && (whole != real || whole == Long.MAX_VALUE)) {
            return null;
        }
        if (type == Long.class) {
            return whole;
        }
        if (type == Integer.class && whole == (int) whole) {
            return (int) whole;
        }
        if (type == Short.class && whole == (short) whole) {
            return (short) whole;
        }
        if (type == Byte.class && whole == (byte) whole) {
            return (byte) whole;
        }
        return type == BigInteger.class ? BigInteger.valueOf(whole) : null;
    }

    private static Object parse(String text, Class<?> type) {
        if (type.isEnum()) {
            return Arrays.stream(type.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equalsIgnoreCase(text))
                    .reduce((first, next) -> ((Enum<?>) next).name().equals(text) ? next : first)
                    .orElse(null);
        }
        try {
            return PARSERS.getOrDefault(type, any -> null).apply(text);
        } catch (IllegalArgumentException | DateTimeException e) {
            return null;
        }
    }
}
