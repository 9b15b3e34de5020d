package org.ndbridge.programs;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrayAdapter;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** An array of an engine that has no ops, on the base class that DJL's hybrid engines use. */
public final class HybridArray extends NDArrayAdapter {

    private final ByteBuffer data;

    /** Makes a vector that borrows the ops of {@code alternative}. */
    public HybridArray(NDManager alternative, float[] values) {
        super(alternative, alternative, new Shape(values.length), DataType.FLOAT32, "hybrid");
        data = ByteBuffer.allocate(4 * values.length);
        toByteBuffer(false).asFloatBuffer().put(values);
    }

    @Override
    public ByteBuffer toByteBuffer(boolean tryDirect) {
        return data.duplicate().order(ByteOrder.nativeOrder());
    }

    @Override
    public void intern(NDArray replaced) {
        toByteBuffer(false).put(replaced.toByteBuffer());
    }

    @Override
    public void detach() {
        manager.detachInternal(getUid());
    }
}
