package ai.djl.paddlepaddle.engine;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;

import org.ndbridge.internal.BridgeEngine;

/** Offers ndbridge to DJL under the name of its removed engine, {@code PaddlePaddle}. */
public final class PpEngineProvider implements EngineProvider {

    /** Called by DJL's service loader. */
    public PpEngineProvider() {}

    @Override
    public String getEngineName() {
        return BridgeEngine.PADDLE_NAME;
    }

    @Override
    public int getEngineRank() {
        return BridgeEngine.PADDLE_RANK;
    }

    @Override
    public Engine getEngine() {
        return BridgeEngine.PADDLE.connect();
    }
}
