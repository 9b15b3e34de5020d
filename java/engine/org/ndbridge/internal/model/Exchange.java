package org.ndbridge.internal.model;

import ai.djl.modality.Input;
import ai.djl.modality.Output;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;

import org.ndbridge.internal.array.BridgeArray;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One input on its way to Python, and its result on the way back. */
final class Exchange<O> {

    // The values of `Form` in `interface.py`, which also gives the layout of each result.
    private static final String VALUE = "value";
    private static final String ARRAYS = "arrays";
    private static final String EITHER = "either";
    private static final String RESPONSE = "response";

    final String form;

    private final Arguments arguments;
    private final Input request;
    private final Class<O> type;
    private final NDManager predictorManager;

    /** A stream holds this, as DJL closes a Predictor that has become unreachable. */
    private final Object caller;

    /** The manager of the input's first NDArray, which gets those of the result, if it has one. */
    private NDManager owner;

    Exchange(Object input, Class<O> type, NDManager predictorManager, Object caller) {
        this.caller = caller;
        arguments = Arguments.of(input);
        request = input instanceof Input ? (Input) input : null;
        this.type = type;
        this.predictorManager = predictorManager;
        if (type == NDList.class || type == NDArray.class) {
            form = ARRAYS;
        } else if (type == Output.class || request != null && type == Object.class) {
            form = RESPONSE;
        } else {
            form = arguments.wantsArrays ? EITHER : VALUE;
        }
    }

    /** Tells whether a result of this type can hand over its items as they are made. */
    static boolean canStream(Class<?> type) {
        return type == Output.class
                || type == Iterator.class
                || type == Iterable.class
                || type.isAssignableFrom(Stream.class);
    }

    /** Returns the input as plain data, whose new arrays belong to {@code scratch}. */
    Object call(Scratch scratch) {
        ToPython converter = new ToPython(scratch);
        Object call = arguments.toPlain(converter);
        owner = converter.owner;
        return call;
    }

    @SuppressWarnings("unchecked")
    O result(Answer reply) {
        if (form.equals(RESPONSE)) {
            return (O) response(reply);
        }
        if (reply.stream == null && type != Stream.class && type != Iterator.class) {
            return (O) convert(form, reply.value, type);
        }
        if (!canStream(type)) {
            return (O) whole(reply);
        }
        Items<Object> items = items(reply, item -> convert(form, item, Object.class));
        if (type == Iterable.class) {
            return (O) (Iterable<Object>) () -> items;
        }
        return (O) (type == Iterator.class ? items : items.stream());
    }

    <T> Items<T> items(Answer reply, Function<Object, T> convert) {
        return new Items<>(reply, convert, caller);
    }

    NDList arrays(Object outputs) {
        List<Object> handles = new ArrayList<>();
        ((List<?>) outputs).forEach(output -> handles.add(((List<?>) output).get(1)));
        NDManager manager = owner == null ? new Scratch(predictorManager).newBaseManager() : owner;
        NDList arrays = BridgeArray.wrapAll(manager, handles);
        for (int i = 0; i < arrays.size(); i++) {
            List<?> output = (List<?>) ((List<?>) outputs).get(i);
            arrays.get(i).setName((String) output.get(0));
            if (!((List<?>) output.get(2)).isEmpty()) {
                long[][] lod = (long[][]) convert(VALUE, output.get(2), long[][].class);
                ((BridgeArray) arrays.get(i)).setLoD(lod);
            }
        }
        return arrays;
    }

    private Object convert(String valueForm, Object value, Class<?> wanted) {
        if (valueForm.equals(EITHER)) {
            return convert((String) ((List<?>) value).get(0), ((List<?>) value).get(1), wanted);
        }
        if (valueForm.equals(ARRAYS)) {
            return wanted == NDArray.class ? only(arrays(value)) : arrays(value);
        }
        try (Scratch scratch = new Scratch(predictorManager)) {
            return new ToJava(scratch, owner).convert(value, wanted);
        }
    }

    private static NDArray only(NDList arrays) {
        if (arrays.size() != 1) {
            arrays.close();
            throw new IllegalArgumentException(
                    "The model's result is " + arrays.size() + " arrays, and does not fit NDArray");
        }
        return arrays.head();
    }

    /** Runs a generator to its end, for a type that needs all its items. Text is joined. */
    private Object whole(Answer reply) {
        try (Stream<Object> items = items(reply, item -> item).stream()) {
            if (!form.equals(VALUE)) {
                throw new IllegalArgumentException(
                        "The model's result is a generator, which does not fit "
                                + type.getName()
                                + ": ask for a Stream, or use streamingPredict");
            }
            if (type == String.class) {
                return items.map(item -> (String) convert(VALUE, item, type))
                        .collect(Collectors.joining());
            }
            return convert(VALUE, items.collect(Collectors.toList()), type);
        }
    }

    private Output response(Answer reply) {
        List<?> fields = (List<?>) reply.value;
        Output output = new Output(((Long) fields.get(0)).intValue(), (String) fields.get(1));
        ((Map<?, ?>) fields.get(2))
                .forEach((key, value) -> output.addProperty((String) key, (String) value));
        if (reply.stream != null) {
            output.add(new Chunks(items(reply, byte[].class::cast), request));
        }
        for (Object part : (List<?>) fields.get(3)) {
            output.add((String) ((List<?>) part).get(0), (byte[]) ((List<?>) part).get(1));
        }
        return output;
    }
}
