package org.ndbridge.internal.model;

import org.ndbridge.ModelCounts;
import org.ndbridge.host.Host;
import org.ndbridge.internal.call.ModelsServices;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

import javax.management.JMException;
import javax.management.ObjectName;

/** The life of a model in Python: its first thread loads it, and closes it after the others end. */
final class OpenModel {

    private static final Logger LOGGER = LoggerFactory.getLogger(OpenModel.class);

    /** How long a close waits for running calls, before it leaves the rest to their end. */
    private static final long CALL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long EXIT_NANOS = TimeUnit.SECONDS.toNanos(30);

    final CallQueue queue;
    final ModelCounts counts;
    final ModelsServices.Prepared prepared;
    final ModelsServices.Loaded loaded;

    private final Semaphore lanesLeft = new Semaphore(0);
    private final CountDownLatch ended = new CountDownLatch(1);
    private final Supplier<Runnable> atExit = this::closeAtExit;
    private volatile ObjectName beanName;

    /** Takes over the prepared model, and loads it. */
    OpenModel(String name, ModelsServices.Prepared prepared) {
        this.prepared = prepared;
        queue = new CallQueue(prepared);
        counts = new Counts(queue, prepared.model);
        queue.add(new Lane(queue, prepared.model, name, 0, this::endLane));
        loaded = load();
        for (int number = 1; number < loaded.callsAtOnce; number++) {
            queue.add(new Lane(queue, prepared.model, name, number, this::endLane));
        }
        if (queue.runsCode()) {
            Host.AT_EXIT.add(atExit);
        }
        try {
            String plain = name.matches("[^,=:\"*?\\n]+") ? name : ObjectName.quote(name);
            String keys = "type=Model,name=" + plain + ",id=" + prepared.number;
            ObjectName wanted = new ObjectName("org.ndbridge:" + keys);
            ManagementFactory.getPlatformMBeanServer().registerMBean(counts, wanted);
            beanName = wanted;
        } catch (JMException e) {
            LOGGER.warn("JMX will not show the counts of {}", name, e);
        }
    }

    /** Returns once the model has closed, unless a call keeps it or this thread is interrupted. */
    void close() {
        queue.close();
        if (!queue.startedLanes().contains(Thread.currentThread())) {
            awaitEnd(Long.MAX_VALUE);
        }
    }

    private ModelsServices.Loaded load() {
        Job job =
                new Job(
                        Job.Kind.LOAD,
                        lane -> {
                            ModelsServices.Loaded result =
                                    ModelsServices.loadModel(lane.model, lane.ticket);
                            queue.describe(result);
                            return result;
                        });
        try {
            queue.submit(job);
            return (ModelsServices.Loaded) queue.await(job, System.nanoTime());
        } catch (RuntimeException | Error e) {
            queue.close();
            throw e;
        }
    }

    /** Begins to close, and returns the wait for that, so that all models close side by side. */
    private Runnable closeAtExit() {
        queue.close();
        return () -> {
            if (!awaitEnd(EXIT_NANOS)) {
                queue.stopRunning();
                awaitEnd(CALL_NANOS);
            }
        };
    }

    private boolean awaitEnd(long nanos) {
        long gil = Host.releaseGil();
        try {
            return queue.awaitQuiet(CALL_NANOS) && ended.await(nanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } finally {
            Host.restoreGil(gil);
        }
    }

    private void endLane() {
        int number = ((Lane) Thread.currentThread()).number;
        boolean mayEnd = true;
        try {
            mayEnd = ModelsServices.leave(prepared.model, number);
        } finally {
            lanesLeft.release();
            if (number == 0) {
                lanesLeft.acquireUninterruptibly(queue.startedLanes().size());
                end();
            }
        }
        while (!mayEnd) {
            LockSupport.park(this);
            Thread.interrupted();
        }
    }

    private void end() {
        try {
            if (beanName != null) {
                ManagementFactory.getPlatformMBeanServer().unregisterMBean(beanName);
            }
        } catch (JMException e) {
            LOGGER.debug("Someone else has removed {}", beanName, e);
        }
        try {
            ModelsServices.closeModel(prepared.model);
            prepared.model.close();
        } finally {
            Host.AT_EXIT.remove(atExit);
            ended.countDown();
        }
    }
}
