package org.ndbridge;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;

import org.ndbridge.internal.BridgeEngine;
import org.ndbridge.internal.host.ClassPath;
import org.ndbridge.internal.host.Names;
import org.ndbridge.internal.host.Tracking;

/** Offers the engine {@code NDBridge} to DJL. Python starts only when the engine is asked for. */
public final class NDBridgeProvider implements EngineProvider {

    /** Called by DJL's service loader. */
    public NDBridgeProvider() {
        Tracking.switchOff();
    }

    @Override
    public String getEngineName() {
        return Names.OWN;
    }

    @Override
    public int getEngineRank() {
        return ClassPath.rank();
    }

    @Override
    public Engine getEngine() {
        ClassPath.check();
        return BridgeEngine.NDBRIDGE.connect();
    }
}
