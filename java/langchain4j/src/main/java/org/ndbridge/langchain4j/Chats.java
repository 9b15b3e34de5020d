package org.ndbridge.langchain4j;

import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.data.message.Content;
import dev.langchain4j.data.message.SystemMessage;
import dev.langchain4j.data.message.TextContent;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.exception.UnsupportedFeatureException;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ResponseFormat;
import dev.langchain4j.model.chat.request.ResponseFormatType;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.output.FinishReason;
import dev.langchain4j.model.output.TokenUsage;

import org.ndbridge.internal.frameworks.ChatAnswer;
import org.ndbridge.internal.frameworks.SharedModel;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Converts LangChain4j's requests and responses. What a model cannot honour is refused. */
final class Chats {

    private Chats() {}

    /** Returns an answer, which the caller owns. */
    static ChatAnswer start(SharedModel<Object, ?> model, ChatRequest request) {
        ResponseFormat format = request.responseFormat();
        List<?> tools = request.toolSpecifications();
        refuse(format != null && format.type() != ResponseFormatType.TEXT, "A response format");
        refuse(tools != null && !tools.isEmpty(), "A tool");
        refuse(isSet(request.frequencyPenalty()), "A frequency penalty");
        refuse(isSet(request.presencePenalty()), "A presence penalty");
        String name = request.modelName();
        refuse(name != null && !name.equals(model.name()), "Choosing a model by its name");
        Map<String, Object> settings = new HashMap<>();
        settings.put("maxNewTokens", request.maxOutputTokens());
        settings.put("temperature", request.temperature());
        settings.put("topP", request.topP());
        settings.put("topK", request.topK());
        settings.put("stop", request.stopSequences());
        return new ChatAnswer(
                model, request.messages().stream().map(Chats::plain).toList(), settings);
    }

    /** Waits for the answer's end. */
    static ChatResponse finish(SharedModel<Object, ?> model, ChatAnswer answer) {
        return ChatResponse.builder()
                .aiMessage(AiMessage.from(answer.whole()))
                .modelName(model.name())
                .tokenUsage(new TokenUsage(answer.promptTokens(), answer.newTokens()))
                .finishReason(answer.isCutShort() ? FinishReason.LENGTH : FinishReason.STOP)
                .build();
    }

    private static Map<String, String> plain(ChatMessage message) {
        if (message instanceof SystemMessage system) {
            return Map.of("role", "system", "content", system.text());
        }
        if (message instanceof UserMessage user) {
            String text =
                    user.contents().stream().map(Chats::text).collect(Collectors.joining("\n"));
            return Map.of("role", "user", "content", text);
        }
        if (message instanceof AiMessage ai && !ai.hasToolExecutionRequests()) {
            return Map.of("role", "assistant", "content", ai.text() == null ? "" : ai.text());
        }
        throw unsupported("A message that is not plain text");
    }

    private static String text(Content content) {
        refuse(!(content instanceof TextContent), "Content of the type " + content.type());
        return ((TextContent) content).text();
    }

    private static boolean isSet(Double penalty) {
        return penalty != null && penalty != 0;
    }

    private static void refuse(boolean isAsked, String what) {
        if (isAsked) {
            throw unsupported(what);
        }
    }

    private static RuntimeException unsupported(String what) {
        return new UnsupportedFeatureException(what + " is not supported by NDBridgeChatModel");
    }
}
