package org.ndbridge.internal.model;

import org.ndbridge.internal.call.ClosedException;
import org.ndbridge.internal.call.ModelsServices;

import java.util.List;

/** A session or a stream. Only the thread that began it runs it, and closes it. */
final class Resident {

    final Lane home;
    final long number;

    private final String what;

    /** When the prediction began, while that reads its whole stream within its own time limit. */
    private volatile Long predictionStart;

    private Job reading;
    private boolean isClosed;

    Resident(Lane home, long number, String what) {
        this.home = home;
        this.number = number;
        this.what = what;
    }

    /** Queues a job ahead of any close, and returns it. */
    synchronized Job submit(Job job) {
        if (isClosed) {
            throw closed();
        }
        job.home = home;
        home.queue.submit(job);
        return job;
    }

    /** Returns a stream's next item alone in a list, or an empty list. The caller owns it. */
    List<?> take() {
        Long start = predictionStart;
        Job job =
                new Job(
                        Job.Kind.ITEM,
                        lane ->
                                ModelsServices.takeItem(
                                        lane.model, lane.number, lane.ticket, number));
        synchronized (this) {
            reading = submit(job);
        }
        try {
            return (List<?>) home.queue.await(job, start == null ? System.nanoTime() : start);
        } finally {
            synchronized (this) {
                reading = null;
            }
        }
    }

    /** Has each item's time count from {@code start}, or if that is null, from its request. */
    void countTimeFrom(Long start) {
        predictionStart = start;
    }

    synchronized boolean isClosed() {
        return isClosed;
    }

    /** Frees a waiting reader, and waits for the model's own close unless its thread is busy. */
    void close() {
        Job release = beginClosing(true);
        if (release != null) {
            home.queue.awaitRelease(release);
        }
    }

    /** Closes it without waiting. */
    void closeLater() {
        beginClosing(false);
    }

    private synchronized Job beginClosing(boolean mayWait) {
        if (isClosed) {
            return null;
        }
        isClosed = true;
        if (reading != null) {
            home.queue.giveUp(reading, closed());
        }
        return home.queue.evict(this, mayWait && reading == null);
    }

    private IllegalStateException closed() {
        return ClosedException.of("This " + what + " is closed");
    }
}
