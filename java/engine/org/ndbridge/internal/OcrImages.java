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

    /**
     * Returns a line of text from -1 to 1, at the height that the model declares and in its own
     * proportions, squeezed or padded on the right to a width between the two given.
     */
    public static NDList toLine(TranslatorContext context, Image line, int least, int most) {
        Shape declared = context.getBlock().describeInput().valueAt(0);
        if (declared.dimension() != 4) {
            throw new IllegalArgumentException("The model takes " + declared + ", not images");
        }
        int height = declared.get(2) > 0 ? (int) declared.get(2) : LINE_HEIGHT;
        double natural = Math.ceil((double) height * line.getWidth() / line.getHeight());
        int width = (int) Math.min(most, natural);
        int padded = declared.get(3) > 0 ? (int) declared.get(3) : Math.max(least, width);
        width = Math.min(width, padded);
        NDArray batch = toBatch(context, line, width, height).muli(2).subi(1);
        return new NDList(batch.pad(new Shape(0, padded - width), 0));
    }
}
