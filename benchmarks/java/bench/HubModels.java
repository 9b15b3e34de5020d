package bench;

import ai.djl.huggingface.translator.TextEmbeddingTranslatorFactory;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** One embedding model on this engine, or on DJL's ONNX Runtime engine with DJL's translator. */
public final class HubModels {

    private static final String[] WORDS =
            ("the a cat river bank interest rate rose fell again today parcel password window"
                            + " quickly watches sends refund order city train late early old new")
                    .split(" ");
    private static final int CALLERS = 16;
    private static final int CALLS_EACH = 12;
    private static final int BATCH = 32;
    private static final int WARM_UPS = 3;
    private static final int ITERATIONS = 6;

    private HubModels() {}

    /** Takes the work, the engine, the model's folder, and for DJL its threads for each call. */
    public static void main(String[] args) throws Exception {
        Random random = new Random(0);
        List<String> texts = new ArrayList<>();
        boolean isMixed = args[0].equals("mixed");
        for (int i = 0; i < (isMixed ? BATCH : CALLERS * CALLS_EACH); i++) {
            texts.add(text(random, 5 + random.nextInt(isMixed ? 96 : 8)));
        }
        int callers = args[0].equals("callers") ? CALLERS : 1;
        ExecutorService pool = Executors.newFixedThreadPool(callers);
        try (ZooModel<String, float[]> model = load(args)) {
            List<Callable<Double>> jobs = new ArrayList<>();
            for (int i = 0; i < callers; i++) {
                Predictor<String, float[]> predictor = model.newPredictor();
                List<String> own =
                        isMixed ? texts : texts.subList(i * CALLS_EACH, (i + 1) * CALLS_EACH);
                jobs.add(() -> embed(predictor, own, isMixed));
            }
            for (int round = -WARM_UPS; round < ITERATIONS; round++) {
                long start = System.nanoTime();
                double sum = 0;
                for (Future<Double> done : pool.invokeAll(jobs)) {
                    sum += done.get();
                }
                double each =
                        (System.nanoTime() - start) / 1e3 / (isMixed ? 1 : callers * CALLS_EACH);
                if (round >= 0) {
                    System.out.printf(
                            Locale.ROOT, "result %f%nIteration %d: %f us/op%n", sum, round, each);
                }
            }
        } finally {
            pool.shutdown();
        }
    }

    /**
     * Returns the nanoseconds of one call, for a script that times the model's library beside it.
     */
    public static <I> long time(Predictor<I, ?> predictor, I input) throws TranslateException {
        long start = System.nanoTime();
        predictor.predict(input);
        return System.nanoTime() - start;
    }

    private static double embed(
            Predictor<String, float[]> predictor, List<String> texts, boolean isBatch)
            throws TranslateException {
        List<float[]> vectors = isBatch ? predictor.batchPredict(texts) : new ArrayList<>();
        for (String text : isBatch ? Collections.<String>emptyList() : texts) {
            vectors.add(predictor.predict(text));
        }
        return vectors.stream().mapToDouble(vector -> Math.abs(vector[0])).sum();
    }

    private static ZooModel<String, float[]> load(String[] args) throws Exception {
        Criteria.Builder<String, float[]> criteria =
                Criteria.builder()
                        .setTypes(String.class, float[].class)
                        .optEngine(args[1])
                        .optModelPath(Path.of(args[2]));
        if (args[1].equals("OnnxRuntime")) {
            criteria.optTranslatorFactory(new TextEmbeddingTranslatorFactory())
                    .optArgument("includeTokenTypes", true)
                    .optArgument("padding", true)
                    .optOption("intraOpNumThreads", args[3]);
        }
        return criteria.build().loadModel();
    }

    private static String text(Random random, int words) {
        StringBuilder text = new StringBuilder();
        random.ints(words, 0, WORDS.length).forEach(word -> text.append(WORDS[word]).append(' '));
        return text.toString();
    }
}
