package org.ndbridge.internal.model;

import ai.djl.modality.cv.Image;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.awt.color.ColorSpace;
import java.awt.color.ICC_ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.nio.ByteBuffer;

/**
 * Reads a picture as red, green and blue. Java 2D takes the levels of a grey or a CMYK file for
 * linear light, and so makes 128 into 188. Those are read here without it.
 */
final class Pixels {

    private Pixels() {}

    /** Returns uint8 of the shape (height, width, 3), which belongs to {@code manager}. */
    static NDArray of(Image image, NDManager manager) {
        Object wrapped = image.getWrappedImage();
        if (wrapped instanceof BufferedImage && isBrightened((BufferedImage) wrapped)) {
            Shape shape = new Shape(image.getHeight(), image.getWidth(), 3);
            return manager.create(fromLevels((BufferedImage) wrapped), shape, DataType.UINT8);
        }
        return image.toNDArray(manager, Image.Flag.COLOR);
    }

    private static boolean isBrightened(BufferedImage image) {
        ColorSpace space = image.getColorModel().getColorSpace();
        boolean hasProfile = space instanceof ICC_ColorSpace;
        return image.getColorModel() instanceof ComponentColorModel
                && image.getType() != BufferedImage.TYPE_BYTE_GRAY // DJL reads that one right.
                && (space.getType() == ColorSpace.TYPE_GRAY
                        || space.getType() == ColorSpace.TYPE_CMYK && !hasProfile);
    }

    private static ByteBuffer fromLevels(BufferedImage image) {
        ColorModel model = image.getColorModel();
        boolean isGrey = model.getNumColorComponents() == 1;
        ByteBuffer rgb =
                ByteBuffer.allocate(Math.toIntExact(3L * image.getWidth() * image.getHeight()));
        float[] levels = new float[model.getNumComponents()];
        Object pixel = null;
        for (int y = 0; y < image.getHeight(); y++) {
            for (int x = 0; x < image.getWidth(); x++) {
                pixel = image.getRaster().getDataElements(x, y, pixel);
                model.getNormalizedComponents(pixel, levels, 0);
                for (int color = 0; color < 3; color++) {
                    float light = isGrey ? levels[0] : (1 - levels[color]) * (1 - levels[3]);
                    rgb.put((byte) Math.round(255 * Math.max(0, Math.min(light, 1))));
                }
            }
        }
        return rgb.flip();
    }
}
