package example;

import ai.djl.ModelException;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Component;

import java.io.IOException;
import java.util.Map;

/** Loads each of the server's models with the same limits, and has it monitored. */
@Component
public class Models {

    private final Map<String, String> limits;
    private final Monitoring monitoring;

    Models(
            @Value("${models.timeout}") String timeout,
            @Value("${models.queue}") String queue,
            Monitoring monitoring) {
        limits = Map.of("timeout", timeout, "queue", queue);
        this.monitoring = monitoring;
    }

    /** The caller closes the model. */
    <I, O> ZooModel<I, O> load(String name, Criteria.Builder<I, O> criteria)
            throws IOException, ModelException {
        limits.forEach(criteria::optOption);
        ZooModel<I, O> model = criteria.build().loadModel();
        monitoring.watch(name, model);
        return model;
    }
}
