package ai.djl.paddlepaddle.zoo.cv.imageclassification;

import ai.djl.Model;
import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.translator.ImageClassificationTranslatorFactory;
import ai.djl.translate.Translator;

import java.util.Map;

/** Makes a {@link PpWordRotateTranslator}, for an image, file, URL or stream. */
public class PpWordRotateTranslatorFactory extends ImageClassificationTranslatorFactory {

    private static final long serialVersionUID = 1L;

    /** Makes a factory. */
    public PpWordRotateTranslatorFactory() {}

    @Override
    protected Translator<Image, Classifications> buildBaseTranslator(
            Model model, Map<String, ?> arguments) {
        return new PpWordRotateTranslator();
    }
}
