package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.training.LocalParameterServer;
import ai.djl.training.optimizer.Optimizer;

/** Hands each gradient itself to the optimizer, where DJL's server would copy it first. */
public final class Updater extends LocalParameterServer {

    private final Optimizer optimizer;

    /** An optimizer of the user's own may change its gradient, or use it after an update. */
    private final boolean isDjls;

    /** Makes the server of one Trainer. */
    public Updater(Optimizer optimizer) {
        super(optimizer);
        this.optimizer = optimizer;
        isDjls =
                optimizer != null
                        && optimizer.getClass().getPackage() == Optimizer.class.getPackage();
    }

    @Override
    public void update(String parameterId, NDArray[] grads, NDArray[] params) {
        if (isDjls && params.length == 1) {
            optimizer.update(parameterId, params[0], grads[0]);
        } else {
            super.update(parameterId, grads, params);
        }
    }
}
