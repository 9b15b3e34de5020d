import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.GradientCollector;
import ai.djl.util.PairList;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** Java that the manual quotes. The comment after each print is what test_manual.py expects. */
public final class Excerpts {

    private Excerpts() {}

    /** Needs the ops of docs/adding-an-op.md. */
    public static void main(String[] args) {
        shareBothWays();
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            invokeARegisteredOp(manager);
            computeAGradient(manager);
        }
    }

    private static void shareBothWays() {
        ByteBuffer result;
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            ByteBuffer data = manager.allocateDirect(8).putFloat(1).putFloat(2).rewind();
            NDArray array = manager.create(data, new Shape(2), DataType.FLOAT32);
            data = null; // The array holds the buffer, so you need not.
            result = array.mul(10).toByteBuffer(true);
        }
        // The manager is closed, and the result is still valid.
        System.out.println(result.getFloat()); // 10.0
    }

    private static void invokeARegisteredOp(NDManager manager) {
        PairList<String, Object> parameters = new PairList<>();
        parameters.add("share", 0.25);
        NDList inputs = new NDList(manager.create(new float[] {4, 1, 3, 2}));
        NDArray top = manager.invoke("top_fraction", inputs, parameters).head();
        System.out.println(top.getFloat(0)); // 4.0
    }

    private static void computeAGradient(NDManager manager) {
        NDArray w = manager.ones(new Shape(3));
        w.setRequiresGradient(true);
        try (GradientCollector collector = manager.getEngine().newGradientCollector()) {
            collector.backward(w.mul(w).sum());
        }
        System.out.println(Arrays.toString(w.getGradient().toFloatArray())); // [2.0, 2.0, 2.0]
    }
}
