package ai.djl.paddlepaddle.zoo.cv.objectdetection;

import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.output.BoundingBox;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.translate.ArgumentsUtil;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.TranslatorContext;

import org.ndbridge.internal.OcrSteps;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * Finds text with a PaddleOCR detection model. Each box is the core of a line, as the model marks
 * it, so grow it before you cut the line out.
 */
public class PpWordDetectionTranslator implements NoBatchifyTranslator<Image, DetectedObjects> {

    private static final int STRIDE = 32;

    private final int maxLength;

    /**
     * Makes a translator.
     *
     * @param arguments may have {@code maxLength}, to which a longer side is shrunk: 960 by default
     */
    public PpWordDetectionTranslator(Map<String, ?> arguments) {
        maxLength = ArgumentsUtil.intValue(arguments, "maxLength", 960);
        if (maxLength < STRIDE) {
            throw new IllegalArgumentException("maxLength must be at least 32, not " + maxLength);
        }
    }

    @Override
    public NDList processInput(TranslatorContext context, Image image) {
        double scale =
                Math.min(1, (double) maxLength / Math.max(image.getWidth(), image.getHeight()));
        int width = toStride(image.getWidth() * scale);
        int height = toStride(image.getHeight() * scale);
        return new NDList(OcrSteps.of(context, "det").toBatch(context, image, width, height));
    }

    @Override
    public DetectedObjects processOutput(TranslatorContext context, NDList outputs) {
        float threshold = OcrSteps.of(context, "det").threshold();
        NDArray text = outputs.singletonOrThrow().get(0, 0).gt(threshold);
        boolean[] cells = text.toBooleanArray();
        int columns = (int) text.size(1);
        boolean[][] grid = new boolean[(int) text.size(0)][];
        Arrays.setAll(grid, row -> Arrays.copyOfRange(cells, row * columns, (row + 1) * columns));
        List<BoundingBox> boxes = new BoundFinder(grid).getBoxes();
        return new DetectedObjects(
                new ArrayList<>(Collections.nCopies(boxes.size(), "word")),
                new ArrayList<>(Collections.nCopies(boxes.size(), 1.0)),
                boxes);
    }

    private int toStride(double size) {
        return STRIDE * (int) Math.max(1, Math.min(maxLength / STRIDE, Math.round(size / STRIDE)));
    }
}
