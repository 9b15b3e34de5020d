import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;

/** Prints how close each sentence is to the first, by a model that is written in Python. */
public final class Similarity {

    private Similarity() {}

    /** Takes the model's folder, and then the sentences. */
    public static void main(String[] args) throws IOException, ModelException, TranslateException {
        String[] sentences = Arrays.copyOfRange(args, 1, args.length);
        Criteria<NDList, NDList> criteria =
                Criteria.builder()
                        .setTypes(NDList.class, NDList.class)
                        .optModelPath(Path.of(args[0]))
                        .optOption("runtime", "python")
                        .build();
        try (ZooModel<NDList, NDList> model = criteria.loadModel();
                Predictor<NDList, NDList> predictor = model.newPredictor();
                NDManager manager = NDManager.newBaseManager()) {
            NDArray vectors =
                    predictor.predict(new NDList(manager.create(sentences))).get("embeddings");
            float[] cosines = vectors.matMul(vectors.get(0)).toFloatArray();
            for (int i = 0; i < sentences.length; i++) {
                System.out.printf(Locale.ROOT, "%.3f  %s%n", cosines[i], sentences[i]);
            }
        }
    }
}
