import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;

import java.nio.file.Path;

/** Uses a model where JPype keeps the GIL: as the class is initialized, and in toString. */
public class Eager {

    public static final String AT_START = shout();

    private static String shout() {
        Criteria<String, String> criteria =
                Criteria.builder()
                        .setTypes(String.class, String.class)
                        .optModelPath(Path.of(System.getProperty("model")))
                        .optEngine("Python")
                        .build();
        try (ZooModel<String, String> model = criteria.loadModel();
                Predictor<String, String> predictor = model.newPredictor()) {
            return predictor.predict("hi");
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public String toString() {
        return shout();
    }
}
