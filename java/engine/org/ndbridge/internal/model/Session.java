package org.ndbridge.internal.model;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;

import org.ndbridge.internal.call.ClosedException;
import org.ndbridge.internal.call.ModelsServices;
import org.ndbridge.internal.call.Remote;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** One Predictor's use of a model. Python learns of it at its first call. */
final class Session implements AutoCloseable {

    private final NDManager manager;
    private final Supplier<Remote> open;
    private volatile Remote predictor;
    private boolean closed;

    Session(NDManager manager, Supplier<Remote> open) {
        this.manager = manager;
        this.open = open;
    }

    /** A stream that this returns holds {@code caller}, which may be null. */
    <O> O predict(Object input, Class<O> type, Object caller) {
        try (Scratch scratch = new Scratch(manager)) {
            Exchange<O> exchange = new Exchange<>(input, type, manager, caller);
            return exchange.result(send(exchange, scratch));
        }
    }

    <O> List<O> predictBatch(List<?> inputs, Class<O> type, Object caller) {
        List<Exchange<O>> exchanges = new ArrayList<>();
        List<Object> calls = new ArrayList<>();
        List<O> results = new ArrayList<>();
        if (inputs.isEmpty()) {
            return results;
        }
        try (Scratch scratch = new Scratch(manager)) {
            for (Object input : inputs) {
                exchanges.add(new Exchange<>(input, type, manager, caller));
                calls.add(exchanges.get(calls.size()).call(scratch));
            }
            if (exchanges.stream().map(exchange -> exchange.form).distinct().count() > 1) {
                throw new IllegalArgumentException("The inputs of a batch must be of one kind");
            }
            String form = exchanges.get(0).form;
            for (ModelsServices.Reply reply : ModelsServices.predictBatch(opened(), calls, form)) {
                results.add(exchanges.get(results.size()).result(reply));
            }
        }
        return results;
    }

    Items<NDList> streamArrays(NDList inputs) {
        try (Scratch scratch = new Scratch(manager)) {
            Exchange<NDList> exchange = new Exchange<>(inputs, NDList.class, manager, null);
            return exchange.items(send(exchange, scratch), exchange::arrays);
        }
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        if (predictor != null) {
            predictor.close();
        }
    }

    private ModelsServices.Reply send(Exchange<?> exchange, Scratch scratch) {
        Object call = exchange.call(scratch);
        return ModelsServices.predict(opened(), call, exchange.form);
    }

    private Remote opened() {
        if (predictor == null) {
            synchronized (this) {
                if (closed) {
                    throw ClosedException.of("This predictor or its model is closed");
                }
                predictor = predictor == null ? open.get() : predictor;
            }
        }
        return predictor;
    }
}
