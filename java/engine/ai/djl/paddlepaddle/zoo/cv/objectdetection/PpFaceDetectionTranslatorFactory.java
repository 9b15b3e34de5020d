package ai.djl.paddlepaddle.zoo.cv.objectdetection;

import ai.djl.Model;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.modality.cv.translator.ObjectDetectionTranslatorFactory;
import ai.djl.translate.Translator;

import java.util.Map;

/** Makes a {@link PpFaceDetectionTranslator}, for an image, file, URL or stream. */
public class PpFaceDetectionTranslatorFactory extends ObjectDetectionTranslatorFactory {

    /** Makes a factory. */
    public PpFaceDetectionTranslatorFactory() {}

    @Override
    protected Translator<Image, DetectedObjects> buildBaseTranslator(
            Model model, Map<String, ?> arguments) {
        return new PpFaceDetectionTranslator(arguments);
    }
}
