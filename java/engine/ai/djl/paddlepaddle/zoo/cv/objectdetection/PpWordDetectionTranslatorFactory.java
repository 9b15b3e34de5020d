package ai.djl.paddlepaddle.zoo.cv.objectdetection;

import ai.djl.Model;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.modality.cv.translator.ObjectDetectionTranslatorFactory;
import ai.djl.translate.Translator;

import java.util.Map;

/** Makes a {@link PpWordDetectionTranslator}, for an image, file, URL or stream. */
public class PpWordDetectionTranslatorFactory extends ObjectDetectionTranslatorFactory {

    /** Makes a factory. */
    public PpWordDetectionTranslatorFactory() {}

    @Override
    protected Translator<Image, DetectedObjects> buildBaseTranslator(
            Model model, Map<String, ?> arguments) {
        return new PpWordDetectionTranslator(arguments);
    }
}
