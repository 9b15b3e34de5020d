import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/** Holds one conversation with a small language model, and prints each token as it is made. */
public final class Chat {

    private Chat() {}

    /** Takes the model's folder, and then the messages. */
    @SuppressWarnings("rawtypes")
    public static void main(String[] args) throws IOException, ModelException, TranslateException {
        Criteria<String, Stream> criteria =
                Criteria.builder()
                        .setTypes(String.class, Stream.class)
                        .optModelPath(Path.of(args[0]))
                        .optEngine("NDBridge")
                        .optOption("runtime", "python")
                        .optArgument("max_tokens", Integer.getInteger("maxTokens", 200))
                        .build();
        try (ZooModel<String, Stream> model = criteria.loadModel();
                Predictor<String, Stream> conversation = model.newPredictor()) {
            for (String message : Arrays.copyOfRange(args, 1, args.length)) {
                System.out.println("> " + message);
                try (Stream<?> tokens = conversation.predict(message)) {
                    tokens.forEach(System.out::print);
                }
                System.out.println();
            }
        }
    }
}
