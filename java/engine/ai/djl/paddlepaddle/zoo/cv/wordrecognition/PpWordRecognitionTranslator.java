package ai.djl.paddlepaddle.zoo.cv.wordrecognition;

import ai.djl.modality.cv.Image;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.TranslatorContext;

import org.ndbridge.internal.OcrImages;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;

/**
 * Reads one line of text with a PaddleOCR recognition model. Its folder must have the dictionary
 * {@code ppocr_keys_v1.txt}: UTF-8, with one symbol a line.
 */
public class PpWordRecognitionTranslator implements NoBatchifyTranslator<Image, String> {

    private static final String DICTIONARY = "ppocr_keys_v1.txt";
    private static final int MIN_WIDTH = 320;
    private static final int MAX_WIDTH = 8192;

    private volatile String[] symbols;

    /** Makes a translator. */
    public PpWordRecognitionTranslator() {}

    @Override
    public void prepare(TranslatorContext context) throws IOException {
        try (InputStream in = context.getModel().getArtifact(DICTIONARY).openStream()) {
            ByteBuffer bytes = ByteBuffer.wrap(in.readAllBytes());
            String text = StandardCharsets.UTF_8.newDecoder().decode(bytes).toString();
            // Nothing is trimmed, because some symbols are spaces.
            symbols = text.replaceFirst("^\uFEFF", "").split("\r?\n");
        } catch (CharacterCodingException e) {
            throw new IOException(DICTIONARY + " is not UTF-8: save it again as UTF-8", e);
        }
    }

    @Override
    public NDList processInput(TranslatorContext context, Image line) {
        return OcrImages.toLine(context, line, MIN_WIDTH, MAX_WIDTH);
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
}
