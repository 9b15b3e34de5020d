package org.ndbridge.internal.frameworks;

import ai.djl.repository.zoo.Criteria;
import ai.djl.util.StringPair;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A model that scores passages for a query, as the frameworks need it. */
public final class Reranker implements AutoCloseable {

    private final SharedModel<StringPair, float[]> model;

    /** Loads the model. The caller owns it. */
    public Reranker(Criteria.Builder<?, ?> criteria) {
        model = new SharedModel<>(criteria, StringPair.class, float[].class);
    }

    /** Returns a score for each passage. The higher it is, the better the passage fits. */
    public List<Double> score(String query, Stream<String> passages) {
        Stream<StringPair> pairs = passages.map(passage -> new StringPair(query, passage));
        return model.predictAll(pairs.collect(Collectors.toList())).stream()
                .map(Reranker::only)
                .collect(Collectors.toList());
    }

    @Override
    public void close() {
        model.close();
    }

    private static double only(float[] scores) {
        if (scores.length != 1) {
            throw new IllegalArgumentException(
                    "A reranker gives one score for a passage, and this model gives "
                            + scores.length);
        }
        return scores[0];
    }
}
