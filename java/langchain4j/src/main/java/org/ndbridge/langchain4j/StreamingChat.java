package org.ndbridge.langchain4j;

import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.CompleteResponse;
import dev.langchain4j.model.chat.response.PartialResponse;
import dev.langchain4j.model.chat.response.PartialResponseContext;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.langchain4j.model.chat.response.StreamingHandle;

import org.ndbridge.internal.frameworks.ChatAnswer;
import org.ndbridge.internal.frameworks.SharedModel;

import java.util.concurrent.Flow;
import java.util.concurrent.SubmissionPublisher;

/** Hands out an answer's pieces from a thread of its own. */
final class StreamingChat implements StreamingChatModel {

    private final SharedModel<Object, ?> model;

    StreamingChat(SharedModel<Object, ?> model) {
        this.model = model;
    }

    @Override
    public void doChat(ChatRequest request, StreamingChatResponseHandler handler) {
        Background.THREADS.execute(() -> write(request, handler));
    }

    @Override
    public Flow.Publisher<ChatModelStreamingEvent> doChat(ChatRequest request) {
        return subscriber -> {
            Events events = new Events();
            events.subscribe(subscriber);
            doChat(request, events);
        };
    }

    private void write(ChatRequest request, StreamingChatResponseHandler handler) {
        try (ChatAnswer answer = Chats.start(model, request)) {
            PartialResponseContext context = new PartialResponseContext(new Handle(answer));
            for (String piece = answer.next(); piece != null; piece = answer.next()) {
                handler.onPartialResponse(new PartialResponse(piece), context);
            }
            if (!answer.isClosed()) {
                handler.onCompleteResponse(Chats.finish(model, answer));
            }
        } catch (RuntimeException e) {
            handler.onError(e);
        }
    }

    private record Handle(ChatAnswer answer) implements StreamingHandle {

        @Override
        public void cancel() {
            answer.close();
        }

        @Override
        public boolean isCancelled() {
            return answer.isClosed();
        }
    }

    /** A slow subscriber holds the model back, and one that cancels stops it. */
    private static final class Events extends SubmissionPublisher<ChatModelStreamingEvent>
            implements StreamingChatResponseHandler {

        Events() {
            super(Background.THREADS, 1);
        }

        @Override
        public void onPartialResponse(PartialResponse piece, PartialResponseContext context) {
            submit(piece);
            if (!hasSubscribers()) {
                context.streamingHandle().cancel();
            }
        }

        @Override
        public void onCompleteResponse(ChatResponse response) {
            submit(new CompleteResponse(response));
            close();
        }

        @Override
        public void onError(Throwable error) {
            closeExceptionally(error);
        }
    }
}
