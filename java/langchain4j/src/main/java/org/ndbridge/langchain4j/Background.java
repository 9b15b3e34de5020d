package org.ndbridge.langchain4j;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** Runs what LangChain4j expects not to block. A call mostly waits, so each gets a thread. */
final class Background {

    static final Executor THREADS = task -> new Thread(task, "ndbridge-langchain4j").start();

    private Background() {}

    static <T> CompletableFuture<T> call(Supplier<T> task) {
        return CompletableFuture.supplyAsync(task, THREADS);
    }
}
