import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;

/** Prints the length of an embedding by the model at a URL, with no engine and no option. */
public final class Embed {

    private Embed() {}

    public static void main(String[] args) throws Exception {
        Criteria<String, float[]> criteria =
                Criteria.builder()
                        .setTypes(String.class, float[].class)
                        .optModelUrls(args[0])
                        .build();
        try (ZooModel<String, float[]> model = criteria.loadModel()) {
            System.out.println(model.newPredictor().predict("hello").length);
        }
    }
}
