package org.ndbridge.internal;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDArrayIndexer;
import ai.djl.ndarray.types.SparseFormat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The methods of NDArrayEx whose arguments are not those of their op. */
public final class BridgeArrayEx extends ArrayExOps {

    private static final Op ADADELTA = new Op("adadelta_update");
    private static final Op ADAGRAD = new Op("adagrad_update");
    private static final Op ADAM = new Op("adam_update");
    private static final Op NAG = new Op("nag_update");
    private static final Op RMSPROP = new Op("rmsprop_update");
    private static final Op SGD = new Op("sgd_update");
    private static final Op EMBEDDING = new Op("embedding");
    private static final Op NORMALIZE = new Op("normalize_image");
    private static final Op DETECTION = new Op("multi_box_detection");
    private static final Op PRIOR = new Op("multi_box_prior");
    private static final Op TARGET = new Op("multi_box_target");

    private final BridgeArray array;

    BridgeArrayEx(BridgeArray array) {
        this.array = array;
    }

    @Override
    BridgeArray self() {
        return array;
    }

    @Override
    public NDArray getArray() {
        return array;
    }

    @Override
    public NDArrayIndexer getIndexer(NDManager manager) {
        return new Indexer(manager);
    }

    @Override
    public NDArray normalize(float[] mean, float[] std) {
        return array.compute(NORMALIZE, array, mean, std);
    }

    /** The gradient is dense whatever the format, which changes no value. */
    @Override
    public NDList embedding(NDArray input, NDArray weight, SparseFormat gradientFormat) {
        return array.computeAll(EMBEDDING, input, weight);
    }

    @Override
    public NDList multiBoxPrior(
            List<Float> sizes,
            List<Float> ratios,
            List<Float> steps,
            List<Float> offsets,
            boolean clip) {
        return array.computeAll(PRIOR, array, sizes, ratios, steps, offsets, clip);
    }

    @Override
    public NDList multiBoxTarget(
            NDList inputs, float iou, float ignore, float ratio, float threshold, int negatives) {
        return array.computeAll(
                TARGET, spread(inputs, 3, iou, ignore, ratio, threshold, negatives));
    }

    @Override
    public NDList multiBoxDetection(
            NDList inputs,
            boolean clip,
            float threshold,
            int background,
            float overlap,
            boolean force,
            int topK) {
        return array.computeAll(
                DETECTION, spread(inputs, 3, clip, threshold, background, overlap, force, topK));
    }

    @Override
    public void adadeltaUpdate(
            NDList inputs,
            NDList weights,
            float decay,
            float rescale,
            float clip,
            float rho,
            float epsilon) {
        step(ADADELTA, spread(inputs, 4, decay, rescale, clip, rho, epsilon));
    }

    @Override
    public void adagradUpdate(
            NDList inputs,
            NDList weights,
            float rate,
            float decay,
            float rescale,
            float clip,
            float epsilon) {
        step(ADAGRAD, spread(inputs, 3, rate, decay, rescale, clip, epsilon));
        // DJL's Adagrad makes this sparse copy at every step, in the weight's manager.
        if (inputs.get(1).getSparseFormat() == SparseFormat.ROW_SPARSE) {
            inputs.get(1).close();
        }
    }

    @Override
    public void adamUpdate(
            NDList inputs,
            NDList weights,
            float rate,
            float corrected,
            float decay,
            float rescale,
            float clip,
            float beta1,
            float beta2,
            float epsilon,
            boolean lazy,
            boolean adamw) {
        step(
                ADAM,
                spread(
                        inputs, 4, rate, corrected, decay, rescale, clip, beta1, beta2, epsilon,
                        adamw));
    }

    @Override
    public void nagUpdate(
            NDList inputs,
            NDList weights,
            float rate,
            float decay,
            float rescale,
            float clip,
            float momentum) {
        step(NAG, spread(inputs, 3, rate, decay, rescale, clip, momentum));
    }

    @Override
    public void rmspropUpdate(
            NDList inputs,
            NDList weights,
            float rate,
            float decay,
            float rescale,
            float clip,
            float rho,
            float momentum,
            float epsilon,
            boolean centered) {
        step(
                RMSPROP,
                spread(inputs, 5, rate, decay, rescale, clip, rho, momentum, epsilon, centered));
    }

    @Override
    public void sgdUpdate(
            NDList inputs,
            NDList weights,
            float rate,
            float decay,
            float rescale,
            float clip,
            float momentum,
            boolean lazy) {
        step(SGD, spread(inputs, 3, rate, decay, rescale, clip, momentum));
    }

    /** An update returns the weight, for which Java needs no second handle. */
    private static void step(Op update, Object[] args) {
        ((Handle) update.call(args)).release();
    }

    /** Returns {@code count} arrays, of which the missing ones are null, and then the rest. */
    private static Object[] spread(NDList arrays, int count, Object... rest) {
        if (arrays.size() > count) {
            throw new IllegalArgumentException(
                    "This op takes " + count + " arrays, not " + arrays.size());
        }
        List<Object> args = new ArrayList<>(Arrays.asList(Arrays.copyOf(arrays.toArray(), count)));
        args.addAll(Arrays.asList(rest));
        return args.toArray();
    }
}
