package org.ndbridge;

import org.ndbridge.internal.BridgeEngine;
import org.ndbridge.internal.call.MemoryServices;
import org.ndbridge.internal.call.Remote;

/**
 * Fails a test that leaves arrays open: {@code try (LeakCheck check = new LeakCheck()) { ... }}.
 *
 * <p>It sees the arrays of every thread, so tests that use it must not run in parallel.
 */
public final class LeakCheck implements AutoCloseable {

    private Remote start;

    /** Notes what is alive now. */
    public LeakCheck() {
        BridgeEngine.NDBRIDGE.connect();
        start = MemoryServices.startLeakCheck();
    }

    /**
     * Checks what was made since.
     *
     * @throws AssertionError with a leak report, if an array is open or its memory is still held
     */
    @Override
    public void close() {
        try (Remote since = start) {
            start = null;
            String report = since == null ? "" : MemoryServices.leaksSince(since);
            if (!report.isEmpty()) {
                throw new AssertionError(report);
            }
        }
    }
}
