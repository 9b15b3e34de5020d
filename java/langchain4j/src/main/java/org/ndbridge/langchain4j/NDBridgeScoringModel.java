package org.ndbridge.langchain4j;

import ai.djl.repository.zoo.Criteria;

import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.model.scoring.ScoringModel;
import dev.langchain4j.model.scoring.request.ScoringRequest;
import dev.langchain4j.model.scoring.response.ScoringResponse;

import org.ndbridge.internal.frameworks.Reranker;
import org.ndbridge.internal.frameworks.SharedModel;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Scores passages for a query with a cross-encoder, to rerank what a search has found. */
public final class NDBridgeScoringModel implements ScoringModel, AutoCloseable {

    private final Reranker model;

    /**
     * Loads a model.
     *
     * @param model a URL, such as {@code hf://owner/name}, or a folder
     */
    public NDBridgeScoringModel(String model) {
        this(SharedModel.at(model));
    }

    /**
     * Loads a model with options.
     *
     * @param criteria where the model is, with any options and device; the types are set here
     */
    public NDBridgeScoringModel(Criteria.Builder<?, ?> criteria) {
        model = new Reranker(criteria);
    }

    @Override
    public Response<List<Double>> scoreAll(List<TextSegment> segments, String query) {
        return Response.from(model.score(query, segments.stream().map(TextSegment::text)));
    }

    @Override
    public CompletableFuture<ScoringResponse> doScoreAsync(ScoringRequest request) {
        return Background.call(() -> doScore(request));
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }
}
