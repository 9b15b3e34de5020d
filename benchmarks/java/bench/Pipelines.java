package bench;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;

/**
 * The work around a model, as applications write it. Each pipeline starts from Java's data, or from
 * an array such as a model leaves. It runs in a sub-manager that it closes, and returns a number
 * that depends on its result.
 */
public final class Pipelines {

    private static final long SLICE_NANOS = 10_000_000;
    private static final long TURN_NANOS = 15 * SLICE_NANOS;
    private static final int[] ROWS = {0};
    private static final int[] COLUMNS = {1};

    private final float[] features = random(64);
    private final float[] corners = random(16 * 4);
    private final float[] query = random(384);
    private final float[] table = random(256 * 20);
    private final NDManager manager;
    private final NDArray signal;
    private final NDArray states;
    private final NDArray attended;
    private final NDArray logits;
    private final NDArray documents;
    private final NDArray candidates;
    private final NDArray letters;
    private final NDArray heads;

    private Pipelines(String engine) {
        manager = NDManager.newBaseManager(engine);
        signal = array(64);
        states = array(32, 384);
        attended = manager.arange(32).lt(24).toType(DataType.INT64, false);
        logits = array(1000);
        documents = array(1000, 384).normalize(2, 1);
        candidates = array(1000, 24);
        letters = array(1, 40, 97);
        heads = array(3, 4, 32, 64);
    }

    /**
     * Prints, for each pipeline, its name, and then its time in microseconds and its result on each
     * engine. The arguments are the number of turns that each engine gets, and part of a name.
     */
    public static void main(String[] args) throws Exception {
        int turns = Integer.parseInt(args[0]);
        Map<String, Callable<Double>> ours = new Pipelines("NDBridge").all();
        Map<String, Callable<Double>> theirs = new Pipelines("PyTorch").all();
        for (String name : ours.keySet()) {
            if (name.contains(args[1])) {
                compare(name, ours.get(name), theirs.get(name), turns);
            }
        }
    }

    /** The engines take turns, so that both meet the same machine. The fastest slice counts. */
    private static void compare(String name, Callable<Double> a, Callable<Double> b, int turns)
            throws Exception {
        double first = Double.MAX_VALUE;
        double second = Double.MAX_VALUE;
        for (int turn = 0; turn < turns; turn++) {
            first = Math.min(first, fastestSlice(a));
            second = Math.min(second, fastestSlice(b));
        }
        System.out.printf("%s\t%s\t%s\t%s\t%s%n", name, first, second, a.call(), b.call());
    }

    /** A turn outlasts the spinning of the other engine's idle threads. */
    private static double fastestSlice(Callable<Double> pipeline) throws Exception {
        double fastest = Double.MAX_VALUE;
        for (long start = System.nanoTime(); System.nanoTime() - start < TURN_NANOS; ) {
            fastest = Math.min(fastest, microseconds(pipeline));
        }
        return fastest;
    }

    private static double microseconds(Callable<Double> pipeline) throws Exception {
        long start = System.nanoTime();
        long elapsed = 0;
        int runs = 0;
        while (elapsed < SLICE_NANOS) {
            pipeline.call();
            runs++;
            elapsed = System.nanoTime() - start;
        }
        return elapsed / 1e3 / runs;
    }

    static float[] random(int count) {
        Random source = new Random(count);
        float[] values = new float[count];
        for (int i = 0; i < count; i++) {
            values[i] = source.nextFloat();
        }
        return values;
    }

    static double checksum(float[] values) {
        return values.length + values[0] + values[values.length / 2] + values[values.length - 1];
    }

    private Map<String, Callable<Double>> all() throws Exception {
        Map<String, Callable<Double>> all = new LinkedHashMap<>();
        all.put("Ten ops with scalars on 64 floats", scoped(this::chain));
        all.put("get, set and getFloat on 16 boxes", scoped(this::boxes));
        all.put("Masked mean pooling of 32 x 384", scoped(this::pooling));
        all.put("Softmax and top 5 of 1,000", scoped(this::topFive));
        all.put("Cosine search in 1,000 x 384", scoped(this::search));
        all.put("Standardise a table of 256 x 20", scoped(this::standardise));
        all.put("Filter and convert 1,000 detections", scoped(this::detections));
        all.put("Greedy decoding of 40 x 97", scoped(this::decode));
        all.put("Attention on 4 x 32 x 64", scoped(this::attention));
        all.put("Stack 8 rows and split them", scoped(this::batch));
        String engine = manager.getEngine().getEngineName();
        all.put("DJL's YOLOv8 translator", Translators.yolo(engine));
        all.put("DJL's classification translator", Translators.classification(engine));
        all.put("DJL's text embedding translator", Translators.embedding(engine));
        all.putAll(LargePipelines.all(manager));
        return all;
    }

