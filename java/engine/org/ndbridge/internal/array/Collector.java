package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.training.GradientCollector;

import org.ndbridge.internal.call.GradientServices;
import org.ndbridge.internal.call.Remote;

/** Has Python record ops until it is closed. It belongs to the thread that opened it. */
public final class Collector implements GradientCollector {

    private final long thread = Thread.currentThread().getId();
    private final Remote recording = GradientServices.openCollector();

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
        recording.close();
    }
}
