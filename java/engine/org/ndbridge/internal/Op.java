package org.ndbridge.internal;

/**
 * A Python function that Java calls: an op of the table, or a service if its name starts with $.
 */
final class Op {

    /** The function that tells the number of every other. */
    private static final Op RESOLVE = new Op("$resolve", 0);

    private final String name;
    private int number;

    Op(String name) {
        this(name, -1);
    }

    private Op(String name, int number) {
        this.name = name;
        this.number = number;
    }

    /** Returns the function's number. Threads that race here find the same one. */
    int number() {
        int known = number;
        if (known < 0) {
            known = ((Long) RESOLVE.call(name)).intValue();
            number = known;
        }
        return known;
    }

    /** Calls the function. The caller owns each {@link Handle} in the result. */
    Object call(Object... args) {
        return Channel.call(number(), args);
    }
}
