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

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;

/** PP-OCRv4 recognition from Java with one thread, tensor in and tensor out. */
@State(Scope.Benchmark)
public class Models {

    @Param("0")
    public String workers;

    private Model model;
    private Predictor<NDList, NDList> predictor;
    private ByteBuffer input;
    private Shape shape;

    /** Loads the model, and prints its first output for the comparison. */
    @Setup
    public void setUp() throws Exception {
        model = Model.newInstance("rec", "NDBridge");
        model.load(
                Path.of("build/models/ocr/rec"),
                null,
                Map.of("workers", workers, "CMLNumThreads", "1"));
        predictor = model.newPredictor(new NoopTranslator());
        shape = new Shape(1, 3, 48, 320);
        input = model.getNDManager().allocateDirect(4 * (int) shape.size());
        input.asFloatBuffer()
                .put(model.getNDManager().linspace(0f, 1f, (int) shape.size()).toFloatArray());
        System.out.println("\nresult " + predict());
    }

    @TearDown
    public void tearDown() {
        model.close();
    }

    @Benchmark
    public float predict() throws TranslateException {
        try (NDManager scope = model.getNDManager().newSubManager()) {
            NDList inputs = new NDList(scope.create(input, shape, DataType.FLOAT32));
            NDArray output = predictor.predict(inputs).head();
            return output.toFloatArray()[0];
        }
    }
}
