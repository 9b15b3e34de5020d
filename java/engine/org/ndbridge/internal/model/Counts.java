package org.ndbridge.internal.model;

import org.ndbridge.ModelCounts;
import org.ndbridge.internal.call.ModelsServices;
import org.ndbridge.internal.call.Remote;

import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Reads a model's counts from its queue, and those of its workers from Python. */
final class Counts implements ModelCounts {

    private final CallQueue queue;
    private final Remote model;

    Counts(CallQueue queue, Remote model) {
        this.queue = queue;
        this.model = model;
    }

    @Override
    public int getWaiting() {
        return queue.waitingCount();
    }

    @Override
    public int getRunning() {
        return queue.runningCount();
    }

    @Override
    public long getDone() {
        return read(tally -> tally.done);
    }

    @Override
    public long getFailed() {
        return read(tally -> tally.failed);
    }

    @Override
    public long getTimedOut() {
        return read(tally -> tally.timedOut);
    }

    @Override
    public long getCancelled() {
        return read(tally -> tally.cancelled);
    }

    @Override
    public long getRejected() {
        return read(tally -> tally.rejected);
    }

    @Override
    public Map<Integer, Long> getBatchSizes() {
        return read(Tally::batchSizes);
    }

    @Override
    public long getWorkerRestarts() {
        return workers().map(counts -> counts.restarts).orElse(0L);
    }

    @Override
    public long getWorkerMemoryBytes() {
        return workers().map(counts -> counts.memoryBytes).orElse(0L);
    }

    @Override
    public boolean isHealthy() {
        return !queue.isStuck() && workers().map(counts -> counts.isHealthy).orElse(false);
    }

    private <T> T read(Function<Tally, T> count) {
        synchronized (queue) {
            return count.apply(queue.tally);
        }
    }

    /** Returns nothing if the model is closed. */
    private Optional<ModelsServices.WorkerCounts> workers() {
        try {
            return queue.isClosed()
                    ? Optional.empty()
                    : Optional.of(ModelsServices.workerCounts(model));
        } catch (IllegalStateException closedMeanwhile) {
            return Optional.empty();
        }
    }
}
