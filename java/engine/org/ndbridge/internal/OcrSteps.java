package org.ndbridge.internal;

import ai.djl.engine.Engine;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.translate.TranslatorContext;

import org.ndbridge.internal.call.OcrServices;
import org.ndbridge.internal.host.Names;
import org.ndbridge.internal.model.Pixels;

import java.text.Bidi;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** The steps around one of PaddleOCR's models, as `steps.py` reads them from its folder. */
public final class OcrSteps {

    /** A translator is prepared anew for each predictor, and a dictionary is slow to read. */
    private static final Map<Block, OcrSteps> KNOWN =
            Collections.synchronizedMap(new WeakHashMap<>());

    private final String folder;
    private final String name;
    private final OcrServices.Steps steps;
    private volatile List<String> symbols;

    private OcrSteps(TranslatorContext context, String part) {
        Engine.getEngine(Names.OWN); // Which starts Python, where the model is another engine's.
        folder = context.getModel().getModelPath().toString();
        name = context.getModel().getName();
        Shape size = declaredSize(context);
        steps = OcrServices.stepsOf(folder, part, size.get(0), size.get(1));
    }

    /** {@code part} is det, rec or cls. */
    public static OcrSteps of(TranslatorContext context, String part) {
        OcrSteps known = KNOWN.get(context.getBlock());
        if (known == null) {
            known = new OcrSteps(context, part);
            KNOWN.put(context.getBlock(), known);
        }
        return known;
    }

    /** Returns the height and width that the model declares, each below 1 where it is open. */
    public static Shape declaredSize(TranslatorContext context) {
        Shape declared = context.getBlock().describeInput().valueAt(0);
        if (declared.dimension() != 4) {
            throw new IllegalArgumentException("The model takes " + declared + ", not images");
        }
        return declared.slice(2);
    }

    /** Returns the characters of a line, which are given from the left, as they were typed. */
    public static String inLogicalOrder(String seen) {
        boolean isMixed = Bidi.requiresBidi(seen.toCharArray(), 0, seen.length());
        return isMixed ? OcrServices.inLogicalOrder(seen) : seen;
    }

    public int height() {
        return (int) steps.height;
    }

    public int width() {
        return (int) steps.width;
    }

    public float threshold() {
        return (float) steps.threshold;
    }

    public int upsideDownClass() {
        return (int) steps.upsideDown;
    }

    /**
     * Returns a symbol for each class of a recognizer, or throws if its dictionary does not fit.
     */
    public List<String> symbols(long classes) {
        if (symbols == null) {
            symbols = OcrServices.symbolsOf(folder, name, classes, steps.height, steps.width);
        }
        return symbols;
    }

    /** Returns the image resized, as the model's input, which belongs to the context. */
    public NDArray toBatch(TranslatorContext context, Image image, int width, int height) {
        NDArray rgb = Pixels.toBatch(image, context.getNDManager(), width, height);
        return NDImageUtils.normalize(
                steps.isBgr ? rgb.flip(1) : rgb, floats(steps.mean), floats(steps.std));
    }

    /**
     * Returns a line of text at the model's height and in its own proportions, squeezed or padded
     * on the right to a width between the two given. Some models have it stretched instead.
     */
    public NDList toLine(TranslatorContext context, Image line, int least, int most) {
        double natural = Math.ceil((double) height() * line.getWidth() / line.getHeight());
        int width = steps.isStretched ? most : (int) Math.min(most, natural);
        NDArray batch = toBatch(context, line, width, height());
        // NDArray.pad is newer than the oldest DJL that we run on.
        Shape padding = new Shape(1, 3, height(), Math.max(0, least - width));
        return new NDList(batch.concat(context.getNDManager().zeros(padding), 3));
    }

    private static float[] floats(List<Double> three) {
        return new float[] {
            three.get(0).floatValue(), three.get(1).floatValue(), three.get(2).floatValue()
        };
    }
}
