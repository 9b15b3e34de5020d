import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;

import java.nio.file.Path;
import java.util.Arrays;

/** Computes with arrays, and runs a model on the result. */
public final class App {

    private App() {}

    /** Takes a model's folder, and its runtime: paddle, onnx or python. */
    public static void main(String[] args) throws Exception {
        Criteria<NDList, NDList> criteria =
                Criteria.builder()
                        .setTypes(NDList.class, NDList.class)
                        .optEngine("NDBridge")
                        .optModelPath(Path.of(args[0]))
                        .optOption("runtime", args[1])
                        .build();
        try (ZooModel<NDList, NDList> model = criteria.loadModel();
                Predictor<NDList, NDList> predictor = model.newPredictor();
                NDManager manager = NDManager.newBaseManager("NDBridge")) {
            NDArray input = manager.arange(4f).add(1).reshape(1, 4);
            NDArray output = predictor.predict(new NDList(input)).head();
            System.out.println(Arrays.toString(output.toFloatArray()));
        }
    }
}
