package org.ndbridge.langchain4j;

import ai.djl.repository.zoo.Criteria;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.model.embedding.DimensionAwareEmbeddingModel;
import dev.langchain4j.model.embedding.request.EmbeddingInput;
import dev.langchain4j.model.embedding.request.EmbeddingInputType;
import dev.langchain4j.model.embedding.request.EmbeddingParameter;
import dev.langchain4j.model.embedding.request.EmbeddingRequest;
import dev.langchain4j.model.embedding.request.EmbeddingRequestParameters;
import dev.langchain4j.model.embedding.response.EmbeddingResponse;

import org.ndbridge.internal.frameworks.Embedder;
import org.ndbridge.internal.frameworks.SharedModel;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Turns texts into vectors. A query and a document each get the model's prompt for them. */
public final class NDBridgeEmbeddingModel extends DimensionAwareEmbeddingModel
        implements AutoCloseable {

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
    public EmbeddingResponse doEmbed(EmbeddingRequest request) {
        EmbeddingInputType type = request.inputType();
        String prompt = type == null ? null : type.name().toLowerCase(Locale.ROOT);
        Stream<String> texts = request.inputs().stream().map(EmbeddingInput::text);
        List<float[]> vectors = model.embed(texts, prompt, request.dimensions());
        return EmbeddingResponse.builder()
                .embeddings(vectors.stream().map(Embedding::from).toList())
                .modelName(modelName())
                .build();
    }

    @Override
    public CompletableFuture<EmbeddingResponse> doEmbedAsync(EmbeddingRequest request) {
        return Background.call(() -> doEmbed(request));
    }

    @Override
    public Set<EmbeddingParameter<?>> supportedParameters() {
        return Set.of(EmbeddingRequestParameters.INPUT_TYPE, EmbeddingRequestParameters.DIMENSIONS);
    }

    @Override
    public String modelName() {
        return model.name();
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }
}
