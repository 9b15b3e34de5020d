package ai.djl.paddlepaddle.engine;

import ai.djl.Device;
import ai.djl.ndarray.BaseNDManager;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.nio.Buffer;

/** What programs for DJL's removed Paddle engine cast managers to. Each of ndbridge's is one. */
public abstract class PpNDManager extends BaseNDManager {

    /**
     * Only the engine makes managers.
     *
     * @param parent the manager that closes this one
     * @param device where arrays are made, or null for the default
     */
    protected PpNDManager(NDManager parent, Device device) {
        super(parent, device);
    }

    @Override
    public PpNDManager newSubManager() {
        return newSubManager(device);
    }

    @Override
    public abstract PpNDManager newSubManager(Device device);

    @Override
    public abstract PpNDArray from(NDArray array);

    @Override
    public abstract PpNDArray create(Buffer data, Shape shape, DataType dataType);
}
