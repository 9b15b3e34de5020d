package org.ndbridge.internal;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.StandardCapabilities;
import ai.djl.ndarray.NDManager;
import ai.djl.paddlepaddle.engine.PpEngine;
import ai.djl.training.GradientCollector;

import org.ndbridge.internal.array.BridgeManager;
import org.ndbridge.internal.array.Collector;
import org.ndbridge.internal.call.EngineServices;
import org.ndbridge.internal.host.ClassPath;
import org.ndbridge.internal.host.Interpreter;
import org.ndbridge.internal.model.BridgeModel;

/** The engine, under either of its names. Python starts when one is first asked for. */
public final class BridgeEngine extends PpEngine {

    // Constants, because DJL asks the providers for them while this class is being initialised.
    public static final String NAME = "NDBridge";
    public static final int PADDLE_RANK = 10;

    /** The engine under its own name. */
    public static final BridgeEngine NDBRIDGE = new BridgeEngine(NAME, ClassPath.rank());

    /** The engine under the name and rank of the one that DJL removed. */
    public static final BridgeEngine PADDLE = new BridgeEngine(ENGINE_NAME, PADDLE_RANK);

    private static volatile boolean connected;

    private final String name;
    private final int rank;

    private BridgeEngine(String name, int rank) {
        this.name = name;
        this.rank = rank;
    }

    /** Returns this engine, with Python running. After a failure, the next call tries again. */
    public Engine connect() {
        if (!connected) {
            Interpreter.connect();
            connected = true;
        }
        return this;
    }

    @Override
    public Engine getAlternativeEngine() {
        return null;
    }

    @Override
    public String getEngineName() {
        return name;
    }

    @Override
    public int getRank() {
        return rank;
    }

    @Override
    public String getVersion() {
        return Version.JAR;
    }

    @Override
    public boolean hasCapability(String capability) {
        return StandardCapabilities.CUDA.equals(capability) && EngineServices.hasCuda();
    }

    /** Arrays are always in host memory, so a GPU is used only where one is asked for. */
    @Override
    public Device defaultDevice() {
        return Device.cpu();
    }

    @Override
    public Model newModel(String modelName, Device device) {
        return new BridgeModel(modelName, newBaseManager(device));
    }

    @Override
    public NDManager newBaseManager() {
        return newBaseManager(null);
    }

    @Override
    public NDManager newBaseManager(Device device) {
        return BridgeManager.newBase(device, this);
    }

    @Override
    public GradientCollector newGradientCollector() {
        return new Collector();
    }

    @Override
    public void setRandomSeed(int seed) {
        super.setRandomSeed(seed);
        EngineServices.seed(seed);
    }
}
