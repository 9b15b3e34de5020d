package org.ndbridge;

import org.ndbridge.internal.Interop;

/**
 * Fails a test that leaves arrays open: {@code try (LeakCheck check = new LeakCheck()) { ... }}.
 *
 * <p>It sees the arrays of every thread, so tests that use it must not run in parallel.
 */
public final class LeakCheck implements AutoCloseable {

    private final Object start = Interop.service("start_leak_check");

    /** Notes what is alive now. */
    public LeakCheck() {}

    /**
     * Checks what was made since.
     *
     * @throws AssertionError with a leak report, if an array is open or its memory is still held
     */
    @Override
    public void close() {
        String report = (String) Interop.service("finish_leak_check", start);
        if (!report.isEmpty()) {
            throw new AssertionError(report);
        }
    }
}
