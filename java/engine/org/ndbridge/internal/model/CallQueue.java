package org.ndbridge.internal.model;

import ai.djl.engine.EngineException;

import org.ndbridge.internal.call.ClosedException;
import org.ndbridge.internal.call.ModelsServices;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/**
 * Where the callers of one model wait for its threads, whatever its runtime. It never calls Python,
 * so a caller can give up whatever the model is doing. Its monitor guards its jobs and lanes.
 */
final class CallQueue {

    final Tally tally = new Tally();

    private final ModelsServices.Prepared limits;
    private final List<Lane> lanes = new ArrayList<>();
    private final Deque<Job> waiting = new ArrayDeque<>();

    /** How many of the waiting jobs are predictions. */
    private int predictions;

    private long batchSize;
    private long sessions;
    private volatile boolean runsCode;
    private volatile boolean isClosed;

    CallQueue(ModelsServices.Prepared limits) {
        this.limits = limits;
    }

    synchronized void add(Lane lane) {
        lanes.add(lane);
    }

    /** Takes note of the model that has loaded. */
    synchronized void describe(ModelsServices.Loaded loaded) {
        batchSize = loaded.batchSize;
        runsCode = !loaded.kind.equals("arrays");
    }

    /** Tells whether the model is Python code, which may have work between calls. */
    boolean runsCode() {
        return runsCode;
    }

    boolean isClosed() {
        return isClosed;
    }

    /** Gives a job to a free lane, or else queues it. */
    synchronized void submit(Job job) {
        if (isClosed) {
            throw closed();
        }
        if (job.caller.isInterrupted()) {
            tally.cancelled++;
            throw interrupted();
        }
        if (!isNested(job)) {
            place(job);
        }
    }

    /** Returns the result of a submitted job, which the caller owns. */
    Object await(Job job, long start) {
        if (isNested(job)) {
            return job.work.apply((Lane) job.caller);
        }
        boolean isLoad = job.kind == Job.Kind.LOAD;
        long limit = isLoad ? limits.loadTimeoutNanos : limits.timeoutNanos;
        try {
            if (!job.await(start, limit)) {
                giveUp(job, job.caller.isInterrupted() ? interrupted() : late(isLoad, limit));
            }
        } catch (RuntimeException e) { // From one of Python's signal handlers.
            giveUp(job, e);
            throw e;
        }
        return job.outcome();
    }

    /** Waits for a session or stream to close, until the time limit or an interrupt. */
    void awaitRelease(Job job) {
        if (!job.await(System.nanoTime(), limits.timeoutNanos)) {
            synchronized (this) {
                if (!job.isSettled) {
                    job.isSettled = true;
                    return;
                }
            }
        }
        job.outcome();
    }

    /** Fails a job now. A waiting one is dropped, and a running one is stopped if it can be. */
    void giveUp(Job job, RuntimeException reason) {
        synchronized (this) {
            if (job.isSettled) {
                return;
            }
            job.isSettled = true;
            if (reason.getCause() instanceof TimeoutException) {
                tally.timedOut++;
            } else {
                tally.cancelled++;
            }
            if (job.runner == null) {
                predictions -= waiting.remove(job) ? weight(job) : 0;
            } else if (isGivenUp(job.runner)) {
                job.runner.stopSoon(job.runner.ticket);
            }
        }
        job.deliver(null, reason);
    }

    /** Returns a new session, on the lane that has the fewest residents. */
    synchronized Resident newSession() {
        Lane home = lanes.get(0);
        for (Lane lane : lanes) {
            boolean isFreer = lane.residents == home.residents && isFree(lane) && !isFree(home);
            home = lane.residents < home.residents || isFreer ? lane : home;
        }
        return lodge(home, ++sessions, "predictor or its model");
    }

    synchronized Resident lodge(Lane home, long number, String what) {
        home.residents++;
        return new Resident(home, number, what);
    }

    /** Has a resident closed on its lane. Returns the job if it has begun and is to be awaited. */
    synchronized Job evict(Resident resident, boolean mayWait) {
        resident.home.residents--;
        if (isClosed) {
            return null;
        }
        long number = resident.number;
        Function<Lane, Object> release =
                lane -> {
                    ModelsServices.release(lane.model, lane.number, number);
                    return null;
                };
        Job job = new Job(Job.Kind.RELEASE, release);
        job.home = resident.home;
        place(job);
        job.isSettled = !mayWait || job.runner == null || job.runner == job.caller;
        return job.isSettled ? null : job;
    }

    /**
     * Ends a lane's jobs, and gives it the next. Returns which of them the lane must deliver. A
     * batch that failed goes back to run one by one, so that a bad input fails only its own caller.
     */
    synchronized boolean[] finish(Lane lane, boolean succeeded) {
        List<Job> jobs = lane.jobs;
        boolean[] isWanted = new boolean[jobs.size()];
        int size = 0;
        for (int i = jobs.size() - 1; i >= 0; i--) {
            Job job = jobs.get(i);
            size += job.size;
            if (!succeeded && jobs.size() > 1 && !job.isSettled && !isClosed) {
                job.mergeable = null;
                job.runner = null;
                waiting.addFirst(job);
                predictions++;
            } else if (!job.isSettled) {
                job.isSettled = true;
                isWanted[i] = true;
                tally.count(job.kind, succeeded);
            }
        }
        Job first = jobs.get(0);
        if (succeeded && first.kind == Job.Kind.PREDICTION) {
            tally.countBatch(size);
        }
        lane.jobs = List.of();
        long most = Math.min(batchSize, limits.queue);
        int expected = (int) Math.min(most, predictions + size);
        if (isClosed) {
            notifyAll();
        } else if (succeeded && first.mergeable != null && expected > Math.max(predictions, 1)) {
            lane.expected = expected;
        } else if (!waiting.isEmpty()) {
            lanes.forEach(this::takeWaiting);
        }
        return isWanted;
    }

