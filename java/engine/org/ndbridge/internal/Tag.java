package org.ndbridge.internal;

/**
 * What a value on a channel starts with. A positive word is a handle instead. {@code
 * ndbridge/jvm/calls/wire.py} has the same numbers, and tells what follows each.
 */
final class Tag {

    static final int NULL = -1;
    static final int TRUE = -2;
    static final int FALSE = -3;
    static final int LONG = -4;
    static final int DOUBLE = -5;
    static final int LONGS = -6;
    static final int LIST = -7;
    static final int STRING = -8;
    static final int BYTES = -9;
    static final int OBJECT = -10;
    static final int DTYPE = -11;
    static final int SCALAR = -12;
    static final int SLICE = -13;
    static final int ELLIPSIS = -14;
    static final int MAP = -15;
    static final int ARRAY = -16;

    private Tag() {}

    /** Rounds a byte count up to whole words. */
    static int padded(long bytes) {
        return Math.toIntExact(bytes + 7 & -8);
    }
}
