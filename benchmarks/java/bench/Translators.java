package bench;

import ai.djl.Model;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import ai.djl.huggingface.translator.TextEmbeddingTranslator;
import ai.djl.inference.Predictor;
import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.modality.cv.transform.CenterCrop;
import ai.djl.modality.cv.transform.Normalize;
import ai.djl.modality.cv.transform.Resize;
import ai.djl.modality.cv.transform.ToTensor;
import ai.djl.modality.cv.translator.ImageClassificationTranslator;
import ai.djl.modality.cv.translator.YoloV8Translator;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.LambdaBlock;
import ai.djl.translate.Translator;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** DJL's own translators in a Predictor, around a model that takes no time. */
final class Translators {

    private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
    private static final float[] STD = {0.229f, 0.224f, 0.225f};
    private static final String TOKENIZER =
            ("{'pre_tokenizer': {'type': 'Whitespace'}, 'model': {'type': 'WordLevel',"
                            + " 'unk_token': '?', 'vocab': {'?': 0, 'word': 1}}}")
                    .replace('\'', '"');

    private Translators() {}

    static Callable<Double> yolo(String engine) {
        float[] output = Pipelines.random(84 * 8400);
        for (int i = 0; i < output.length; i++) {
            output[i] *= i < 4 * 8400 ? 640 : i % 30_011 == 0 ? 1 : 0.1f; // Few boxes score well.
        }
        YoloV8Translator.Builder builder =
                YoloV8Translator.builder(Map.of("width", 640, "height", 640, "resize", true));
        builder.optSynset(labels(80));
        Predictor<Image, DetectedObjects> predictor =
                predictor(engine, builder.build(), output, new Shape(1, 84, 8400));
        Image photo = photo();
        return () -> {
            DetectedObjects found = predictor.predict(photo);
            return found.getNumberOfObjects() + found.best().getProbability();
        };
    }

    static Callable<Double> classification(String engine) {
        Translator<Image, Classifications> translator =
                ImageClassificationTranslator.builder()
                        .addTransform(new Resize(256, 256))
                        .addTransform(new CenterCrop(224, 224))
                        .addTransform(new ToTensor())
                        .addTransform(new Normalize(MEAN, STD))
                        .optSynset(labels(1000))
                        .optApplySoftmax(true)
                        .build();
        Predictor<Image, Classifications> predictor =
                predictor(engine, translator, Pipelines.random(1000), new Shape(1, 1000));
        Image photo = photo();
        return () -> predictor.predict(photo).best().getProbability();
    }

    static Callable<Double> embedding(String engine) throws IOException {
        byte[] json = TOKENIZER.getBytes(StandardCharsets.UTF_8);
        HuggingFaceTokenizer tokenizer =
                HuggingFaceTokenizer.newInstance(new ByteArrayInputStream(json), Map.of());
        Translator<String, float[]> translator = TextEmbeddingTranslator.builder(tokenizer).build();
        Predictor<String, float[]> predictor =
                predictor(engine, translator, Pipelines.random(32 * 384), new Shape(1, 32, 384));
        String text = "word ".repeat(32);
        return () -> Pipelines.checksum(predictor.predict(text));
    }

    private static <I, O> Predictor<I, O> predictor(
            String engine, Translator<I, O> translator, float[] values, Shape shape) {
        Model model = Model.newInstance("constant", engine);
        NDArray output = model.getNDManager().create(values, shape);
        model.setBlock(
                new LambdaBlock(
                        inputs -> {
                            output.tempAttach(inputs.getManager());
                            return new NDList(output);
                        }));
        return model.newPredictor(translator);
    }

    private static Image photo() {
        int[] pixels = new Random(0).ints(640 * 480).map(rgb -> rgb | 0xff000000).toArray();
        return ImageFactory.getInstance().fromPixels(pixels, 640, 480);
    }

    private static List<String> labels(int count) {
        return IntStream.range(0, count).mapToObj(Integer::toString).collect(Collectors.toList());
    }
}
