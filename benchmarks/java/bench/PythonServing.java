package bench;

import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;

import jep.SharedInterpreter;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/** Python models as a service calls them: with text, and from several threads. */
public class PythonServing {

    private static final String SENTENCE = "A cat sits on the mat, and watches the rain.";
    private static final int CALLERS = 16;

    /** A function from a short text to another, through either bridge. */
    @State(Scope.Thread)
    public static class Text {

        @Param("ndbridge")
        public String bridge;

        private Callable<Object> call;
        private AutoCloseable resource;

        /** Starts the bridge, and prints a number that stands for its answer. */
        @Setup
        public void setUp() throws Exception {
            if (bridge.equals("Jep")) {
                SharedInterpreter python = new SharedInterpreter();
                python.exec(
                        "import sys; sys.path.append('benchmarks/echo'); from model import shout");
                resource = python;
                call = () -> python.invoke("shout", SENTENCE);
            } else {
                ZooModel<String, String> model =
                        load(String.class, "benchmarks/echo", Map.of("function", "shout"));
                Predictor<String, String> predictor = model.newPredictor();
                resource = model;
                call = () -> predictor.predict(SENTENCE);
            }
            System.out.println("\nresult " + call.call().hashCode());
        }

        @TearDown
        public void tearDown() throws Exception {
            resource.close();
        }
    }

    /** A Python model on onnxruntime, which every thread shares. Each call uses one core. */
    @State(Scope.Benchmark)
    public static class Embedder {

        private ZooModel<NDList, NDList> model;
        private Predictor<NDList, NDList> predictor;

        @Setup
        public void setUp() throws Exception {
            Map<String, String> options = Map.of("threads", "2");
            model = load(NDList.class, "benchmarks/embedding", options);
            predictor = model.newPredictor();
        }

        @TearDown
        public void tearDown() {
            model.close();
        }
    }

    /** A model for which a batch costs little more than one input. Every thread shares it. */
    @State(Scope.Benchmark)
    public static class Batching {

        private ZooModel<String, String> model;
        private Predictor<String, String> predictor;

        @Setup
        public void setUp() throws Exception {
            model = load(String.class, "benchmarks/batching", Map.of());
            predictor = model.newPredictor();
        }

        @TearDown
        public void tearDown() {
            model.close();
        }
    }

    @Benchmark
    public String merged(Batching batching) throws Exception {
        return batching.predictor.predict(SENTENCE);
    }

    @Benchmark
    @OperationsPerInvocation(CALLERS)
    public List<String> batched(Batching batching) throws Exception {
        return batching.predictor.batchPredict(Collections.nCopies(CALLERS, SENTENCE));
    }

    @Benchmark
    public Object shout(Text text) throws Exception {
        return text.call.call();
    }

    @Benchmark
    public float[] embed(Embedder embedder) throws Exception {
        try (NDManager scope = embedder.model.getNDManager().newSubManager()) {
            NDList sentences = new NDList(scope.create(new String[] {SENTENCE}));
            return embedder.predictor.predict(sentences).head().toFloatArray();
        }
    }

    private static <T> ZooModel<T, T> load(
            Class<T> type, String folder, Map<String, String> options) throws Exception {
        Criteria.Builder<T, T> criteria =
                Criteria.builder()
                        .setTypes(type, type)
                        .optModelPath(Path.of(folder))
                        .optEngine("NDBridge")
                        .optOption("runtime", "python");
        options.forEach(criteria::optOption);
        return criteria.build().loadModel();
    }
}
