package org.ndbridge.internal;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;

import org.ndbridge.NDBridgeProvider;
import org.ndbridge.internal.host.ClassPath;
import org.ndbridge.internal.host.Names;

/**
 * Offers ndbridge under the name {@code Python}, which asks for a folder's code to run.
 *
 * <p>DJL keeps one provider for each name, and a provider cannot decline. So where djl-serving's
 * engine has that name, this is a second provider of {@code NDBridge}.
 */
public final class PythonProvider implements EngineProvider {

    private final EngineProvider usual = new NDBridgeProvider();
    private final boolean yields = ClassPath.hasServingEngine();

    /** Called by DJL's service loader. */
    public PythonProvider() {}

    @Override
    public String getEngineName() {
        return yields ? usual.getEngineName() : Names.PYTHON;
    }

    @Override
    public int getEngineRank() {
        return yields ? usual.getEngineRank() : Names.NEVER_DEFAULT;
    }

    @Override
    public Engine getEngine() {
        Engine engine = usual.getEngine();
        return yields ? engine : BridgeEngine.PYTHON.connect();
    }
}
