package org.ndbridge.host;

import java.lang.ref.Cleaner;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The release of one handle. It joins a native queue without waiting for Python. The next call from
 * any thread empties the queue first; if none comes, a background thread does.
 */
public final class Releases implements Runnable {

    static final Cleaner CLEANER = Cleaner.create();

    private static final long IDLE_NANOSECONDS = 5_000_000;

    private static Thread sweeper;
    private static volatile boolean asleep;

    private final long handle;

    private Releases(long handle) {
        this.handle = handle;
    }

    /** Releases a handle when {@code holder} is collected, or the result is cleaned. */
    public static Cleaner.Cleanable register(Object holder, long handle) {
        return CLEANER.register(holder, new Releases(handle));
    }

    /**
     * Collects, even under -XX:+DisableExplicitGC, and waits for the releases that follow. An
     * interrupt is kept for the caller's own code.
     */
    public static void collect() {
        boolean wasInterrupted = Thread.interrupted();
        // A thread that is interrupted again and again must still get on.
        for (int tries = 0; tries < 3; tries++) {
            try {
                collectAndWait();
                break;
            } catch (InterruptedException e) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private static void collectAndWait() throws InterruptedException {
        BlockingQueue<Thread> cleaned = new ArrayBlockingQueue<>(1);
        CLEANER.register(new Object(), () -> cleaned.add(Thread.currentThread()));
        forceCollection();
        Thread cleaner = cleaned.poll(1, TimeUnit.SECONDS);
        // The Cleaner takes its work in no order, so wait until it has none left.
        for (int waits = 0; cleaner != null && waits < 1000; waits++) {
            Thread.sleep(1);
            if (cleaner.getState() == Thread.State.TIMED_WAITING) {
                return;
            }
        }
    }

    /** Python's thread calls this: the application's would pass on its class loader. */
    static void start() {
        sweeper =
                new Thread(
                        null,
                        Releases::sweep,
                        "ndbridge-releases",
                        EngineThread.STACK_BYTES,
                        false);
        sweeper.setDaemon(true);
        sweeper.setContextClassLoader(null);
        sweeper.start();
    }

    @Override
    public void run() {
        enqueue(handle);
        if (asleep) {
            asleep = false;
            LockSupport.unpark(sweeper);
        }
    }

    private static void sweep() {
        while (true) {
            Thread.interrupted();
            LockSupport.parkNanos(IDLE_NANOSECONDS);
            if (!applyIfIdle()) {
                asleep = true;
                if (!applyIfIdle()) {
                    LockSupport.park();
                }
            }
        }
    }

    private static native void enqueue(long handle);

    /** Empties the queue, unless a call came since last time. Tells whether anything happened. */
    private static native boolean applyIfIdle();

    private static native void forceCollection();
}
