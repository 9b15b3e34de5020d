package org.ndbridge.internal.frameworks;

import ai.djl.repository.zoo.Criteria;

import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What a chat model writes in reply to some messages, as the frameworks need it. */
public final class ChatAnswer implements AutoCloseable {

    private final Stream<?> stream;
    private final Iterator<?> items;
    private final StringBuilder text = new StringBuilder();
    private Map<?, ?> detail = Map.of();
    private volatile boolean isClosed;

    /**
     * Starts an answer, which the caller owns. A message has a {@code role} and a {@code content},
     * and a setting that is null keeps its default.
     */
    public ChatAnswer(
            SharedModel<Object, ?> model,
            List<Map<String, String>> messages,
            Map<String, Object> settings) {
        Map<String, Object> input = new HashMap<>(settings);
        input.values().removeIf(value -> value == null || value.equals(List.of()));
        input.put("messages", messages);
        input.put("detail", true);
        stream = (Stream<?>) model.predict(input);
        items = stream.iterator();
    }

    /** Loads a model that can answer. The caller owns it. */
    public static SharedModel<Object, ?> load(Criteria.Builder<?, ?> criteria) {
        return new SharedModel<>(criteria, Object.class, Stream.class);
    }

    /** Waits for the next piece of text. Returns null at the end, or once this is closed. */
    public String next() {
        try {
            while (!isClosed && items.hasNext()) {
                Object item = items.next();
                if (item instanceof Map) {
                    detail = (Map<?, ?>) item;
                } else if (!item.toString().isEmpty()) {
                    text.append(item);
                    return item.toString();
                }
            }
        } catch (RuntimeException e) {
            if (!isClosed) {
                throw e;
            }
        }
        return null;
    }

    /** Waits for the end, and returns all the text. */
    public String whole() {
        String piece;
        do {
            piece = next();
        } while (piece != null);
        return text.toString();
    }

    /** Returns how many tokens the messages had, after the end. */
    public Integer promptTokens() {
        return count("promptTokens");
    }

    /** Returns how many tokens the model wrote, after the end. */
    public Integer newTokens() {
        return count("newTokens");
    }

    /** Tells whether the limit on tokens ended it, and not the model. */
    public boolean isCutShort() {
        return "length".equals(detail.get("finishReason"));
    }

    /** Tells whether {@link #close} has been called. */
    public boolean isClosed() {
        return isClosed;
    }

    /** Stops the model. Any thread may call this. */
    @Override
    public void close() {
        isClosed = true;
        stream.close();
    }

    private Integer count(String key) {
        Number count = (Number) detail.get(key);
        return count == null ? null : count.intValue();
    }
}
