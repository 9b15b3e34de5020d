package ai.djl.paddlepaddle.zoo.cv.wordrecognition;

import ai.djl.Model;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.translator.BaseImageTranslatorFactory;
import ai.djl.translate.Translator;

import java.util.Map;

/** Makes a {@link PpWordRecognitionTranslator}, for an image, file, URL or stream. */
public class PpWordRecognitionTranslatorFactory extends BaseImageTranslatorFactory<String> {

    /** Makes a factory. */
    public PpWordRecognitionTranslatorFactory() {}

    @Override
    protected Translator<Image, String> buildBaseTranslator(Model model, Map<String, ?> arguments) {
        return new PpWordRecognitionTranslator();
    }

    @Override
    public Class<String> getBaseOutputType() {
        return String.class;
    }
}
