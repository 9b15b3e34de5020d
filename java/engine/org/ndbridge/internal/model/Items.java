package org.ndbridge.internal.model;

import java.lang.ref.Reference;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** The items of a model's generator. Each is made when it is asked for, and not before. */
public final class Items<T> implements Iterator<T>, AutoCloseable {

    private final Resident generator;
    private final Function<Object, T> convert;
    private final Object caller;
    private List<?> waiting = List.of();
    private boolean ended;

    /** A result that is not a generator's is one item. {@code caller} is kept reachable. */
    Items(Answer reply, Function<Object, T> convert, Object caller) {
        this.caller = caller;
        this.convert = convert;
        generator = reply.stream;
        if (generator == null) {
            waiting = Collections.singletonList(reply.value);
            ended = true;
        } else {
            PythonBlock.CLEANER.register(this, generator::closeLater);
        }
    }

    @Override
    public synchronized boolean hasNext() {
        if (waiting.isEmpty() && !ended) {
            try {
                waiting = generator.take();
            } finally {
                Reference.reachabilityFence(caller);
                if (waiting.isEmpty()) {
                    close();
                }
            }
            ended = waiting.isEmpty();
        }
        return !waiting.isEmpty();
    }

    @Override
    public synchronized T next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        Object item = waiting.get(0);
        waiting = List.of();
        return convert.apply(item);
    }

    /** Closes the generator. Reading on is then an error, so that no one takes this for its end. */
    @Override
    public void close() {
        if (generator != null) {
            generator.close();
        }
    }

    /** Returns the items as a stream, which closes the generator when it is closed. */
    Stream<T> stream() {
        Spliterator<T> items = Spliterators.spliteratorUnknownSize(this, Spliterator.ORDERED);
        return StreamSupport.stream(items, false).onClose(this::close);
    }
}
