package org.ndbridge.internal.model;

import org.ndbridge.internal.call.Handle;
import org.ndbridge.internal.call.ModelsServices;

import java.util.List;
import java.util.Map;

/** A model's result, or else a stream of them with its head. */
final class Answer {

    final Object value;

    /** The generator, or null. */
    final Resident stream;

    Answer(Lane lane, ModelsServices.Reply reply) {
        value = reply.value;
        stream = reply.stream == null ? null : lane.queue.lodge(lane, reply.stream, "stream");
    }

    /** Releases the arrays and streams in a result that nobody will take. */
    static void discard(Object result) {
        if (result instanceof Handle) {
            ((Handle) result).release();
        } else if (result instanceof List) {
            ((List<?>) result).forEach(Answer::discard);
        } else if (result instanceof Map) {
            ((Map<?, ?>) result).values().forEach(Answer::discard);
        } else if (result instanceof Answer) {
            Answer answer = (Answer) result;
            discard(answer.value);
            if (answer.stream != null) {
                answer.stream.closeLater();
            }
        }
    }
}
