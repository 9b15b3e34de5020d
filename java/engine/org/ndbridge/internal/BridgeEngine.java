package org.ndbridge.internal;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.StandardCapabilities;
import ai.djl.ndarray.NDManager;
import ai.djl.paddlepaddle.engine.PpEngine;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterServer;
import ai.djl.training.optimizer.Optimizer;

import org.ndbridge.internal.array.BridgeManager;
import org.ndbridge.internal.array.Collector;
import org.ndbridge.internal.array.Updater;
import org.ndbridge.internal.call.EngineServices;
import org.ndbridge.internal.host.ClassPath;
import org.ndbridge.internal.host.Interpreter;
import org.ndbridge.internal.host.Names;
import org.ndbridge.internal.model.BridgeModel;

/** The engine, under any of its names. Python starts when one is first asked for. */
public final class BridgeEngine extends PpEngine {

    /** The engine under its own name. */
    public static final BridgeEngine NDBRIDGE = new BridgeEngine(Names.OWN);

    /** The engine under the name of the one that DJL removed. */
    public static final BridgeEngine PADDLE = new BridgeEngine(ENGINE_NAME);

    /** The engine under the name that runs a folder's code. Its arrays are those of NDBridge. */
    public static final BridgeEngine PYTHON = new BridgeEngine(Names.PYTHON);

    private static volatile boolean connected;

    private final String name;

    private BridgeEngine(String name) {
        this.name = name;
    }

    /** Returns this engine, with Python running. After a failure, the next call tries again. */
    public Engine connect() {
        if (!connected) {
            Interpreter.connect();
            BridgeManager.setRootEngine(NDBRIDGE);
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

    /** An engine without ops borrows those of the default engine only if that outranks it. */
    @Override
    public int getRank() {
        return ClassPath.rank();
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
        return new BridgeModel(modelName, newBaseManager(device), this == PYTHON);
    }

    @Override
    public NDManager newBaseManager() {
        return newBaseManager(null);
    }

    @Override
    public NDManager newBaseManager(Device device) {
        return BridgeManager.newBase(device, this == PYTHON ? NDBRIDGE : this);
    }

    @Override
    public GradientCollector newGradientCollector() {
        return new Collector();
    }

    @Override
    public ParameterServer newParameterServer(Optimizer optimizer) {
        return new Updater(optimizer);
    }

    @Override
    public void setRandomSeed(int seed) {
        super.setRandomSeed(seed);
        EngineServices.seed(seed);
    }
}
