package ai.djl.paddlepaddle.zoo.cv.wordrecognition;

import ai.djl.inference.Predictor;
import ai.djl.modality.cv.Image;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.TranslateException;
import ai.djl.translate.TranslatorContext;

import org.ndbridge.internal.OcrSteps;

import java.io.IOException;
import java.util.List;

/**
 * Reads one line of text with a PaddleOCR recognition model. Its dictionary is in its {@code
 * inference.yml}, in a file such as {@code ppocr_keys_v1.txt} beside it, or in its ONNX metadata.
 */
public class PpWordRecognitionTranslator implements NoBatchifyTranslator<Image, String> {

    private static final String PART = "rec";
    private static final int MIN_WIDTH = 320;
    private static final int MAX_WIDTH = 8192;

    /** The width of a model that takes no other, or 0. */
    private volatile int onlyWidth;

    /** Makes a translator. */
    public PpWordRecognitionTranslator() {}

    @Override
    public void prepare(TranslatorContext context) throws IOException {
        onlyWidth = findOnlyWidth(context);
    }

    @Override
    public NDList processInput(TranslatorContext context, Image line) {
        OcrSteps steps = OcrSteps.of(context, PART);
        return onlyWidth > 0
                ? steps.toLine(context, line, onlyWidth, onlyWidth)
                : steps.toLine(context, line, MIN_WIDTH, MAX_WIDTH);
    }

    /** Decodes CTC, in which a run of one class is one symbol, and the blank is an empty one. */
    @Override
    public String processOutput(TranslatorContext context, NDList outputs) {
        NDArray scores = outputs.singletonOrThrow().get(0);
        List<String> symbols = OcrSteps.of(context, PART).symbols(scores.size(1));
        StringBuilder text = new StringBuilder();
        long previous = 0;
        for (long best : scores.argMax(1).toLongArray()) {
            if (best != previous) {
                text.append(symbols.get((int) best));
            }
            previous = best;
        }
        return OcrSteps.inLogicalOrder(text.toString().strip());
    }

    /** PaddleOCR 2.0 declares 100 for models that take any width, so only a run can tell. */
    private static int findOnlyWidth(TranslatorContext context) {
        int declared = (int) OcrSteps.declaredSize(context).get(1);
        if (declared < 1) {
            return 0;
        }
        Shape wider = new Shape(1, 3, OcrSteps.of(context, PART).height(), declared + MIN_WIDTH);
        try (Predictor<NDList, NDList> trial =
                context.getModel().newPredictor(new NoopTranslator())) {
            trial.predict(new NDList(context.getNDManager().zeros(wider))).close();
            return 0;
        } catch (TranslateException e) {
            return declared;
        }
    }
}
