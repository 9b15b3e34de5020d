package org.ndbridge.host;

import java.lang.annotation.Native;

/**
 * The call protocol. The native library gets these numbers through {@code javac -h}.
 *
 * <p>A message is a row of 64-bit words. A request is a function's number, a count, and that many
 * values. A reply is {@link #RETURNED} or {@link #RAISED}, and one value. A value starts with one
 * of the tags below or, in a request, with a positive word: the handle of an array.
 */
public final class Protocol {

    /** The bytes that a channel's buffer has at least. */
    @Native public static final int CAPACITY = 16 << 10;

    /** The bytes that a message has at most. */
    @Native public static final int MAX_BYTES = 1 << 30;

    /** How deep lists and maps may nest. */
    @Native public static final int MAX_DEPTH = 256;

    /** The function that takes a table and a name, and returns the number of any other. */
    @Native public static final int RESOLVE = 0;

    // The bytes of stack that a call needs. OpenBLAS multiplies matrices in under 128 KB.
    public static final int SHALLOW = 160 << 10;
    public static final int DEEP = 7 << 20;

    // What Host.call returns where there is no reply.
    @Native public static final int STACK_TOO_SMALL = -1;
    @Native public static final int INTERRUPTED = -2;
    @Native public static final int FORKED = -3;

    /** The value is the result. */
    @Native public static final int RETURNED = 0;

    /** The value is a list: the kind of error, its message, and its traceback. */
    @Native public static final int RAISED = 1;

    // Nothing follows these. OBJECT is the Java object in the channel's slot.
    @Native public static final int NULL = -1;
    @Native public static final int TRUE = -2;
    @Native public static final int FALSE = -3;
    @Native public static final int ELLIPSIS = -4;
    @Native public static final int OBJECT = -5;

    // A number follows these. That of DTYPE is the ordinal of DJL's DataType.
    @Native public static final int LONG = -6;
    @Native public static final int DOUBLE = -7;
    @Native public static final int DTYPE = -8;

    // A count follows these, and that many words, values, or pairs of values.
    @Native public static final int LONGS = -9;
    @Native public static final int LIST = -10;
    @Native public static final int MAP = -11;

    // A byte count follows these, and UTF-16 or bytes, padded to a word.
    @Native public static final int STRING = -12;
    @Native public static final int BYTES = -13;

    /** A dtype, and a double if it is floating, else a long. */
    @Native public static final int SCALAR = -14;

    /** Three values: start, stop and step. */
    @Native public static final int SLICE = -15;

    /** A new handle, a dtype, a sparse format, whether a release is urgent, a rank, the sizes. */
    @Native public static final int ARRAY = -16;

    private Protocol() {}
}
