import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Prints how close each sentence is to the first, by a model of the Hugging Face hub. */
public final class Similarity {

    private Similarity() {}

    /** Takes the sentences. */
    public static void main(String[] args) throws IOException, ModelException, TranslateException {
        Criteria<String, float[]> criteria =
                Criteria.builder()
                        .setTypes(String.class, float[].class)
                        .optModelUrls("hf://Xenova/all-MiniLM-L6-v2?pooling=mean")
                        .optEngine("NDBridge")
                        .build();
        try (ZooModel<String, float[]> model = criteria.loadModel();
                Predictor<String, float[]> predictor = model.newPredictor()) {
            List<float[]> vectors = predictor.batchPredict(List.of(args));
            for (int i = 0; i < args.length; i++) {
                double cosine = dot(vectors.get(0), vectors.get(i));
                System.out.printf(Locale.ROOT, "%.3f  %s%n", cosine, args[i]);
            }
        }
    }

    private static double dot(float[] a, float[] b) {
        return IntStream.range(0, a.length).mapToDouble(i -> a[i] * b[i]).sum();
    }
}
