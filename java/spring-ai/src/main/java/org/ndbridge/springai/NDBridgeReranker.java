package org.ndbridge.springai;

import ai.djl.repository.zoo.Criteria;

import org.ndbridge.internal.frameworks.Reranker;
import org.ndbridge.internal.frameworks.SharedModel;
import org.springframework.ai.document.Document;
import org.springframework.ai.rag.Query;
import org.springframework.ai.rag.postretrieval.document.DocumentPostProcessor;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Orders what a search has found with a cross-encoder, and keeps the best, with their scores. */
public final class NDBridgeReranker implements DocumentPostProcessor, AutoCloseable {

    private final Reranker model;
    private final int most;

    /**
     * Loads a model.
     *
     * @param model a URL, such as {@code hf://owner/name}, or a folder
     * @param most how many documents to keep
     */
    public NDBridgeReranker(String model, int most) {
        this(SharedModel.at(model), most);
    }

    /**
     * Loads a model with options.
     *
     * @param criteria where the model is, with any options and device; the types are set here
     * @param most how many documents to keep
     */
    public NDBridgeReranker(Criteria.Builder<?, ?> criteria, int most) {
        if (most < 1) {
            throw new IllegalArgumentException("A reranker keeps 1 document or more, not " + most);
        }
        this.most = most;
        model = new Reranker(criteria);
    }

    @Override
    public List<Document> process(Query query, List<Document> documents) {
        List<Double> scores = model.score(query.text(), documents.stream().map(Document::getText));
        return IntStream.range(0, documents.size())
                .mapToObj(at -> documents.get(at).mutate().score(scores.get(at)).build())
                .sorted(Comparator.comparing(Document::getScore).reversed())
                .limit(most)
                .toList();
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }
}
