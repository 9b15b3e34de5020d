package bench;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.TranslateException;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;

/** A Java application's call of a model with one thread, for a script to time beside its peers. */
public final class Caller {

    private final Model model = Model.newInstance("model", "NDBridge");
    private final Predictor<NDList, NDList> predictor;

    /** Loads the model. */
    public Caller(String path) throws Exception {
        model.load(Path.of(path), null, Map.of("CMLNumThreads", "1"));
        predictor = model.newPredictor(new NoopTranslator());
    }

    /** Returns all of the first output. */
    public float[] answer(ByteBuffer input, Shape shape) throws TranslateException {
        try (NDManager scope = model.getNDManager().newSubManager()) {
            return predict(scope, input, shape).toFloatArray();
        }
    }

    /** Returns the nanoseconds from the input's buffer to the output's array, and their release. */
    public long time(ByteBuffer input, Shape shape) throws TranslateException {
        long start = System.nanoTime();
        try (NDManager scope = model.getNDManager().newSubManager()) {
            predict(scope, input, shape);
        }
        return System.nanoTime() - start;
    }

    private NDArray predict(NDManager scope, ByteBuffer input, Shape shape)
            throws TranslateException {
        return predictor.predict(new NDList(scope.create(input, shape, DataType.FLOAT32))).head();
    }
}
