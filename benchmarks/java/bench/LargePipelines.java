package bench;

import static bench.Pipelines.checksum;

import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;

/** Pipelines like those of {@link Pipelines}, on arrays of the sizes that real models leave. */
final class LargePipelines {

    private static final int WORDS = 50_257;
    private static final int[] FIRST = {0};
    private static final int[] SECOND = {1};
    private static final int[] THIRD = {2};

    private final NDManager manager;
    private final Map<String, Callable<Double>> all = new LinkedHashMap<>();

    /** A pipeline, whose inputs belong to its scope while it runs. */
    private interface Pipeline {
        double run(NDList inputs);
    }

    private LargePipelines(NDManager manager) {
        this.manager = manager;
    }

    static Map<String, Callable<Double>> all(NDManager manager) {
        return new LargePipelines(manager).list();
    }

    private Map<String, Callable<Double>> list() {
        add("Segmentation masks from 21 x 384 x 384", this::segmentation, signed(21, 384, 384));
        add("20 instance masks of 320 x 320", this::instances, signed(20, 32), signed(32, 25_600));
        add(
                "10 nearest of 20,000 x 64, for 32 queries",
                this::neighbours,
                unit(32, 64),
                unit(20_000, 64));
        add(
                "A step of beam search, 8 x 50,257",
                this::beamSearch,
                signed(8, WORDS),
                unit(8, 1),
                unit(8, 12, 64, 64));
        add("Nucleus of 50,257 logits", this::nucleus, signed(WORDS));
        add("Overlaps of 1,000 x 500 boxes", this::overlaps, boxes(1000), boxes(500));
        add("Decode 25,200 x 85 detections", this::detections, signed(25_200, 85));
        add("Normalise 8 pictures of 224 x 224", this::pictures, pixels(8, 224, 224, 3), unit(3));
        add("A step of k-means on 65,536 colours", this::kMeans, unit(65_536, 3), unit(8, 3));
        add(
                "GELU and pooling of 16 x 128 x 768",
                this::pooling,
                signed(16, 128, 768),
                unit(16, 128).gt(0.2f));
        add("Log-mel spectrum of 3,000 frames", this::logMel, signed(3000, 201, 2), unit(80, 201));
        return all;
    }

    private void add(String name, Pipeline pipeline, NDArray... arrays) {
        NDList inputs = new NDList(arrays);
        all.put(
                name,
                () -> {
                    try (NDManager scope = manager.newSubManager()) {
                        inputs.tempAttach(scope);
                        return pipeline.run(inputs);
                    }
                });
    }

    private NDArray unit(long... sizes) {
        Shape shape = new Shape(sizes);
        return manager.create(Pipelines.random((int) shape.size()), shape);
    }

    private NDArray signed(long... sizes) {
        return unit(sizes).muli(16).subi(8);
    }

    private NDArray pixels(long... sizes) {
        return unit(sizes).muli(256).toType(DataType.UINT8, false);
    }

    private NDArray boxes(int count) {
        NDList halves = unit(count, 4).split(2, 1);
        return halves.get(0).concat(halves.get(0).add(halves.get(1).div(4)), 1);
    }

    private double segmentation(NDList inputs) {
        NDArray logits = inputs.head();
        NDArray classes = logits.argMax(0);
        NDArray confidence = logits.softmax(0).max(FIRST);
        NDArray person = classes.eq(15).logicalAnd(confidence.gt(0.5f));
        byte[] labels = classes.toType(DataType.UINT8, false).toByteArray();
        return labels[labels.length / 2] + person.countNonzero().getLong();
    }

    private double instances(NDList inputs) {
        NDArray logits = inputs.get(0).matMul(inputs.get(1)).div(64);
        NDArray small = Activation.sigmoid(logits).reshape(20, 160, 160, 1);
        NDArray masks = NDImageUtils.resize(small, 320, 320).gt(0.5f);
        NDArray areas = masks.toType(DataType.FLOAT32, false).sum(new int[] {1, 2, 3});
        return checksum(areas.toFloatArray());
    }

