package org.ndbridge.internal.model;

import org.ndbridge.host.Host;
import org.ndbridge.internal.call.ModelsServices;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/** Work for one of a model's threads, and its outcome. The queue's monitor guards its state. */
public final class Job {

    /** What a job is for, which decides how it is counted and limited. */
    enum Kind {
        LOAD,
        PREDICTION,
        /**
         * A stream's next item. Its prediction was admitted, so a full queue does not refuse it.
         */
        ITEM,
        /** Closing a session or stream, which runs even if nobody waits for it. */
        RELEASE
    }

    /** Waking a sleeping thread costs more than a short call, so each side first waits awake. */
    static final long SPIN_NANOS = Runtime.getRuntime().availableProcessors() > 1 ? 30_000 : 0;

    private static final long SIGNAL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private static volatile Thread pythonMain;

    final Kind kind;
    final Function<Lane, Object> work;
    final Thread caller = Thread.currentThread();

    /** The only lane that may run it, or null. */
    Lane home;

    /** How many inputs it has. */
    int size = 1;

    /** What it would bring to a batch, or null if it must run alone. */
    Prediction mergeable;

    /** The lane that has taken it, or null. */
    Lane runner;

    /** Whether its outcome is decided. If its lane still runs it, the caller has given up. */
    boolean isSettled;

    /** Whether its caller has woken and taken the outcome. */
    volatile boolean isTaken;

    private Object result;
    private Throwable failure;
    private volatile boolean isDelivered;

    Job(Kind kind, Function<Lane, Object> work) {
        this.kind = kind;
        this.work = work;
    }

    /** Says that this is Python's main thread, which must run signal handlers while it waits. */
    public static void heedSignals() {
        pythonMain = Thread.currentThread();
    }

    /** Wakes the caller, who then owns the result. Only whoever settled the job may call this. */
    void deliver(Object value, Throwable error) {
        result = value;
        failure = error;
        isDelivered = true;
        LockSupport.unpark(caller);
    }

    /**
     * Returns false after an interrupt, or {@code limit} nanoseconds after {@code start} if not 0.
     */
    boolean await(long start, long limit) {
        long gil = Host.releaseGil();
        try {
            return awaitDelivery(start, limit);
        } finally {
            Host.restoreGil(gil);
        }
    }

    private boolean awaitDelivery(long start, long limit) {
        long spinUntil = System.nanoTime() + (runner == null ? 0 : SPIN_NANOS);
        while (!isDelivered) {
            long now = System.nanoTime();
            long left = limit == 0 ? Long.MAX_VALUE : limit - (now - start);
            if (now - spinUntil < 0) {
                Thread.onSpinWait();
            } else if (left <= 0 || caller.isInterrupted()) {
                return false;
            } else if (caller == pythonMain) {
                LockSupport.parkNanos(this, Math.min(left, SIGNAL_NANOS));
                if (!isDelivered) {
                    ModelsServices.runSignalHandlers();
                }
            } else if (limit == 0) {
                LockSupport.park(this);
            } else {
                LockSupport.parkNanos(this, left);
            }
        }
        return true;
    }

    /** Returns the result of a job that is settled, or throws its failure. */
    Object outcome() {
        while (!isDelivered) {
            Thread.yield();
        }
        isTaken = true;
        if (failure instanceof Error) {
            throw (Error) failure;
        }
        if (failure != null) {
            throw (RuntimeException) failure.fillInStackTrace();
        }
        return result;
    }
}
