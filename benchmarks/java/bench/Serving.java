package bench;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.NoopTranslator;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** PP-OCRv4 recognition as a server uses it. Prints a name and a figure on each line. */
public final class Serving {

    private static final int ROUNDS = 40;
    private static final int RUNS = 4;
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();

    private Serving() {}

    /** Takes no arguments. */
    public static void main(String[] args) throws Exception {
        memory();
        try (Model model = load();
                Model other = load();
                Model single = load(Map.of("CMLNumThreads", "1"))) {
            speed(model, other, single);
            smallOpBeside(request(model));
        }
        THREADS.shutdown();
    }

    private static void memory() throws Exception {
        try (Model warmUp = load()) {
            request(warmUp).call();
        }
        double before = residentMegabytes();
        try (Model model = load()) {
            List<Callable<Float>> requests = new ArrayList<>();
            for (int i = 0; i < 20; i++) {
                requests.add(request(model));
            }
            microseconds(requests);
            System.out.println("twenty " + (residentMegabytes() - before));
        }
        System.out.println("closed " + (residentMegabytes() - before));
    }

    private static void speed(Model model, Model other, Model single) throws Exception {
        Callable<Float> one = request(model);
        Callable<Float> fresh =
                () -> {
                    try (Predictor<NDList, NDList> predictor = newPredictor(single)) {
                        return predict(predictor);
                    }
                };
        List<String> names = List.of("one", "alone", "fresh", "shared", "own", "models");
        List<List<Callable<Float>>> settings =
                List.of(
                        List.of(request(single)),
                        List.of(one),
                        List.of(fresh),
                        List.of(one, one),
                        List.of(one, request(model)),
                        List.of(one, request(other)));
        List<Double> best = new ArrayList<>(Collections.nCopies(names.size(), Double.MAX_VALUE));
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < names.size(); i++) {
                best.set(i, Math.min(best.get(i), microseconds(settings.get(i))));
            }
        }
        for (int i = 0; i < names.size(); i++) {
            System.out.println(names.get(i) + " " + best.get(i));
        }
    }

    private static void smallOpBeside(Callable<Float> request) throws Exception {
        Future<Double> running =
                THREADS.submit(
                        () -> {
                            for (int i = 0; i < 60; i++) {
                                request.call();
                            }
                            return 0.0;
                        });
        List<Long> waits = new ArrayList<>();
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            NDArray x = manager.ones(new Shape(16));
            while (!running.isDone()) {
                long start = System.nanoTime();
                x.add(x).close();
                waits.add(System.nanoTime() - start);
                Thread.sleep(1);
            }
        }
        running.get();
        Collections.sort(waits);
        System.out.println("beside " + waits.get(waits.size() * 99 / 100) / 1e3);
    }

    /** Gives each request a thread, and returns the wall clock's time for one prediction. */
    private static double microseconds(List<Callable<Float>> requests) throws Exception {
        List<Callable<Float>> loops = new ArrayList<>();
        for (Callable<Float> request : requests) {
            loops.add(
                    () -> {
                        float sum = 0;
                        for (int i = 0; i < RUNS; i++) {
                            sum += request.call();
                        }
                        return sum;
                    });
        }
        long start = System.nanoTime();
        for (Future<Float> done : THREADS.invokeAll(loops)) {
            done.get();
        }
        return (System.nanoTime() - start) / 1e3 / RUNS / requests.size();
    }

    private static Model load() throws Exception {
        return load(Map.of());
    }

    private static Model load(Map<String, String> options) throws Exception {
        Model model = Model.newInstance("rec", "NDBridge");
        model.load(Path.of("build/models/ocr/rec"), null, options);
        return model;
    }

    private static Predictor<NDList, NDList> newPredictor(Model model) {
        return model.newPredictor(new NoopTranslator());
    }

    private static Callable<Float> request(Model model) {
        Predictor<NDList, NDList> predictor = newPredictor(model);
        return () -> predict(predictor);
    }

    private static float predict(Predictor<NDList, NDList> predictor) throws Exception {
        try (NDManager scope = NDManager.newBaseManager("NDBridge")) {
            NDList line = new NDList(scope.ones(new Shape(1, 3, 48, 320)));
            return predictor.predict(line).head().getFloat(0, 0, 0);
        }
    }

    private static double residentMegabytes() throws IOException {
        String[] pages = Files.readString(Path.of("/proc/self/statm")).split(" ");
        return Long.parseLong(pages[1]) * 4096 / 1e6;
    }
}
