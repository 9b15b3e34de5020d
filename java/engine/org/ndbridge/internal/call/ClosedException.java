package org.ndbridge.internal.call;

/** The cause of the IllegalStateException that the use of anything closed throws. */
public final class ClosedException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    ClosedException(String message) {
        super(message);
    }

    /** Returns what to throw when a closed array, manager or model is used. */
    public static IllegalStateException of(String message) {
        return new IllegalStateException(message, new ClosedException(message));
    }
}
