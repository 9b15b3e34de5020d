package ai.djl.paddlepaddle.zoo.cv.objectdetection;

import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.output.BoundingBox;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.modality.cv.output.Rectangle;
import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.translate.ArgumentsUtil;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.TranslatorContext;

import org.ndbridge.internal.model.Pixels;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Finds faces with PaddleHub's PyramidBox-Lite model. */
public class PpFaceDetectionTranslator implements NoBatchifyTranslator<Image, DetectedObjects> {

    // The model takes (level - mean) * 0.007843, for levels from 0 to 255 in blue-green-red order.
    private static final float[] MEAN = {104 / 255f, 117 / 255f, 123 / 255f};
    private static final float SPREAD = 1 / (255 * 0.007843f);

    /** A row of the output has the class, its probability, and left, top, right and bottom. */
    private static final int ROW = 6;

    private final float threshold;
    private final float shrink;

    /**
     * Makes a translator.
     *
     * @param arguments may have {@code threshold}, the least probability of a face (0.7), and
     *     {@code shrink}, the factor by which the image is scaled (0.5)
     */
    public PpFaceDetectionTranslator(Map<String, ?> arguments) {
        threshold = ArgumentsUtil.floatValue(arguments, "threshold", 0.7f);
        shrink = ArgumentsUtil.floatValue(arguments, "shrink", 0.5f);
        if (!(shrink > 0)) {
            throw new IllegalArgumentException("shrink must be above 0, not " + shrink);
        }
    }

    @Override
    public NDList processInput(TranslatorContext context, Image image) {
        int width = Math.max(1, (int) (image.getWidth() * shrink));
        int height = Math.max(1, (int) (image.getHeight() * shrink));
        NDArray batch = Pixels.toBatch(image, context.getNDManager(), width, height).flip(1);
        return new NDList(
                NDImageUtils.normalize(batch, MEAN, new float[] {SPREAD, SPREAD, SPREAD}));
    }

    @Override
    public DetectedObjects processOutput(TranslatorContext context, NDList outputs) {
        NDArray rows = outputs.singletonOrThrow();
        // Where there is no face, the model gives no row, or the single number -1.
        if (rows.size() > 1 && rows.getShape().tail() != ROW) {
            throw new IllegalArgumentException(
                    "The model gives " + rows.getShape() + ", not rows of " + ROW + " numbers");
        }
        float[] values = rows.toFloatArray();
        List<String> names = new ArrayList<>();
        List<Double> probabilities = new ArrayList<>();
        List<BoundingBox> boxes = new ArrayList<>();
        for (int at = 0; at + ROW <= values.length; at += ROW) {
            if (values[at + 1] >= threshold) {
                float left = values[at + 2];
                float top = values[at + 3];
                names.add(values[at] == 0 ? "Not Face" : "Face");
                probabilities.add((double) values[at + 1]);
                boxes.add(new Rectangle(left, top, values[at + 4] - left, values[at + 5] - top));
            }
        }
        return new DetectedObjects(names, probabilities, boxes);
    }
}
