package org.ndbridge.internal.model;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;

import java.lang.invoke.MethodType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Converts numbers and text. A float or a decimal may be rounded, and nothing else may change. */
final class Scalars {

    private static final int MAX_WHOLE_DIGITS = 100_000;

    private Scalars() {}

    /** Returns a Boolean, a Number, a String or a byte[] as a {@code wanted}, or else null. */
    static Object convert(Object value, Class<?> wanted) {
        Class<?> type =
                wanted.isPrimitive() ? MethodType.methodType(wanted).wrap().returnType() : wanted;
        if (value instanceof BigDecimal && type.isAssignableFrom(String.class)) {
            return value.toString();
        }
        if (type.isInstance(value)) {
            return value;
        }
        if (value instanceof Number) {
            return number((Number) value, type);
        }
        if (value instanceof String) {
            return Texts.parse((String) value, type);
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

    /** Returns an array's elements as Booleans, Longs, BigIntegers or Doubles. */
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
                elements.add(new BigInteger(Long.toUnsignedString(element)));
            } else {
                elements.add(has == DataType.BOOLEAN ? (Object) (element != 0) : (Object) element);
            }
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
        if (type == Double.class || type == Float.class) {
            return real(value, type == Float.class);
        }
        if (value instanceof Double && !Double.isFinite((Double) value)) {
            return null;
        }
        if (type == BigDecimal.class) {
            return new BigDecimal(value.toString());
        }
        try {
            return whole(exactly(value), type);
        } catch (ArithmeticException e) {
            return null;
        }
    }

    private static Number real(Number value, boolean isFloat) {
        Number real = isFloat ? (Number) value.floatValue() : (Number) value.doubleValue();
        if (!Double.isFinite(real.doubleValue())) {
            return value instanceof Double && !Double.isFinite((Double) value) ? real : null;
        }
        boolean isInt = value instanceof Long || value instanceof BigInteger;
        return isInt && exactly(real.doubleValue()).compareTo(exactly(value)) != 0 ? null : real;
    }

    /** Throws an ArithmeticException if the type cannot hold the number. */
    private static Object whole(BigDecimal number, Class<?> type) {
        if (type == Long.class) {
            return number.longValueExact();
        }
        if (type == Integer.class) {
            return number.intValueExact();
        }
        if (type == Short.class) {
            return number.shortValueExact();
        }
        if (type == Byte.class) {
            return number.byteValueExact();
        }
        // The few characters of 1E+999999999 would take hours to spell out.
        boolean isModest = Math.abs((long) number.scale()) <= MAX_WHOLE_DIGITS;
        return type == BigInteger.class && isModest ? number.toBigIntegerExact() : null;
    }

    private static BigDecimal exactly(Number value) {
        if (value instanceof Long) {
            return BigDecimal.valueOf((Long) value);
        }
        if (value instanceof BigInteger) {
            return new BigDecimal((BigInteger) value);
        }
        return value instanceof Double ? new BigDecimal((Double) value) : (BigDecimal) value;
    }
}
