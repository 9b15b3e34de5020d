package org.ndbridge.springai;

import ai.djl.repository.zoo.Criteria;

import org.ndbridge.internal.frameworks.ChatAnswer;
import org.ndbridge.internal.frameworks.SharedModel;
import org.springframework.ai.chat.messages.AssistantMessage;
import org.springframework.ai.chat.messages.Message;
import org.springframework.ai.chat.messages.MessageType;
import org.springframework.ai.chat.metadata.ChatGenerationMetadata;
import org.springframework.ai.chat.metadata.ChatResponseMetadata;
import org.springframework.ai.chat.metadata.DefaultUsage;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.chat.model.Generation;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.content.MediaContent;
import org.springframework.ai.model.tool.StructuredOutputChatOptions;
import org.springframework.ai.model.tool.ToolCallingChatOptions;

import reactor.core.publisher.Flux;
import reactor.core.publisher.SynchronousSink;
import reactor.core.scheduler.Schedulers;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Answers messages, whole or piece by piece. It takes text only, and refuses tools. */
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

    @Override
    public ChatResponse call(Prompt prompt) {
        try (ChatAnswer answer = start(prompt)) {
            return last(answer.whole(), answer);
        }
    }

    /** The last response has no text, but the counts of tokens and the reason for the end. */
    @Override
    public Flux<ChatResponse> stream(Prompt prompt) {
        return Flux.using(
                        () -> start(prompt),
                        answer -> Flux.<ChatResponse>generate(sink -> pass(answer, sink)))
                .subscribeOn(Schedulers.boundedElastic());
    }

    /**
     * Spring AI drops a request's tools unless the options can hold them. Then they are refused.
     */
    @Override
    public ChatOptions getOptions() {
        return ToolCallingChatOptions.builder().build();
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }

    private ChatAnswer start(Prompt prompt) {
        ChatOptions options = Objects.requireNonNullElse(prompt.getOptions(), getOptions());
        if (options instanceof ToolCallingChatOptions calling) {
            List<?> tools = calling.getToolCallbacks();
            refuse(tools != null && !tools.isEmpty(), "A tool");
        }
        if (options instanceof StructuredOutputChatOptions structured) {
            refuse(structured.getOutputSchema() != null, "An output schema");
        }
        refuse(isSet(options.getFrequencyPenalty()), "A frequency penalty");
        refuse(isSet(options.getPresencePenalty()), "A presence penalty");
        String name = options.getModel();
        refuse(name != null && !name.equals(model.name()), "Choosing a model by its name");
        Map<String, Object> settings = new HashMap<>();
        settings.put("maxNewTokens", options.getMaxTokens());
        settings.put("temperature", options.getTemperature());
        settings.put("topP", options.getTopP());
        settings.put("topK", options.getTopK());
        settings.put("stop", options.getStopSequences());
        List<Message> messages = prompt.getInstructions();
        return new ChatAnswer(
                model, messages.stream().map(NDBridgeChatModel::plain).toList(), settings);
    }

    private void pass(ChatAnswer answer, SynchronousSink<ChatResponse> sink) {
        String piece = answer.next();
        if (piece != null) {
            sink.next(new ChatResponse(List.of(new Generation(new AssistantMessage(piece)))));
        } else {
            sink.next(last("", answer));
            sink.complete();
        }
    }

    private ChatResponse last(String text, ChatAnswer answer) {
        String reason = answer.isCutShort() ? "LENGTH" : "STOP";
        ChatGenerationMetadata ending =
                ChatGenerationMetadata.builder().finishReason(reason).build();
        return new ChatResponse(
                List.of(new Generation(new AssistantMessage(text), ending)),
                ChatResponseMetadata.builder()
                        .model(model.name())
                        .usage(new DefaultUsage(answer.promptTokens(), answer.newTokens()))
                        .build());
    }

    private static Map<String, String> plain(Message message) {
        boolean callsTools = message instanceof AssistantMessage ai && ai.hasToolCalls();
        refuse(callsTools || message.getMessageType() == MessageType.TOOL, "A tool");
        refuse(message instanceof MediaContent content && !content.getMedia().isEmpty(), "Media");
        String text = Objects.requireNonNullElse(message.getText(), "");
        return Map.of("role", message.getMessageType().getValue(), "content", text);
    }

    private static boolean isSet(Double penalty) {
        return penalty != null && penalty != 0;
    }

    private static void refuse(boolean isAsked, String what) {
        if (isAsked) {
            throw new UnsupportedOperationException(
                    what + " is not supported by NDBridgeChatModel");
        }
    }
}
