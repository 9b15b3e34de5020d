package org.ndbridge.internal.model;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;

import org.ndbridge.internal.call.ClosedException;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** One Predictor's use of a model. Its streams end with it. */
final class Session implements AutoCloseable {

    private final OpenModel model;
    private final NDManager manager;
    private final Long gpu;
    private final List<Resident> streams = new ArrayList<>();

    /** Its state in the model, from its first call on, if the model has sessions. */
    private Resident state;

    private volatile boolean closed;

    Session(OpenModel model, NDManager manager) {
        this.model = model;
        this.manager = manager;
        gpu = PythonBlock.gpu(manager);
    }

    /** A stream that this returns holds {@code caller}, which may be null. */
    <O> O predict(Object input, Class<O> type, Object caller) {
        long start = System.nanoTime();
        try (Scratch scratch = new Scratch(manager)) {
            Exchange<O> exchange = new Exchange<>(input, type, manager, caller);
            Answer answer = send(exchange, scratch, start);
            return read(answer, start, () -> exchange.result(answer));
        }
    }

    <O> List<O> predictBatch(List<?> inputs, Class<O> type, Object caller) {
        long start = System.nanoTime();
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
            List<?> answers = (List<?>) run(exchanges.get(0).form, calls, true, start);
            try {
                for (Object each : answers) {
                    Answer answer = (Answer) each;
                    Exchange<O> exchange = exchanges.get(results.size());
                    results.add(read(answer, start, () -> exchange.result(answer)));
                }
            } catch (RuntimeException e) {
                Answer.discard(answers.subList(results.size() + 1, answers.size()));
                throw e;
            }
        }
        return results;
    }

    Items<NDList> streamArrays(NDList inputs) {
        long start = System.nanoTime();
        try (Scratch scratch = new Scratch(manager)) {
            Exchange<NDList> exchange = new Exchange<>(inputs, NDList.class, manager, null);
            Answer answer = send(exchange, scratch, start);
            return read(answer, start, () -> exchange.items(answer, exchange::arrays));
        }
    }

    @Override
    public void close() {
        List<Resident> open;
        synchronized (this) {
            closed = true;
            open = new ArrayList<>(streams);
            streams.clear();
            if (state != null) {
                open.add(state);
            }
        }
        try {
            open.forEach(Resident::close);
        } finally {
            open.forEach(Resident::closeLater); // Those after one that threw.
        }
    }

    private Answer send(Exchange<?> exchange, Scratch scratch, long start) {
        return (Answer) run(exchange.form, List.of(exchange.call(scratch)), false, start);
    }

    private Object run(String form, List<Object> calls, boolean isBatch, long start) {
        Resident home = model.loaded.hasSessions ? state() : null;
        if (closed) {
            throw ClosedException.of("This predictor or its model is closed");
        }
        Prediction prediction = new Prediction(home == null ? 0 : home.number, gpu, form, calls);
        Job job = new Job(Job.Kind.PREDICTION, isBatch ? prediction::runBatch : prediction::run);
        job.size = calls.size();
        job.mergeable = model.loaded.batchSize > 1 && !isBatch ? prediction : null;
        if (home == null) {
            model.queue.submit(job);
        } else {
            home.submit(job);
        }
        return model.queue.await(job, start);
    }

    private synchronized Resident state() {
        if (state == null && !closed) {
            state = model.queue.newSession();
        }
        return state;
    }

    /** Converts an answer. If that reads a whole stream, it is part of the call's time. */
    private <T> T read(Answer answer, long start, Supplier<T> convert) {
        if (answer.stream == null) {
            return convert.get();
        }
        synchronized (this) {
            streams.removeIf(Resident::isClosed);
            streams.add(answer.stream);
            if (closed) {
                answer.stream.closeLater();
            }
        }
        answer.stream.countTimeFrom(start);
        try {
            return convert.get();
        } finally {
            answer.stream.countTimeFrom(null);
        }
    }
}
