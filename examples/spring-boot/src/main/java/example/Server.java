package example;

import ai.djl.ModelException;
import ai.djl.ndarray.NDList;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

import java.io.IOException;
import java.util.Map;

/** Serves the Paddle model that is packed in its jar, and any Python models that it is given. */
@SpringBootApplication
public class Server {

    /** Starts the server, on loopback unless {@code --server.address} says otherwise. */
    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(Server.class);
        application.setDefaultProperties(
                Map.of("server.address", "127.0.0.1", "server.shutdown", "graceful"));
        application.run(args);
    }

    /** Spring closes the model after the last request has been answered. */
    @Bean
    ZooModel<NDList, NDList> model(Models models) throws IOException, ModelException {
        return models.load(
                "predict",
                Criteria.builder()
                        .setTypes(NDList.class, NDList.class)
                        .optModelUrls("jar:///model.zip"));
    }
}
