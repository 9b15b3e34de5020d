package org.ndbridge;

import ai.djl.Model;

import org.ndbridge.internal.model.PythonBlock;

/** What this engine's models offer beyond DJL's API. */
public final class NDBridgeModels {

    private NDBridgeModels() {}

    /** Returns the live counts of a Paddle, ONNX or Python model that this engine has loaded. */
    public static ModelCounts countsOf(Model model) {
        if (!(model.getBlock() instanceof PythonBlock)) {
            throw new IllegalArgumentException(
                    "Only a Paddle, ONNX or Python model that NDBridge has loaded for predictions"
                            + " has counts");
        }
        return ((PythonBlock) model.getBlock()).counts();
    }
}
