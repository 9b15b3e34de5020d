package org.ndbridge;

import java.util.Map;

import javax.management.MXBean;

/**
 * What a model is doing, and has done since it was loaded. {@link NDBridgeModels#countsOf} returns
 * it, and JMX has it as {@code org.ndbridge:type=Model,name=NAME,id=NUMBER} while the model is
 * open.
 *
 * <p>Each prediction is counted once: as done, failed, timed out, cancelled or rejected. A stream's
 * item is counted only if it is not done.
 */
@MXBean
public interface ModelCounts {

    /** Returns how many calls are in the queue. */
    int getWaiting();

    /** Returns how many calls are in the model, with those whose callers have given up. */
    int getRunning();

    long getDone();

    long getFailed();

    long getTimedOut();

    /** Returns how many callers were interrupted, or had their stream closed. */
    long getCancelled();

    /** Returns how many calls found the queue full. */
    long getRejected();

    /** Returns, for each number of inputs, how often the model has answered that many at once. */
    Map<Integer, Long> getBatchSizes();

    /** Returns how many worker processes have been replaced. */
    long getWorkerRestarts();

    /** Returns the resident memory of all its worker processes, as of their last answers. */
    long getWorkerMemoryBytes();

    /**
     * Tells whether the model can answer. It cannot once it is closed, while all its threads are
     * stuck in calls that were given up, or while it has no worker or cannot replace one.
     */
    boolean isHealthy();
}
