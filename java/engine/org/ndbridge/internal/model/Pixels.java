package org.ndbridge.internal.model;

import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.util.NDImageUtils;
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
 * Reads a picture as red, green and blue, with what is transparent on white. Java 2D takes the
 * levels of a grey or a CMYK file for linear light, and so makes 128 into 188. Those are read here
 * without it.
 */
public final class Pixels {

    private Pixels() {}

    /** Returns uint8 of the shape (height, width, 3), which belongs to {@code manager}. */
    static NDArray of(Image image, NDManager manager) {
        Object wrapped = image.getWrappedImage();
        if (wrapped instanceof BufferedImage) {
            BufferedImage buffered = (BufferedImage) wrapped;
            boolean isBrightened = isBrightened(buffered);
            if (isBrightened || buffered.getColorModel().hasAlpha()) {
                ByteBuffer rgb =
                        ByteBuffer.allocate(
                                Math.toIntExact(3L * image.getWidth() * image.getHeight()));
                for (int y = 0; y < image.getHeight(); y++) {
                    putOnWhite(isBrightened ? fromLevels(buffered, y) : row(buffered, y), rgb);
                }
                Shape shape = new Shape(image.getHeight(), image.getWidth(), 3);
                return manager.create(rgb.flip(), shape, DataType.UINT8);
            }
        }
        return image.toNDArray(manager, Image.Flag.COLOR);
    }

    /** Returns the picture resized, as a batch of one from 0 to 1, which belongs to the manager. */
    public static NDArray toBatch(Image image, NDManager manager, int width, int height) {
        NDArray resized = NDImageUtils.resize(of(image, manager), width, height);
        return NDImageUtils.toTensor(resized).expandDims(0);
    }

    private static boolean isBrightened(BufferedImage image) {
        ColorSpace space = image.getColorModel().getColorSpace();
        boolean hasProfile = space instanceof ICC_ColorSpace;
        return image.getColorModel() instanceof ComponentColorModel
                && image.getType() != BufferedImage.TYPE_BYTE_GRAY // DJL reads that one right.
                && (space.getType() == ColorSpace.TYPE_GRAY
                        || space.getType() == ColorSpace.TYPE_CMYK && !hasProfile);
    }

    private static int[] row(BufferedImage image, int y) {
        return image.getRGB(0, y, image.getWidth(), 1, null, 0, image.getWidth());
    }

    /** Returns a row as {@code getRGB} should. */
    private static int[] fromLevels(BufferedImage image, int y) {
        ColorModel model = image.getColorModel();
        boolean isGrey = model.getNumColorComponents() == 1;
        int[] row = new int[image.getWidth()];
        float[] levels = new float[model.getNumComponents()];
        Object pixel = null;
        for (int x = 0; x < row.length; x++) {
            pixel = image.getRaster().getDataElements(x, y, pixel);
            model.getNormalizedComponents(pixel, levels, 0);
            row[x] = model.getAlpha(pixel);
            for (int color = 0; color < 3; color++) {
                float light = isGrey ? levels[0] : (1 - levels[color]) * (1 - levels[3]);
                row[x] = row[x] << 8 | Math.round(255 * Math.max(0, Math.min(light, 1)));
            }
        }
        return row;
    }

    private static void putOnWhite(int[] row, ByteBuffer rgb) {
        for (int pixel : row) {
            for (int shift = 16; shift >= 0; shift -= 8) {
                int ink = 255 - (pixel >> shift & 255);
                rgb.put((byte) (255 - (ink * (pixel >>> 24) + 127) / 255));
            }
        }
    }
}
