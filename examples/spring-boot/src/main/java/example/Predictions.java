package example;

import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

import java.util.Arrays;

/** Takes rows of numbers as JSON, and answers with the model's row for each. */
@RestController
public class Predictions {

    private final ZooModel<NDList, NDList> model;

    /** Every request thread shares it, which is safe on this engine. */
    private final Predictor<NDList, NDList> predictor;

    Predictions(ZooModel<NDList, NDList> model) {
        this.model = model;
        predictor = model.newPredictor();
    }

    @PostMapping("/predict")
    float[][] predict(@RequestBody float[][] rows) throws TranslateException {
        if (rows.length == 0
                || Arrays.stream(rows).anyMatch(r -> r == null || r.length != rows[0].length)) {
            throw new IllegalArgumentException("Send one or more rows of equal length");
        }
        try (NDManager scope = model.getNDManager().newSubManager()) {
            NDArray scores = predictor.predict(new NDList(scope.create(rows))).head();
            float[][] answer = new float[rows.length][];
            Arrays.setAll(answer, row -> scores.get(row).toFloatArray());
            return answer;
        }
    }

    /** Also matches the cause of a TranslateException, such as an input of the wrong shape. */
    @ExceptionHandler(IllegalArgumentException.class)
    ProblemDetail refuse(IllegalArgumentException error) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.BAD_REQUEST, error.getMessage());
    }
}
