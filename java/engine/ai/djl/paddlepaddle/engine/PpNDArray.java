package ai.djl.paddlepaddle.engine;

import ai.djl.ndarray.NDArray;

/** What programs for DJL's removed Paddle engine cast arrays to. Every ndbridge array is one. */
public abstract class PpNDArray implements NDArray {

    /** Only the engine makes arrays. */
    protected PpNDArray() {}

    /**
     * Sets the level of detail, which a Paddle model receives with this array.
     *
     * @param lod for each level, the offsets at which its sequences start, and the last one's end
     */
    public abstract void setLoD(long[][] lod);

    /**
     * Returns the level of detail that was set, or that a model gave its output.
     *
     * @return the offsets of each level; empty if there are none
     */
    public abstract long[][] getLoD();
}
