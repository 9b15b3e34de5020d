package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDArrayIndexer;
import ai.djl.ndarray.types.SparseFormat;

import org.ndbridge.internal.call.Ops;

import java.util.List;

/** The methods of NDArrayEx whose arguments are not those of their op. */
public final class BridgeArrayEx extends ArrayExOps {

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
        return array.result(Ops.normalizeImage(array, mean, std));
    }

    /** The gradient is dense whatever the format, which changes no value. */
    @Override
    public NDList embedding(NDArray input, NDArray weight, SparseFormat gradientFormat) {
        return array.results(Ops.embedding(input, weight));
    }

    @Override
    public NDList multiBoxPrior(
            List<Float> sizes,
            List<Float> ratios,
            List<Float> steps,
            List<Float> offsets,
            boolean clip) {
        return array.results(Ops.multiBoxPrior(array, sizes, ratios, steps, offsets, clip));
    }

    @Override
    public NDList multiBoxTarget(
            NDList inputs, float iou, float ignore, float ratio, float threshold, int negatives) {
        NDArray[] in = padded(inputs, 3);
        return array.results(
                Ops.multiBoxTarget(in[0], in[1], in[2], iou, ignore, ratio, threshold, negatives));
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
        NDArray[] in = padded(inputs, 3);
        return array.results(
                Ops.multiBoxDetection(
                        in[0], in[1], in[2], clip, threshold, background, overlap, force, topK));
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
        NDArray[] in = padded(inputs, 4);
        Ops.adadeltaUpdate(in[0], in[1], in[2], in[3], decay, rescale, clip, rho, epsilon);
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
        NDArray[] in = padded(inputs, 3);
        Ops.adagradUpdate(in[0], in[1], in[2], rate, decay, rescale, clip, epsilon);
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
        NDArray[] in = padded(inputs, 4);
        Ops.adamUpdate(
                in[0], in[1], in[2], in[3], rate, corrected, decay, rescale, clip, beta1, beta2,
                epsilon, adamw);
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
        NDArray[] in = padded(inputs, 3);
        Ops.nagUpdate(in[0], in[1], in[2], rate, decay, rescale, clip, momentum);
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
        NDArray[] in = padded(inputs, 5);
        Ops.rmspropUpdate(
                in[0], in[1], in[2], in[3], in[4], rate, decay, rescale, clip, rho, momentum,
                epsilon, centered);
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
        NDArray[] in = padded(inputs, 3);
        Ops.sgdUpdate(in[0], in[1], in[2], rate, decay, rescale, clip, momentum);
    }

    /** Returns {@code count} arrays, of which the missing ones are null. */
    private static NDArray[] padded(NDList arrays, int count) {
        if (arrays.size() > count) {
            throw new IllegalArgumentException(
                    "This op takes " + count + " arrays, not " + arrays.size());
        }
        return arrays.toArray(new NDArray[count]);
    }
}