    private NDArray array(long... sizes) {
        Shape shape = new Shape(sizes);
        return manager.create(random((int) shape.size()), shape);
    }

    private Callable<Double> scoped(ToDoubleFunction<NDManager> pipeline) {
        return () -> {
            try (NDManager scope = manager.newSubManager()) {
                return pipeline.applyAsDouble(scope);
            }
        };
    }

    private double chain(NDManager scope) {
        signal.tempAttach(scope);
        NDArray x = signal.mul(2).add(1.5f).sub(0.25).div(3).abs().sqrt();
        return checksum(x.maximum(0.7f).pow(2).neg().exp().toFloatArray());
    }

    private double boxes(NDManager scope) {
        NDArray boxes = scope.create(corners, new Shape(16, 4));
        double area = 0;
        for (int i = 0; i < 16; i++) {
            NDArray box = boxes.get(i);
            float width = Math.abs(box.getFloat(2) - box.getFloat(0));
            boxes.set(new NDIndex(i, 2), width);
            area += width * boxes.getFloat(i, 3);
        }
        return area + checksum(boxes.toFloatArray());
    }

    private double pooling(NDManager scope) {
        scope.tempAttachAll(states, attended);
        NDArray mask = attended.toType(DataType.FLOAT32, false).expandDims(-1);
        NDArray mean = states.mul(mask).sum(ROWS).div(mask.sum(ROWS).clip(1e-9, 1e12));
        return checksum(mean.normalize(2, 0).toFloatArray());
    }

    private double topFive(NDManager scope) {
        logits.tempAttach(scope);
        NDList best = logits.softmax(0).topK(5, 0);
        return checksum(best.get(0).toFloatArray()) + best.get(1).toLongArray()[0];
    }

    private double search(NDManager scope) {
        documents.tempAttach(scope);
        NDArray vector = scope.create(query);
        NDArray scores = documents.matMul(vector.div(vector.norm()));
        long best = scores.argSort(0, false).get(":10").toLongArray()[0];
        return best + scores.getFloat(best);
    }

    private double standardise(NDManager scope) {
        NDArray rows = scope.create(table, new Shape(256, 20));
        NDArray centred = rows.sub(rows.mean(ROWS));
        NDArray deviation = centred.square().mean(ROWS).addi(1e-6f).sqrt();
        return checksum(centred.divi(deviation).clip(-3, 3).toFloatArray());
    }

    private double detections(NDManager scope) {
        candidates.tempAttach(scope);
        NDArray kept = candidates.get(candidates.get(":, 4:").max(COLUMNS).gt(0.998f));
        NDArray centre = kept.get(":, :2");
        NDArray half = kept.get(":, 2:4").div(2);
        NDArray boxes = centre.sub(half).concat(centre.add(half), 1).mul(640).clip(0, 640);
        return checksum(boxes.toFloatArray()) + kept.get(":, 4:").argMax(1).toLongArray()[0];
    }

    private double decode(NDManager scope) {
        letters.tempAttach(scope);
        NDArray steps = letters.squeeze(0).softmax(1);
        NDArray best = steps.argMax(1);
        NDArray changes = best.get("1:").neq(best.get(":-1"));
        long[] text = best.get("1:").get(changes).toLongArray();
        return text.length + text[0] + steps.max(COLUMNS).mean().getFloat();
    }

    private double attention(NDManager scope) {
        heads.tempAttach(scope);
        NDArray weights = heads.get(0).matMul(heads.get(1).swapAxes(1, 2)).div(8).softmax(-1);
        NDArray mixed = weights.matMul(heads.get(2));
        return checksum(mixed.transpose(1, 0, 2).reshape(32, -1).toFloatArray());
    }

    private double batch(NDManager scope) {
        NDList rows = new NDList();
        for (int i = 0; i < 8; i++) {
            rows.add(scope.create(features));
        }
        double total = 0;
        for (NDArray row : NDArrays.stack(rows).tanh().split(8)) {
            total += checksum(row.squeeze(0).toFloatArray());
        }
        return total;
    }
}
