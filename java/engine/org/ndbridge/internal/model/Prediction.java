package org.ndbridge.internal.model;

import org.ndbridge.internal.call.ModelsServices;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** What Python needs to know for one prediction, or for a batch. */
final class Prediction {

    private final long session;
    private final Long gpu;
    private final String form;
    private final List<Object> calls;

    /** {@code session} is 0 if the model has none, and {@code gpu} is null for the CPU. */
    Prediction(long session, Long gpu, String form, List<Object> calls) {
        this.session = session;
        this.gpu = gpu;
        this.form = form;
        this.calls = calls;
    }

    /** Runs the calls of several jobs as one batch. The caller owns the answers. */
    static List<Answer> runMerged(Lane lane, List<Job> jobs) {
        List<Object> calls = new ArrayList<>();
        jobs.forEach(job -> calls.addAll(job.mergeable.calls));
        return jobs.get(0).mergeable.runBatch(lane, calls, true);
    }

    boolean mergesWith(Prediction other) {
        return other != null && form.equals(other.form) && Objects.equals(gpu, other.gpu);
    }

    /** Runs its only call. The caller owns the answer. */
    Answer run(Lane lane) {
        return new Answer(
                lane,
                ModelsServices.predict(
                        lane.model, lane.number, lane.ticket, session, gpu, calls.get(0), form));
    }

    /** Runs its calls as a batch. The caller owns the answers. */
    List<Answer> runBatch(Lane lane) {
        return runBatch(lane, calls, false);
    }

    private List<Answer> runBatch(Lane lane, List<Object> all, boolean isMerged) {
        List<Answer> answers = new ArrayList<>();
        for (ModelsServices.Reply reply :
                ModelsServices.predictBatch(
                        lane.model, lane.number, lane.ticket, session, gpu, all, form, isMerged)) {
            answers.add(new Answer(lane, reply));
        }
        return answers;
    }
}
