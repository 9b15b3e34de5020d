package org.ndbridge.internal.model;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/**
 * Numbers that a call has no word for. Each travels as a map whose one key is bytes, as no other
 * map's is. {@code long_numbers.py} is the other side.
 */
final class LongNumbers {

    private static final String INT = "int";
    private static final int HEX = 16;

    private LongNumbers() {}

    static Object pack(BigInteger number) {
        if (number.bitLength() < Long.SIZE) {
            return number.longValue();
        }
        return Map.of(INT.getBytes(StandardCharsets.US_ASCII), number.toString(HEX));
    }

    /** Returns the BigInteger or BigDecimal that the entries stand for, or else null. */
    static Number unpack(Map<?, ?> entries) {
        Object key = entries.size() == 1 ? entries.keySet().iterator().next() : null;
        if (!(key instanceof byte[])) {
            return null;
        }
        String digits = (String) entries.get(key);
        boolean isInt = INT.equals(new String((byte[]) key, StandardCharsets.US_ASCII));
        return isInt ? new BigInteger(digits, HEX) : new BigDecimal(digits);
    }
}
