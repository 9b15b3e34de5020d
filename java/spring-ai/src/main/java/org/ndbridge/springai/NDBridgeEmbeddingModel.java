package org.ndbridge.springai;

import ai.djl.repository.zoo.Criteria;

import org.ndbridge.internal.frameworks.Embedder;
import org.ndbridge.internal.frameworks.SharedModel;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.Embedding;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.embedding.EmbeddingOptions;
import org.springframework.ai.embedding.EmbeddingRequest;
import org.springframework.ai.embedding.EmbeddingResponse;

import java.util.List;
import java.util.stream.IntStream;

/** Turns texts into vectors. */
public final class NDBridgeEmbeddingModel implements EmbeddingModel, AutoCloseable {

    private final Embedder model;

    /**
     * Loads a model.
     *
     * @param model a URL, such as {@code hf://owner/name}, or a folder
     */
    public NDBridgeEmbeddingModel(String model) {
        this(SharedModel.at(model));
    }

    /**
     * Loads a model with options.
     *
     * @param criteria where the model is, with any options and device; the types are set here
     */
    public NDBridgeEmbeddingModel(Criteria.Builder<?, ?> criteria) {
        model = new Embedder(criteria);
    }

    @Override
    public EmbeddingResponse call(EmbeddingRequest request) {
        EmbeddingOptions options = request.getOptions();
        Integer dimensions = options == null ? null : options.getDimensions();
        List<float[]> vectors = model.embed(request.getInstructions().stream(), null, dimensions);
        return new EmbeddingResponse(
                IntStream.range(0, vectors.size())
                        .mapToObj(at -> new Embedding(vectors.get(at), at))
                        .toList());
    }

    @Override
    public float[] embed(Document document) {
        return embed(getEmbeddingContent(document));
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }
}
