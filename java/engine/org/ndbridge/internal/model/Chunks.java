package org.ndbridge.internal.model;

import ai.djl.engine.EngineException;
import ai.djl.inference.streaming.ChunkedBytesSupplier;
import ai.djl.modality.Input;
import ai.djl.ndarray.BytesSupplier;

import org.ndbridge.host.Host;

import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The data of a chunked Output. Unlike DJL's own it has no queue: its reader sets the pace. */
public final class Chunks extends ChunkedBytesSupplier implements AutoCloseable {

    private final Items<byte[]> items;
    private final Input request;

    /** Whether there is another chunk, from when that is asked until the chunk is taken. */
    private CompletableFuture<Boolean> pending;

    /** The stream ends early if {@code request}, which may be null, is cancelled. */
    Chunks(Items<byte[]> items, Input request) {
        this.items = items;
        this.request = request;
    }

    /** Waits for the next chunk, or for the end. */
    @Override
    public boolean hasNext() {
        try {
            return ask(Runnable::run).get();
        } catch (ExecutionException e) {
            throw unwrapped(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            close();
            throw new EngineException("The wait for the model was interrupted", e);
        }
    }

    @Override
    public BytesSupplier next(long timeout, TimeUnit unit) throws InterruptedException {
        long gil = Host.releaseGil();
        try {
            if (!ask(Errands.THREADS).get(timeout, unit)) {
                throw new NoSuchElementException("The stream has ended");
            }
        } catch (ExecutionException e) {
            throw unwrapped(e);
        } catch (TimeoutException e) {
            throw new IllegalStateException("No chunk came within the timeout", e);
        } finally {
            Host.restoreGil(gil);
        }
        return take();
    }

    @Override
    public BytesSupplier poll() {
        return ask(Errands.THREADS).isDone() && hasNext() ? take() : null;
    }

    @Override
    public void close() {
        items.close();
    }

    private synchronized CompletableFuture<Boolean> ask(Executor executor) {
        if (pending == null) {
            pending = CompletableFuture.supplyAsync(this::advance, executor);
        }
        return pending;
    }

    private boolean advance() {
        if (request != null && request.isCancelled()) {
            close();
            return false;
        }
        return items.hasNext();
    }

    private synchronized BytesSupplier take() {
        pending = null;
        return BytesSupplier.wrap(items.next());
    }

    private static RuntimeException unwrapped(Exception wrapper) {
        if (wrapper.getCause() instanceof Error) {
            throw (Error) wrapper.getCause();
        }
        return (RuntimeException) wrapper.getCause();
    }
}
