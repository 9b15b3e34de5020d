package org.ndbridge.internal.call;

import org.ndbridge.host.Protocol;

/** A Python function that Java calls. Only code generated from its signature makes one. */
final class Op {

    private final String table;
    private final String name;
    private final boolean deep;
    private int number;

    /**
     * Names a function.
     *
     * @param table "ops", or the module of a service
     * @param deep whether it needs as much stack as plain Python has
     */
    Op(String table, String name, boolean deep) {
        this.table = table;
        this.name = name;
        this.deep = deep;
    }

    /** Calls the function. The caller owns each {@link Handle} in the result. */
    Object call(Object... args) {
        int known = number;
        if (known == Protocol.RESOLVE) {
            // Threads that race here find the same number.
            Object found = Channel.call(Protocol.RESOLVE, true, new Object[] {table, name});
            known = ((Long) found).intValue();
            number = known;
        }
        return Channel.call(known, deep, args);
    }
}
