import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.modality.cv.transform.CenterCrop;
import ai.djl.modality.cv.transform.Normalize;
import ai.djl.modality.cv.transform.ResizeShort;
import ai.djl.modality.cv.transform.ToTensor;
import ai.djl.modality.cv.translator.ImageClassificationTranslator;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;

/** Prints the top classes of a photo. It uses DJL's API, and nothing of ndbridge's own. */
public final class Classify {

    private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
    private static final float[] STD = {0.229f, 0.224f, 0.225f};

    private Classify() {}

    /** Takes the model's folder and the photo. */
    public static void main(String[] args) throws IOException, ModelException, TranslateException {
        ImageClassificationTranslator translator =
                ImageClassificationTranslator.builder()
                        .addTransform(new ResizeShort(256))
                        .addTransform(new CenterCrop(224, 224))
                        .addTransform(new ToTensor())
                        .addTransform(new Normalize(MEAN, STD))
                        .optApplySoftmax(true)
                        .build();
        Criteria<Image, Classifications> criteria =
                Criteria.builder()
                        .setTypes(Image.class, Classifications.class)
                        .optModelPath(Path.of(args[0]))
                        .optEngine("NDBridge")
                        .optTranslator(translator)
                        .build();
        Image photo = ImageFactory.getInstance().fromFile(Path.of(args[1]));

        try (ZooModel<Image, Classifications> model = criteria.loadModel();
                Predictor<Image, Classifications> predictor = model.newPredictor()) {
            for (Classifications.Classification found : predictor.predict(photo).topK(3)) {
                System.out.printf(
                        Locale.ROOT, "%.4f  %s%n", found.getProbability(), found.getClassName());
            }
        }
    }
}
