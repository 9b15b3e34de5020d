import ai.djl.repository.zoo.Criteria;

import org.ndbridge.ocr.Document;

import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** Prints the text of a scan, a photo or a PDF. */
public final class ReadPage {

    private ReadPage() {}

    /** Takes a folder with the models det and rec, and the file. */
    public static void main(String[] args) throws Exception {
        var criteria =
                Criteria.builder()
                        .setTypes(Path.class, Document.class)
                        .optModelPath(Path.of(args[0]))
                        .build();
        try (var model = criteria.loadModel();
                var predictor = model.newPredictor()) {
            Document document = predictor.predict(Path.of(args[1]));
            new PrintStream(System.out, true, StandardCharsets.UTF_8).println(document.getText());
        }
    }
}
