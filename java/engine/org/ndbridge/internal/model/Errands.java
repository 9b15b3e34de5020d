package org.ndbridge.internal.model;

import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Threads that wait for Python on behalf of a caller who must not. They end when idle. */
final class Errands {

    static final Executor THREADS =
            new ThreadPoolExecutor(
                    0,
                    Integer.MAX_VALUE,
                    1,
                    TimeUnit.SECONDS,
                    new SynchronousQueue<>(),
                    task -> {
                        Thread thread = new Thread(task, "ndbridge-errand");
                        thread.setDaemon(true);
                        return thread;
                    });

    private Errands() {}
}