    private double neighbours(NDList inputs) {
        NDArray queries = inputs.get(0);
        NDArray points = inputs.get(1);
        NDArray products = queries.matMul(points.transpose());
        NDArray squares = queries.square().sum(SECOND, true).add(points.square().sum(SECOND));
        NDArray distances = squares.sub(products.mul(2)).maximum(0).sqrt();
        NDList nearest = distances.topK(10, 1, false, true);
        return checksum(nearest.get(0).toFloatArray()) + nearest.get(1).toLongArray()[0];
    }

    private double beamSearch(NDList inputs) {
        NDArray scores = inputs.get(0).div(0.8f).logSoftmax(1).add(inputs.get(1));
        NDList best = scores.flatten().topK(8, 0);
        long[] beams = Arrays.stream(best.get(1).toLongArray()).map(at -> at / WORDS).toArray();
        NDArray cache = inputs.get(2).get(new NDIndex("{}", scores.getManager().create(beams)));
        NDArray longer = cache.concat(cache.get(":, :, -1:"), 2);
        return checksum(best.get(0).toFloatArray()) + longer.getFloat(7, 11, 64, 63);
    }

    private double nucleus(NDList inputs) {
        NDArray shares = inputs.head().div(0.7f).softmax(0);
        NDArray sorted = shares.gather(shares.argSort(0, false), 0);
        NDArray kept = sorted.get(sorted.cumSum(0).lt(0.9f));
        return kept.size() + kept.div(kept.sum()).getFloat(0);
    }

    private double overlaps(NDList inputs) {
        NDArray a = inputs.get(0).expandDims(1);
        NDArray b = inputs.get(1).expandDims(0);
        NDArray low = a.get("..., :2").maximum(b.get("..., :2"));
        NDArray high = a.get("..., 2:").minimum(b.get("..., 2:"));
        NDArray sides = high.sub(low).clip(0, 1);
        NDArray shared = sides.get("..., 0").mul(sides.get("..., 1"));
        NDArray overlap = shared.div(area(a).add(area(b)).sub(shared));
        return checksum(overlap.max(SECOND).toFloatArray()) + overlap.argMax(0).toLongArray()[0];
    }

    private static NDArray area(NDArray boxes) {
        NDArray sides = boxes.get("..., 2:").sub(boxes.get("..., :2"));
        return sides.get("..., 0").mul(sides.get("..., 1"));
    }

    private double detections(NDList inputs) {
        NDArray rows = Activation.sigmoid(inputs.head());
        NDArray scores = rows.get(":, 5:").mul(rows.get(":, 4:5"));
        NDArray kept = scores.max(SECOND).gt(0.99f);
        NDArray centres = rows.get(":, :2").mul(2).sub(0.5f);
        NDArray sizes = rows.get(":, 2:4").mul(2).square();
        NDArray boxes = NDArrays.concat(new NDList(centres, sizes), 1).get(kept);
        return checksum(boxes.toFloatArray()) + scores.argMax(1).get(kept).toLongArray()[0];
    }

    private double pictures(NDList inputs) {
        NDArray scaled = inputs.get(0).toType(DataType.FLOAT32, false).div(255);
        NDArray standard = scaled.sub(inputs.get(1)).div(inputs.get(1).add(0.5f));
        return checksum(standard.transpose(0, 3, 1, 2).toFloatArray());
    }

    private double kMeans(NDList inputs) {
        NDArray colours = inputs.get(0);
        NDArray distances = colours.expandDims(1).sub(inputs.get(1)).square().sum(THIRD);
        NDArray members = distances.argMin(1).oneHot(8);
        NDArray centres = members.transpose().matMul(colours).div(members.sum(FIRST).expandDims(1));
        return checksum(centres.toFloatArray());
    }

    private double pooling(NDList inputs) {
        NDArray mask = inputs.get(1).toType(DataType.FLOAT32, false).expandDims(2);
        NDArray sums = Activation.gelu(inputs.get(0)).mul(mask).sum(SECOND);
        return checksum(sums.div(mask.sum(SECOND)).tanh().normalize(2, 1).toFloatArray());
    }

    private double logMel(NDList inputs) {
        NDArray power = inputs.get(0).square().sum(THIRD);
        NDArray decibels = inputs.get(1).matMul(power.transpose()).maximum(1e-10f).log10();
        NDArray limited = decibels.maximum(decibels.max().sub(8));
        return checksum(limited.add(4).div(4).toFloatArray());
    }
}
