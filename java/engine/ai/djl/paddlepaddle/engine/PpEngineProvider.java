package ai.djl.paddlepaddle.engine;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;

import org.ndbridge.internal.BridgeEngine;
import org.ndbridge.internal.host.ClassPath;
import org.ndbridge.internal.host.Names;
import org.ndbridge.internal.host.Tracking;

/** Offers ndbridge to DJL under the name of its removed engine, {@code PaddlePaddle}. */
public final class PpEngineProvider implements EngineProvider {

    /** Called by DJL's service loader. */
    public PpEngineProvider() {
        Tracking.switchOff();
    }

    @Override
    public String getEngineName() {
        return PpEngine.ENGINE_NAME;
    }

    @Override
    public int getEngineRank() {
        return Names.NEVER_DEFAULT;
    }

    @Override
    public Engine getEngine() {
        ClassPath.check();
        return BridgeEngine.PADDLE.connect();
    }
}
