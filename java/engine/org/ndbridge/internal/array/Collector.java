package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.training.GradientCollector;

import org.ndbridge.internal.call.GradientServices;
import org.ndbridge.internal.call.Remote;

import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;

/** Has Python record ops until it is closed. It belongs to the thread that opened it. */
public final class Collector implements GradientCollector {

    private static final Set<Remote> OPEN =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private final long thread = Thread.currentThread().getId();
    private final Remote recording = GradientServices.openCollector();

    /** Opens a collector on this thread. */
    public Collector() {
        OPEN.add(recording);
    }

    /** Makes a backward pass fail, and not stop in silence, at a model that has no gradient. */
    public static void markWithoutGradient(NDList inputs, NDList outputs) {
        if (OPEN.isEmpty()) {
            return;
        }
        NDList ours = new NDList();
        inputs.stream().filter(BridgeArray.class::isInstance).forEach(ours::add);
        for (NDArray output : outputs) {
            if (output.getDataType().isFloating()) {
                GradientServices.markModelOutput(output, ours);
            }
        }
    }

    @Override
    public void backward(NDArray target) {
        GradientServices.backward(recording, target);
    }

    @Override
    public void zeroGradients() {
        GradientServices.zeroGradients(thread);
    }

    @Override
    public void close() {
        OPEN.remove(recording);
        recording.close();
    }
}
