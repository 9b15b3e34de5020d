package ai.djl.paddlepaddle.engine;

import ai.djl.engine.Engine;

/** The type and name of DJL's removed Paddle engine. ndbridge is one, under either of its names. */
public abstract class PpEngine extends Engine {

    /** The name to give to {@link Engine#getEngine(String)} or {@code optEngine}. */
    public static final String ENGINE_NAME = "PaddlePaddle";

    /** Only ndbridge makes engines. */
    protected PpEngine() {}
}
