package example;

import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

import java.io.IOException;
import java.nio.file.Path;

/** Answers a text with its topic. {@code --models.tickets=examples/tickets/model} turns it on. */
@RestController
@ConditionalOnProperty("models.tickets")
public class Tickets implements AutoCloseable {

    record Verdict(String topic, double confidence) {}

    private final ZooModel<String, Verdict> model;

    /** The model keeps nothing between calls, so every request thread shares one predictor. */
    private final Predictor<String, Verdict> predictor;

    Tickets(@Value("${models.tickets}") String folder, Models models)
            throws IOException, ModelException {
        model =
                models.load(
                        "tickets",
                        Criteria.builder()
                                .setTypes(String.class, Verdict.class)
                                .optModelPath(Path.of(folder))
                                .optOption("runtime", "python"));
        predictor = model.newPredictor();
    }

    @PostMapping(path = "/tickets", consumes = "text/plain")
    Verdict triage(@RequestBody String ticket) throws TranslateException {
        return predictor.predict(ticket);
    }

    @Override
    public void close() {
        model.close();
    }
}
