package org.ndbridge.langchain4j;

import ai.djl.repository.zoo.Criteria;

import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatResponse;

import org.ndbridge.internal.frameworks.ChatAnswer;
import org.ndbridge.internal.frameworks.SharedModel;

import java.util.concurrent.CompletableFuture;

/** Answers messages. It takes text only, and refuses tools and response formats. */
public final class NDBridgeChatModel implements ChatModel, AutoCloseable {

    private final SharedModel<Object, ?> model;

    /**
     * Loads a model.
     *
     * @param model a URL, such as {@code hf://owner/name}, or a folder
     */
    public NDBridgeChatModel(String model) {
        this(SharedModel.at(model));
    }

    /**
     * Loads a model with options.
     *
     * @param criteria where the model is, with any options and device; the types are set here
     */
    public NDBridgeChatModel(Criteria.Builder<?, ?> criteria) {
        model = ChatAnswer.load(criteria);
    }

    /**
     * Returns the same model, to answer piece by piece.
     *
     * @return a view, which works until this is closed
     */
    public StreamingChatModel streaming() {
        return new StreamingChat(model);
    }

    @Override
    public ChatResponse doChat(ChatRequest request) {
        try (ChatAnswer answer = Chats.start(model, request)) {
            return Chats.finish(model, answer);
        }
    }

    @Override
    public CompletableFuture<ChatResponse> doChatAsync(ChatRequest request) {
        return Background.call(() -> doChat(request));
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }
}
