package org.ndbridge.internal.model;

/** A value that cannot be converted. It gathers its path on the way out. */
final class Misfit extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private String path = "";

    Misfit(String reason) {
        super(reason, null, false, false);
    }

    /** Notes that the value is a field, or under a key or an index. */
    Misfit within(Object key) {
        path = (key instanceof String ? "." + key : "[" + key + "]") + path;
        return this;
    }

    /** Returns the error for users, given what the whole value is called. */
    IllegalArgumentException of(String root) {
        return new IllegalArgumentException(root + path + " " + getMessage());
    }
}
