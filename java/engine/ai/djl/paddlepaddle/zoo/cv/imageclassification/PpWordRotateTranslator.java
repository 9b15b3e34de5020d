package ai.djl.paddlepaddle.zoo.cv.imageclassification;

import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.ndarray.NDList;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.TranslatorContext;

import org.ndbridge.internal.OcrImages;

import java.util.List;

/** Tells with PaddleOCR's angle model whether a line is upside down: "Rotate" or "No Rotate". */
public class PpWordRotateTranslator implements NoBatchifyTranslator<Image, Classifications> {

    private static final int WIDTH = 192;

    /** Makes a translator. */
    public PpWordRotateTranslator() {}

    @Override
    public NDList processInput(TranslatorContext context, Image line) {
        long declared = OcrImages.declaredSize(context).get(1);
        int width = declared > 0 ? (int) declared : WIDTH;
        return OcrImages.toLine(context, line, width, width);
    }

    @Override
    public Classifications processOutput(TranslatorContext context, NDList outputs) {
        return new Classifications(List.of("No Rotate", "Rotate"), outputs.singletonOrThrow());
    }
}
