package org.ndbridge.internal;

import ai.djl.ndarray.NDArray;
import ai.djl.training.GradientCollector;

/** Has Python record ops for Paddle's autograd, until it is closed. */
final class Collector implements GradientCollector {

    private static final Op OPEN = new Op("$open_collector");
    private static final Op BACKWARD = new Op("$backward");
    private static final Op ZERO = new Op("$zero_gradients");

    private final Remote recording = new Remote(OPEN.call());

    @Override
    public void backward(NDArray target) {
        recording.call(BACKWARD, target);
    }

    @Override
    public void zeroGradients() {
        ZERO.call();
    }

    @Override
    public void close() {
        recording.close();
    }
}
