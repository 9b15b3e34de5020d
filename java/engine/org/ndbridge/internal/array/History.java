package org.ndbridge.internal.array;

import org.ndbridge.internal.call.Handle;
import org.ndbridge.internal.call.MemoryServices;

import java.util.stream.Collectors;

/** Guard mode's record of where an array was made and where it was closed. */
final class History {

    static final boolean ENABLED = MemoryServices.guardEnabled();

    private static final int FRAMES = 6;

    private final String made = caller();
    private volatile String closed = "";

    /** Also tells Python, for its leak reports. */
    History(Handle handle) {
        MemoryServices.noteOrigin(handle, made);
    }

    void noteClose() {
        closed = caller();
    }

    @Override
    public String toString() {
        return "\nIt was made at:\n" + made + "and closed at:\n" + closed;
    }

    private static String caller() {
        return StackWalker.getInstance()
                .walk(
                        frames ->
                                frames.dropWhile(History::isEngine)
                                        .limit(FRAMES)
                                        .map(frame -> "  " + frame.toStackTraceElement() + "\n")
                                        .collect(Collectors.joining()));
    }

    private static boolean isEngine(StackWalker.StackFrame frame) {
        String name = frame.getClassName();
        return name.startsWith("org.ndbridge.internal.") || name.startsWith("ai.djl.ndarray.");
    }
}
