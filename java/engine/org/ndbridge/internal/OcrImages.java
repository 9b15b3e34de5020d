package org.ndbridge.internal;

import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.TranslatorContext;

/** Prepares images the way PaddleOCR's models were trained. */
public final class OcrImages {

    private static final int LINE_HEIGHT = 48;

    private OcrImages() {}

    /** Returns the image resized, as a batch of one, in blue-green-red order and from 0 to 1. */
    public static NDArray toBatch(TranslatorContext context, Image image, int width, int height) {
        NDArray pixels = image.toNDArray(context.getNDManager(), Image.Flag.COLOR);
        return NDImageUtils.toTensor(NDImageUtils.resize(pixels, width, height))
                .flip(0)
                .expandDims(0);
    }

    /** Returns the height and width that the model declares, each below 1 where it is open. */
    public static Shape declaredSize(TranslatorContext context) {
        Shape declared = context.getBlock().describeInput().valueAt(0);
        if (declared.dimension() != 4) {
            throw new IllegalArgumentException("The model takes " + declared + ", not images");
        }
        return declared.slice(2);
    }

    /** Returns the height at which the model reads a line. */
    public static int lineHeight(TranslatorContext context) {
        long declared = declaredSize(context).get(0);
        return declared > 0 ? (int) declared : LINE_HEIGHT;
    }

    /**
     * Returns a line of text from -1 to 1, at the model's height and in its own proportions,
     * squeezed or padded on the right to a width between the two given.
     */
    public static NDList toLine(TranslatorContext context, Image line, int least, int most) {
        int height = lineHeight(context);
        double natural = Math.ceil((double) height * line.getWidth() / line.getHeight());
        int width = (int) Math.min(most, natural);
        NDArray batch = toBatch(context, line, width, height).muli(2).subi(1);
        // NDArray.pad is newer than the oldest DJL that we run on.
        Shape padding = new Shape(1, 3, height, Math.max(0, least - width));
        return new NDList(batch.concat(context.getNDManager().zeros(padding), 3));
    }
}
