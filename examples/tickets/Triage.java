import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;

/** Prints the topic of each support ticket, by a scikit-learn pipeline. Run train.py first. */
public final class Triage {

    record Verdict(String topic, double confidence) {}

    private Triage() {}

    /** Takes the model's folder, and then the tickets. */
    public static void main(String[] args) throws IOException, ModelException, TranslateException {
        Criteria<String, Verdict> criteria =
                Criteria.builder()
                        .setTypes(String.class, Verdict.class)
                        .optModelPath(Path.of(args[0]))
                        .optEngine("NDBridge")
                        .optOption("runtime", "python")
                        .build();
        try (ZooModel<String, Verdict> model = criteria.loadModel();
                Predictor<String, Verdict> predictor = model.newPredictor()) {
            for (String ticket : Arrays.copyOfRange(args, 1, args.length)) {
                Verdict verdict = predictor.predict(ticket);
                System.out.printf(Locale.ROOT, "%s %.2f%n", verdict.topic(), verdict.confidence());
            }
        }
    }
}
