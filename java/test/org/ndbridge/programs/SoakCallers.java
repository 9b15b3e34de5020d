package org.ndbridge.programs;

import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import org.ndbridge.ocr.Document;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;

/** The soak test's callers that crowd a model, or give up on it. The manager closes each model. */
final class SoakCallers {

    private static final int CROWD = 8;

    private final NDManager manager;
    private final ExecutorService threads;

    SoakCallers(NDManager manager, ExecutorService threads) {
        this.manager = manager;
        this.threads = threads;
    }

    /** Returns a job of several calls at once, of which the model must merge some. */
    Callable<?> merged(Path doubler) throws Exception {
        Predictor<NDList, NDList> model = python(doubler, Map.of("seconds", "0.005"));
        return () -> {
            for (boolean wasMerged = false; !wasMerged; ) {
                List<Callable<Long>> crowd = new ArrayList<>();
                for (int i = 0; i < CROWD; i++) {
                    crowd.add(() -> batchSizeOf(model));
                }
                for (Future<Long> size : threads.invokeAll(crowd)) {
                    wasMerged |= size.get() > 1;
                }
            }
            return null;
        };
    }

    /** Returns a job whose call outlasts its time limit, and so also its input's manager. */
    Callable<?> timedOut(Path doubler) throws Exception {
        Predictor<NDList, NDList> model =
                python(doubler, Map.of("seconds", "0.1", "timeout", "0.02"));
        return () -> {
            try {
                while (true) { // A caller that the system holds up may find its answer there.
                    batchSizeOf(model);
                }
            } catch (TranslateException e) {
                Throwable cause = e;
                while (cause.getCause() != null) {
                    cause = cause.getCause();
                }
                if (!(cause instanceof TimeoutException)) {
                    throw e;
                }
                return null;
            }
        };
    }

    /** Returns a job that cancels a call at some point of its way, and then checks the next. */
    Callable<?> cancelled(Callable<?> call, int mostMillis) {
        return () -> {
            Future<?> doomed = threads.submit(call);
            Thread.sleep(ThreadLocalRandom.current().nextInt(mostMillis));
            if (!doomed.cancel(true)) {
                doomed.get();
            }
            return call.call();
        };
    }

    /** Returns a job that calls a Python model once. */
    Callable<?> single(Path doubler) throws Exception {
        Predictor<NDList, NDList> model = python(doubler, Map.of("seconds", "0.01"));
        return () -> batchSizeOf(model);
    }

    /** Returns a job that reads a page, whose name is its text. */
    Callable<?> pages(Path models, Path page) throws Exception {
        Predictor<byte[], Document> reader = load(byte[].class, Document.class, models, Map.of());
        byte[] bytes = Files.readAllBytes(page);
        return () -> {
            String text = reader.predict(bytes).getText();
            if (!page.getFileName().toString().equals(text + ".png")) {
                throw new AssertionError("the page read " + text);
            }
            return null;
        };
    }

    /** Has the model double a buffer that only the call holds, and checks the result. */
    private long batchSizeOf(Predictor<NDList, NDList> model) throws TranslateException {
        float[] values = new float[ThreadLocalRandom.current().nextInt(1, 50_000)];
        Arrays.fill(values, values.length);
        try (NDManager scope = manager.newSubManager()) {
            NDList result = model.predict(new NDList(SoakRounds.borrow(scope, values)));
            Arrays.fill(values, 2 * values.length);
            SoakRounds.check(result.get(0).toFloatArray(), values);
            return result.get(1).getLong();
        }
    }

    private Predictor<NDList, NDList> python(Path folder, Map<String, String> options)
            throws Exception {
        Map<String, String> all = new HashMap<>(options);
        all.put("runtime", "python");
        return load(NDList.class, NDList.class, folder, all);
    }

    private <I, O> Predictor<I, O> load(
            Class<I> input, Class<O> output, Path folder, Map<String, String> options)
            throws Exception {
        ZooModel<I, O> model =
                Criteria.builder()
                        .setTypes(input, output)
                        .optModelPath(folder)
                        .optEngine("NDBridge")
                        .optOptions(options)
                        .build()
                        .loadModel();
        manager.attachInternal(UUID.randomUUID().toString(), model);
        return model.newPredictor();
    }
}
