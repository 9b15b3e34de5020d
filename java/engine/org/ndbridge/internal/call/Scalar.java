package org.ndbridge.internal.call;

import ai.djl.ndarray.types.DataType;

import java.util.Objects;

/** A number as an operand. As on DJL's PyTorch engine, it is a 0-d array of its boxed type. */
public final class Scalar {

    final Number value;
    final DataType dataType;

    public Scalar(Number value) {
        this.value = Objects.requireNonNull(value, "the number is null");
        if (value instanceof Float) {
            dataType = DataType.FLOAT32;
        } else if (value instanceof Double) {
            dataType = DataType.FLOAT64;
        } else if (value instanceof Integer) {
            dataType = DataType.INT32;
        } else if (value instanceof Long) {
            dataType = DataType.INT64;
        } else if (value instanceof Short) {
            dataType = DataType.INT16;
        } else if (value instanceof Byte) {
            dataType = DataType.INT8;
        } else {
            throw new IllegalArgumentException("No dtype holds a " + value.getClass().getName());
        }
    }
}
