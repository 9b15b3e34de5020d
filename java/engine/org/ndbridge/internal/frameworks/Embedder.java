package org.ndbridge.internal.frameworks;

import ai.djl.repository.zoo.Criteria;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A model that turns texts into vectors, as the frameworks need it. */
public final class Embedder implements AutoCloseable {

    private final SharedModel<Object, float[]> model;

    /** Loads the model. The caller owns it. */
    public Embedder(Criteria.Builder<?, ?> criteria) {
        model = new SharedModel<>(criteria, Object.class, float[].class);
    }

    /** Returns the model's name. */
    public String name() {
        return model.name();
    }

    /** Returns a vector for each text, which the caller owns. Either setting may be null. */
    public List<float[]> embed(Stream<String> texts, String promptName, Integer dimensions) {
        Stream<Object> inputs = texts.map(text -> input(text, promptName, dimensions));
        List<float[]> vectors = model.predictAll(inputs.collect(Collectors.toList()));
        if (dimensions != null && !vectors.isEmpty() && vectors.get(0).length != dimensions) {
            throw new IllegalArgumentException(
                    String.format(
                            "%d dimensions were asked for, and %s has %d",
                            dimensions, name(), vectors.get(0).length));
        }
        return vectors;
    }

    @Override
    public void close() {
        model.close();
    }

    private static Object input(String text, String promptName, Integer dimensions) {
        if (promptName == null && dimensions == null) {
            return text;
        }
        Map<String, Object> input = new HashMap<>();
        input.put("text", text);
        input.put("promptName", promptName);
        input.put("truncateDim", dimensions);
        return input;
    }
}
