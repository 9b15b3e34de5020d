package ai.djl.paddlepaddle.zoo.cv.imageclassification;

import ai.djl.Model;
import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.translator.ImageClassificationTranslator;
import ai.djl.modality.cv.translator.ImageClassificationTranslatorFactory;
import ai.djl.translate.Translator;

import java.util.Map;

/**
 * Makes the translator of PaddleHub's mask classifier, which takes 128 by 128 blue-green-red pixels
 * from -0.5 to 0.5. The model's folder names the classes in {@code synset.txt}.
 */
public class PpImageClassificationTranslatorFactory extends ImageClassificationTranslatorFactory {

    private static final long serialVersionUID = 1L;
    private static final int SIDE = 128;

    /** Makes a factory. */
    public PpImageClassificationTranslatorFactory() {}

    @Override
    protected Translator<Image, Classifications> buildBaseTranslator(
            Model model, Map<String, ?> arguments) {
        return ImageClassificationTranslator.builder(
                        Map.of("resize", true, "width", SIDE, "height", SIDE))
                .addTransform(rgb -> rgb.flip(0).sub(0.5f))
                .build();
    }
}
