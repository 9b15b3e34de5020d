package org.ndbridge.internal.model;

import java.util.Map;
import java.util.TreeMap;

/** How a model's calls have ended. The monitor of its queue guards it. */
final class Tally {

    long done;
    long failed;
    long timedOut;
    long cancelled;
    long rejected;

    private final Map<Integer, long[]> batches = new TreeMap<>();

    void count(Job.Kind kind, boolean succeeded) {
        if (kind == Job.Kind.PREDICTION && succeeded) {
            done++;
        } else if (kind != Job.Kind.RELEASE && !succeeded) {
            failed++;
        }
    }

    void countBatch(int size) {
        batches.computeIfAbsent(size, unused -> new long[1])[0]++;
    }

    Map<Integer, Long> batchSizes() {
        Map<Integer, Long> sizes = new TreeMap<>();
        batches.forEach((size, count) -> sizes.put(size, count[0]));
        return sizes;
    }
}
