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

import org.ndbridge.internal.OcrImages;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.regex.Pattern;

/**
 * Reads one line of text with a PaddleOCR recognition model. Its folder must have the dictionary
 * {@code ppocr_keys_v1.txt}: UTF-8, with one symbol a line.
 */
public class PpWordRecognitionTranslator implements NoBatchifyTranslator<Image, String> {

    private static final String DICTIONARY = "ppocr_keys_v1.txt";
    private static final int MIN_WIDTH = 320;
    private static final int MAX_WIDTH = 8192;

    /** A line's first character stays, because a space can be a symbol too. */
    private static final Pattern TRAILING_SPACE = Pattern.compile("(?<!^)[ \t]+$");

    private volatile String[] symbols;

    /** The width of a model that takes no other, or 0. */
    private volatile int onlyWidth;

    /** Makes a translator. */
    public PpWordRecognitionTranslator() {}

    @Override
    public void prepare(TranslatorContext context) throws IOException {
        try (InputStream in = context.getModel().getArtifact(DICTIONARY).openStream()) {
            ByteBuffer bytes = ByteBuffer.wrap(in.readAllBytes());
            String text = StandardCharsets.UTF_8.newDecoder().decode(bytes).toString();
            symbols =
                    Arrays.stream(text.replaceFirst("^\uFEFF", "").split("\r?\n"))
                            .map(line -> TRAILING_SPACE.matcher(line).replaceFirst(""))
                            .toArray(String[]::new);
        } catch (CharacterCodingException e) {
            throw new IOException(DICTIONARY + " is not UTF-8: save it again as UTF-8", e);
        }
        onlyWidth = findOnlyWidth(context);
    }

    @Override
    public NDList processInput(TranslatorContext context, Image line) {
        return onlyWidth > 0
                ? OcrImages.toLine(context, line, onlyWidth, onlyWidth)
                : OcrImages.toLine(context, line, MIN_WIDTH, MAX_WIDTH);
    }

    /** Decodes CTC: class 0 is the blank, then come the symbols, and then perhaps a space. */
    @Override
    public String processOutput(TranslatorContext context, NDList outputs) {
        NDArray steps = outputs.singletonOrThrow().get(0);
        long spare = steps.size(1) - symbols.length;
        if (spare != 1 && spare != 2) {
            throw new IllegalArgumentException(
                    String.format(
                            "%s has %d lines, which does not fit a model of %d classes",
                            DICTIONARY, symbols.length, steps.size(1)));
        }
        StringBuilder text = new StringBuilder();
        long previous = 0;
        for (long best : steps.argMax(1).toLongArray()) {
            if (best != 0 && best != previous) {
                text.append(best > symbols.length ? " " : symbols[(int) best - 1]);
            }
            previous = best;
        }
        return text.toString();
    }

    /** PaddleOCR 2.0 declares 100 for models that take any width, so only a run can tell. */
    private static int findOnlyWidth(TranslatorContext context) {
        int declared = (int) OcrImages.declaredSize(context).get(1);
        if (declared < 1) {
            return 0;
        }
        Shape wider = new Shape(1, 3, OcrImages.lineHeight(context), declared + MIN_WIDTH);
        try (Predictor<NDList, NDList> trial =
                context.getModel().newPredictor(new NoopTranslator())) {
            trial.predict(new NDList(context.getNDManager().zeros(wider))).close();
            return 0;
        } catch (TranslateException e) {
            return declared;
        }
    }
}
