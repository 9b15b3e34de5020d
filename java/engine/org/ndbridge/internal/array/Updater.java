package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.training.LocalParameterServer;
import ai.djl.training.optimizer.Optimizer;

import org.ndbridge.internal.call.GradientServices;

/** Hands each gradient itself to the optimizer, where DJL's server would copy and then zero it. */
public final class Updater extends LocalParameterServer {

    private final Optimizer optimizer;

    /** An optimizer of the user's own may look at the weight's gradient, or leave it as it is. */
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
    public void update(String parameterId, NDArray[] params) {
        if (!isDjls || params.length != 1 || !(params[0] instanceof BridgeArray)) {
            super.update(parameterId, params);
            return;
        }
        NDArray weight = params[0];
        try (NDArray gradient =
                BridgeArray.wrap(weight.getManager(), GradientServices.takeGradient(weight))) {
            optimizer.update(parameterId, weight, gradient);
        }
    }
}
