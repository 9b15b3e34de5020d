package org.ndbridge.internal.model;

import org.ndbridge.internal.call.Deputy;
import org.ndbridge.internal.call.ModelsServices;
import org.ndbridge.internal.call.Remote;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** One of a model's threads. It starts with its first job, and ends with the model. */
final class Lane extends Thread implements Deputy {

    private static final Logger LOGGER = LoggerFactory.getLogger(Lane.class);

    /** Twice what plain Python has on Linux. Only the pages that are used cost memory. */
    private static final long STACK_BYTES = 16 << 20;

    /**
     * How long it sleeps before it offers the model its thread, so that no caller waits for that.
     */
    private static final long NANOS_BEFORE_IDLING = 1_000_000;

    /** A caller that the system leaves without a processor holds up the model no longer. */
    private static final long MOST_HANDOVER_NANOS = 500_000;

    final CallQueue queue;
    final Remote model;
    final int number;

    /** What it runs now: nothing, one job, or a batch. The queue sets this and the next four. */
    volatile List<Job> jobs = List.of();

    /** What Python knows those jobs by. */
    long ticket;

    /** While it hands out results: how many waiting calls would fill its next batch. Else 0. */
    volatile int expected;

    /** The ticket under which the model has this thread between calls, or 0. */
    long idling;

    /** How many sessions and streams live here. */
    int residents;

    private final Runnable end;
    private long principal;

    /** {@code end} runs last on this thread, once the queue is closed. */
    Lane(CallQueue queue, Remote model, String name, int number, Runnable end) {
        super(null, null, "ndbridge-model-" + name + '-' + number, STACK_BYTES, false);
        this.queue = queue;
        this.model = model;
        this.number = number;
        this.end = end;
        setDaemon(true);
    }

    @Override
    public long principal() {
        return principal;
    }

    @Override
    public void run() {
        while (awaitJobs()) {
            serve();
        }
        principal = getId();
        end.run();
    }

    /** Asks Python to stop what has that ticket, without waiting for the GIL. */
    void stopSoon(long stopped) {
        Errands.THREADS.execute(
                () -> {
                    try {
                        ModelsServices.giveUp(model, number, stopped);
                    } catch (IllegalStateException e) {
                        LOGGER.debug("The model closed before its call was stopped", e);
                    }
                });
    }

    /** Returns false once the queue is closed. */
    private boolean awaitJobs() {
        long start = System.nanoTime();
        boolean hasIdled = !queue.runsCode();
        while (jobs.isEmpty()) {
            long waited = System.nanoTime() - start;
            if (waited < Job.SPIN_NANOS) {
                onSpinWait();
            } else if (queue.isClosed()) {
                return !jobs.isEmpty();
            } else if (hasIdled) {
                LockSupport.park(queue);
            } else if (waited < NANOS_BEFORE_IDLING) {
                LockSupport.parkNanos(queue, NANOS_BEFORE_IDLING);
            } else {
                hasIdled = true;
                idle();
            }
            interrupted();
        }
        return true;
    }

    /** Lets an async model run the tasks that its calls have left behind. */
    private void idle() {
        long lent = queue.beginIdling(this);
        try {
            if (lent != 0) {
                ModelsServices.idle(model, number, lent);
            }
        } catch (RuntimeException e) {
            LOGGER.warn("A model failed between calls", e);
        } finally {
            queue.endIdling(this);
        }
    }

    private void serve() {
        List<Job> batch = jobs;
        principal = batch.get(0).caller.getId();
        List<?> results = null;
        Throwable failure = null;
        try {
            results =
                    batch.size() > 1
                            ? Prediction.runMerged(this, batch)
                            : Collections.singletonList(batch.get(0).work.apply(this));
        } catch (RuntimeException | Error e) {
            failure = e;
        }
        boolean[] isWanted = queue.finish(this, failure == null);
        for (int i = 0; i < batch.size(); i++) {
            if (isWanted[i]) {
                batch.get(i).deliver(results == null ? null : results.get(i), failure);
            }
        }
        for (int i = 0; i < batch.size(); i++) {
            if (!isWanted[i] && results != null) {
                Answer.discard(results.get(i));
            } else if (!isWanted[i] && batch.get(i).kind == Job.Kind.RELEASE) {
                LOGGER.warn("A session or stream failed as it closed", failure);
            }
        }
        if (expected > 0) {
            handOver(batch, isWanted);
            queue.resume(this);
        }
    }

    /** Leaves the processor to the callers that it has woken, until they have their results. */
    private void handOver(List<Job> batch, boolean[] isWanted) {
        long end = System.nanoTime() + MOST_HANDOVER_NANOS;
        for (int i = 0; i < batch.size(); i++) {
            Job job = batch.get(i);
            while (isWanted[i] && !job.isTaken && expected > 0 && System.nanoTime() - end < 0) {
                Thread.yield();
            }
        }
    }
}
