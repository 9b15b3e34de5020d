package org.ndbridge.junit;

import java.lang.management.ManagementFactory;
import java.lang.ref.Cleaner;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import javax.management.JMException;
import javax.management.ObjectName;

/**
 * Forces the collection that production leaves to chance. It uses only the JDK, as it serves tests
 * of any engine, and the audit copies its source into the tests that it writes.
 */
public final class Garbage {

    private static final Cleaner CLEANER = Cleaner.create();
    // What one round's cleaners let go of is collected in the next.
    private static final int ROUNDS = 3;
    private static final int SECONDS = 30;

    private Garbage() {}

    /** Collects until unreachable direct buffers are freed, even where System.gc() is off. */
    public static void collect() {
        try {
            ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
            long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(SECONDS);
            for (int round = 0; round < ROUNDS; round++) {
                CountDownLatch cleaned = new CountDownLatch(1);
                CLEANER.register(new Object(), cleaned::countDown);
                do {
                    if (System.nanoTime() > deadline) {
                        throw new IllegalStateException("No cleaner ran in " + SECONDS + " s");
                    }
                    ManagementFactory.getPlatformMBeanServer()
                            .invoke(commands, "gcRun", null, null);
                } while (!cleaned.await(100, TimeUnit.MILLISECONDS));
                Thread.sleep(20); // An engine may release memory on a thread of its own.
            }
        } catch (JMException e) {
            throw new IllegalStateException("This JVM cannot be made to collect", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("Interrupted while collecting", e);
        }
    }
}
