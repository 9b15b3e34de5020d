package ai.djl.paddlepaddle.zoo.cv.imageclassification;

import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.TranslatorContext;

import org.ndbridge.internal.OcrSteps;

import java.util.List;

/** Tells with PaddleOCR's angle model whether a line is upside down: "Rotate" or "No Rotate". */
public class PpWordRotateTranslator implements NoBatchifyTranslator<Image, Classifications> {

    /** Makes a translator. */
    public PpWordRotateTranslator() {}

    @Override
    public NDList processInput(TranslatorContext context, Image line) {
        OcrSteps steps = OcrSteps.of(context, "cls");
        return steps.toLine(context, line, steps.width(), steps.width());
    }

    @Override
    public Classifications processOutput(TranslatorContext context, NDList outputs) {
        NDArray scores = outputs.singletonOrThrow();
        boolean isReversed = OcrSteps.of(context, "cls").upsideDownClass() == 0;
        return new Classifications(
                List.of("No Rotate", "Rotate"), isReversed ? scores.flip(1) : scores);
    }
}
