import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Holds one conversation with a small language model, and prints each token as it is made. */
public final class Chat {

    private Chat() {}

    /** Takes the messages. */
    @SuppressWarnings("rawtypes")
    public static void main(String[] args) throws IOException, ModelException, TranslateException {
        Criteria<List, Stream> criteria =
                Criteria.builder()
                        .setTypes(List.class, Stream.class)
                        .optModelUrls("hf://HuggingFaceTB/SmolLM2-135M-Instruct")
                        .optEngine("NDBridge")
                        .optArgument("maxNewTokens", Integer.getInteger("maxTokens", 200))
                        .build();
        try (ZooModel<List, Stream> model = criteria.loadModel();
                Predictor<List, Stream> predictor = model.newPredictor()) {
            List<Map<String, String>> messages = new ArrayList<>();
            for (String message : args) {
                System.out.println("> " + message);
                StringBuilder answer = new StringBuilder();
                messages.add(Map.of("role", "user", "content", message));
                try (Stream<?> tokens = predictor.predict(messages)) {
                    tokens.peek(answer::append).forEach(System.out::print);
                }
                messages.add(Map.of("role", "assistant", "content", answer.toString()));
                System.out.println();
            }
        }
    }
}
