package org.ndbridge.host;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.LockSupport;

/**
 * A lasting thread with a large stack, which makes a call for a thread whose own is too small. The
 * one that was idle last goes first, so a steady load keeps to a few threads and their caches.
 */
public final class EngineThread extends Thread {

    /** Twice what plain Python has on Linux. Only the pages that are used cost memory. */
    static final long STACK_BYTES = 16 << 20;

    private static final int MAX_THREADS = 256;

    /** Waking a sleeping thread costs more than a short call, so each side first waits awake. */
    private static final long SPIN_NANOSECONDS =
            Runtime.getRuntime().availableProcessors() > 1 ? 30_000 : 0;

    private static final Deque<EngineThread> IDLE = new ArrayDeque<>();
    private static int started;

    /** The thread that waits for this one, while there is a call to make. */
    private volatile Thread client;

    private long channel;
    private long caller;
    private int status;

    private EngineThread(int number) {
        super(null, null, "ndbridge-engine-" + number, STACK_BYTES, false);
        setDaemon(true);
        setContextClassLoader(ClassLoader.getSystemClassLoader());
    }

    /** Does {@link Host#call} on an engine thread, and waits for it even if interrupted. */
    public static int call(long channel, long caller) {
        if (currentThread() instanceof EngineThread) {
            return Host.call(channel, caller, 0); // Endless recursion must end in an error.
        }
        EngineThread engine = take();
        engine.channel = channel;
        engine.caller = caller;
        engine.client = currentThread();
        LockSupport.unpark(engine);
        engine.awaitBusy(false);
        int status = engine.status;
        give(engine);
        return status;
    }

    /**
     * Starts another thread if none is idle. The application's threads never do, because a new
     * thread would keep the class loaders on their stack alive.
     */
    static void keepOneIdle() {
        synchronized (IDLE) {
            if (IDLE.isEmpty() && started < MAX_THREADS) {
                EngineThread spare = new EngineThread(started + 1);
                spare.start();
                started++;
                give(spare);
            }
        }
    }

    @Override
    public void run() {
        while (true) {
            awaitBusy(true);
            interrupted();
            try {
                keepOneIdle();
            } catch (OutOfMemoryError e) {
                Host.publish("warn", "ndbridge", "Calls will wait for a thread: " + e);
            } finally {
                serve();
            }
        }
    }

    private void serve() {
        status = Host.call(channel, caller, 0);
        Thread waiting = client;
        client = null;
        LockSupport.unpark(waiting);
    }

    private void awaitBusy(boolean busy) {
        boolean wasInterrupted = false;
        long start = System.nanoTime();
        while ((client != null) != busy) {
            if (System.nanoTime() - start < SPIN_NANOSECONDS) {
                onSpinWait();
            } else {
                LockSupport.park(this);
                wasInterrupted |= interrupted();
            }
        }
        if (wasInterrupted) {
            currentThread().interrupt();
        }
    }

    private static EngineThread take() {
        boolean wasInterrupted = false;
        synchronized (IDLE) {
            while (IDLE.isEmpty()) {
                try {
                    IDLE.wait();
                } catch (InterruptedException e) {
                    wasInterrupted = true;
                }
            }
            if (wasInterrupted) {
                currentThread().interrupt();
            }
            return IDLE.pop();
        }
    }

    private static void give(EngineThread engine) {
        synchronized (IDLE) {
            IDLE.push(engine);
            IDLE.notify();
        }
    }
}
