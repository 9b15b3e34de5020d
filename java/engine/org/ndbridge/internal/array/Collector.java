package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.training.GradientCollector;

import org.ndbridge.internal.call.GradientServices;
import org.ndbridge.internal.call.Remote;

/** Has Python record ops for Paddle's autograd, until it is closed. */
public final class Collector implements GradientCollector {

    private final Remote recording = GradientServices.openCollector();

    @Override
    public void backward(NDArray target) {
        GradientServices.backward(recording, target);
    }

    @Override
    public void zeroGradients() {
        GradientServices.zeroGradients();
    }

    @Override
    public void close() {
        recording.close();
    }
}
