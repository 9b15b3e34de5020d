import ai.djl.repository.zoo.Criteria;

import org.ndbridge.ocr.Page;
import org.ndbridge.ocr.Pages;

import java.nio.file.Path;

/** Reads a file with the default models. */
public final class PageByPage {

    private PageByPage() {}

    public static void main(String[] args) throws Exception {
        var criteria = Criteria.builder().setTypes(Path.class, Pages.class).build();
        try (var model = criteria.loadModel();
                var predictor = model.newPredictor()) {
            try (Pages pages = predictor.predict(Path.of(args[0]))) {
                for (Page page : pages) {
                    System.out.println(page.getNumber() + ": " + page.getText());
                }
            }
        }
    }
}