    /**
     * Gives a lane its next batch once it has handed out its results, so that callers who came
     * straight back are in it. An earlier choice would split them into two groups that take turns.
     */
    synchronized void resume(Lane lane) {
        lane.expected = 0;
        takeWaiting(lane);
    }

    /** Returns the ticket under which a lane may idle in Python, or 0 if it is needed. */
    synchronized long beginIdling(Lane lane) {
        lane.idling = isClosed || !lane.jobs.isEmpty() ? 0 : ++lane.ticket;
        return lane.idling;
    }

    synchronized void endIdling(Lane lane) {
        lane.idling = 0;
    }

    /** Fails the waiting calls, and lets each lane end after its running one. */
    synchronized void close() {
        isClosed = true;
        for (Job job; (job = waiting.poll()) != null; ) {
            if (!job.isSettled) {
                job.isSettled = true;
                tally.count(job.kind, false);
                job.deliver(null, closed());
            }
        }
        predictions = 0;
        lanes.forEach(CallQueue::wake);
    }

    /** Stops the running calls of a closed queue, where that is safe. */
    synchronized void stopRunning() {
        lanes.stream().filter(lane -> !isFree(lane)).forEach(lane -> lane.stopSoon(lane.ticket));
    }

    /** Waits until a closed queue's running calls have ended, and tells whether they did. */
    synchronized boolean awaitQuiet(long nanos) throws InterruptedException {
        long end = System.nanoTime() + nanos;
        while (lanes.stream().anyMatch(lane -> !lane.jobs.isEmpty())) {
            long left = end - System.nanoTime();
            if (left <= 0) {
                return false;
            }
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
        return true;
    }

    /** Returns the lanes whose threads have started. */
    synchronized List<Lane> startedLanes() {
        List<Lane> started = new ArrayList<>(lanes);
        started.removeIf(lane -> lane.ticket == 0);
        return started;
    }

    synchronized int waitingCount() {
        return (int) waiting.stream().filter(job -> job.kind != Job.Kind.RELEASE).count();
    }

    synchronized int runningCount() {
        return lanes.stream().mapToInt(lane -> lane.jobs.size()).sum();
    }

    /** Tells whether every lane is held by calls whose callers have given up. */
    synchronized boolean isStuck() {
        return lanes.stream().allMatch(CallQueue::isGivenUp);
    }

    private void place(Job job) {
        Lane free = null;
        for (Lane lane : lanes) {
            boolean fits = isFree(lane) && (job.home == null || job.home == lane);
            free = fits && (free == null || lane.residents < free.residents) ? lane : free;
        }
        if (free != null) {
            assign(free, List.of(job));
            return;
        }
        if (predictions + weight(job) > limits.queue && job.kind == Job.Kind.PREDICTION) {
            tally.rejected++;
            String message = "The model is busy, and its queue of " + limits.queue + " is full";
            throw new EngineException(message, new RejectedExecutionException(message));
        }
        waiting.add(job);
        predictions += weight(job);
        for (Lane lane : lanes) {
            if (lane.expected > 0 && predictions >= lane.expected) {
                lane.expected = 0;
                takeWaiting(lane);
            }
        }
    }

    /** Gives a free lane the first job that it may run, with those that can join that one. */
    private void takeWaiting(Lane lane) {
        if (!isFree(lane)) {
            return;
        }
        List<Job> batch = new ArrayList<>();
        for (Iterator<Job> jobs = waiting.iterator(); jobs.hasNext(); ) {
            Job job = jobs.next();
            if (batch.isEmpty()
                    ? job.home == null || job.home == lane
                    : batch.get(0).mergeable.mergesWith(job.mergeable)) {
                jobs.remove();
                predictions -= weight(job);
                batch.add(job);
                if (job.mergeable == null || batch.size() >= batchSize) {
                    break;
                }
            }
        }
        if (!batch.isEmpty()) {
            assign(lane, batch);
        }
    }

    private static void assign(Lane lane, List<Job> jobs) {
        if (lane.ticket == 0) {
            lane.start();
        }
        for (Job job : jobs) {
            job.runner = lane;
        }
        lane.ticket++;
        lane.jobs = jobs;
        wake(lane);
    }

    private static void wake(Lane lane) {
        if (lane.idling != 0) {
            lane.stopSoon(lane.idling);
            lane.idling = 0;
        }
        LockSupport.unpark(lane);
    }

    /** Tells whether the model calls itself, through Java. It would wait for its own thread. */
    private boolean isNested(Job job) {
        return job.caller instanceof Lane
                && ((Lane) job.caller).queue == this
                && (job.home == null || job.home == job.caller);
    }

    private static boolean isFree(Lane lane) {
        return lane.jobs.isEmpty() && lane.expected == 0;
    }

    private static boolean isGivenUp(Lane lane) {
        return !lane.jobs.isEmpty()
                && lane.jobs.stream()
                        .allMatch(job -> job.isSettled && job.kind != Job.Kind.RELEASE);
    }

    private static int weight(Job job) {
        return job.kind == Job.Kind.PREDICTION ? 1 : 0;
    }

    private static IllegalStateException closed() {
        return ClosedException.of("This predictor or its model is closed");
    }

    private static EngineException interrupted() {
        String message = "The wait for the model was interrupted";
        return new EngineException(message, new InterruptedException(message));
    }

    private static EngineException late(boolean isLoad, long limit) {
        String what = isLoad ? "Loading the model" : "The call";
        String message = what + " passed the time limit of " + limit / 1e9 + " s";
        return new EngineException(message, new TimeoutException(message));
    }
}
