package org.ndbridge.internal.frameworks;

import ai.djl.ModelException;
import ai.djl.engine.EngineException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;

/**
 * A model and its predictor, for the frameworks, whose interfaces throw no checked exception. Any
 * number of threads may call it.
 *
 * @param <I> the type of an input
 * @param <O> the type of a result
 */
public final class SharedModel<I, O> implements AutoCloseable {

    private final ZooModel<I, O> model;
    private final Predictor<I, O> predictor;

    /** Loads the model on this engine. The caller owns it. */
    public SharedModel(Criteria.Builder<?, ?> criteria, Class<I> input, Class<O> output) {
        try {
            model = criteria.setTypes(input, output).optEngine("NDBridge").build().loadModel();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        } catch (ModelException e) {
            throw new EngineException(e.getMessage(), e);
        }
        predictor = model.newPredictor();
    }

    /** Returns the criteria for a URL, such as {@code hf://owner/name}, or a folder. */
    public static Criteria.Builder<?, ?> at(String place) {
        Criteria.Builder<?, ?> criteria = Criteria.builder();
        boolean isUrl = place.matches("(?s)[a-z][a-z0-9]+:/.*");
        return isUrl ? criteria.optModelUrls(place) : criteria.optModelPath(Path.of(place));
    }

    /** Returns the model's name. */
    public String name() {
        return model.getName();
    }

    /** Returns a result, which the caller owns. */
    public O predict(I input) {
        try {
            return predictor.predict(input);
        } catch (TranslateException e) {
            throw unchecked(e);
        }
    }

    /** Returns a result for each input, which the caller owns. */
    public List<O> predictAll(List<I> inputs) {
        try {
            return inputs.isEmpty() ? List.of() : predictor.batchPredict(inputs);
        } catch (TranslateException e) {
            throw unchecked(e);
        }
    }

    @Override
    public void close() {
        try (model) {
            predictor.close();
        }
    }

    private static RuntimeException unchecked(TranslateException e) {
        Throwable cause = e.getCause();
        return cause instanceof RuntimeException
                ? (RuntimeException) cause
                : new EngineException(e.getMessage(), e);
    }
}
