package example;

import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import jakarta.servlet.http.HttpServletResponse;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Iterator;

/**
 * Streams the answer to a message. {@code --models.chat=hf://HuggingFaceTB/SmolLM2-135M-Instruct}
 * turns it on.
 */
@RestController
@ConditionalOnProperty("models.chat")
@SuppressWarnings("rawtypes")
public class Chat implements AutoCloseable {

    private final ZooModel<String, Iterator> model;

    Chat(
            @Value("${models.chat}") String url,
            @Value("${chat.max-tokens:200}") int maxTokens,
            Models models)
            throws IOException, ModelException {
        model =
                models.load(
                        "chat",
                        Criteria.builder()
                                .setTypes(String.class, Iterator.class)
                                .optModelUrls(url)
                                .optArgument("chat", true)
                                .optArgument("maxNewTokens", maxTokens));
    }

    /**
     * Each request has a predictor of its own. If the client hangs up, a write fails, and closing
     * the predictor stops the model.
     */
    @PostMapping(path = "/chat", consumes = "text/plain")
    void answer(@RequestBody String message, HttpServletResponse response)
            throws IOException, TranslateException {
        response.setContentType("text/plain; charset=utf-8");
        try (Predictor<String, Iterator> predictor = model.newPredictor()) {
            for (Iterator<?> tokens = predictor.predict(message); tokens.hasNext(); ) {
                String token = (String) tokens.next();
                response.getOutputStream().write(token.getBytes(StandardCharsets.UTF_8));
                response.flushBuffer();
            }
        }
    }

    @Override
    public void close() {
        model.close();
    }
}
