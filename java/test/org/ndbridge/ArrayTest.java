package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.modality.cv.MultiBoxDetection;
import ai.djl.modality.cv.MultiBoxTarget;
import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.convolutional.Conv1dTranspose;
import ai.djl.nn.core.Prelu;
import ai.djl.util.PairList;

import org.junit.jupiter.api.Test;

import java.nio.FloatBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What the PyTorch engine cannot be the reference for. DJL's javadoc is. */
class ArrayTest extends EngineTest {

    private NDArray range(long... shape) {
        return manager.arange((float) new Shape(shape).size()).reshape(shape);
    }

    private NDArray vector(float... values) {
        return manager.create(values);
    }

    @Test
    void slicesInEveryDirectionAndOutOfRange() {
        assertValues(range(5).get("::-1"), new Shape(5), 4, 3, 2, 1, 0);
        assertValues(range(5).get("3:0:-2"), new Shape(2), 3, 1);
        assertValues(range(5).get("3:99"), new Shape(2), 3, 4);
        assertValues(range(5).get("-7:2"), new Shape(2), 0, 1);
        NDArray array = range(2, 2);
        array.set(new NDIndex("..., ::-1"), vector(7, 8));
        assertValues(array, new Shape(2, 2), 8, 7, 8, 7);
        array.set(new NDIndex().addAllDim().addPickDim(vector(0, 1)), vector(1, 2));
        array.setScalar(new NDIndex(0, 1), 5);
        assertValues(array, new Shape(2, 2), 1, 5, 8, 2);
        assertRefused(IllegalArgumentException.class, "out of bounds", () -> array.get(2));
    }

    @Test
    void masks() {
        NDArray rows = manager.create(new boolean[] {true, false, true});
        assertValues(range(3, 2).booleanMask(rows), new Shape(2, 2), 0, 1, 4, 5);
        assertValues(
                range(2, 3).sequenceMask(vector(1, 2), -1), new Shape(2, 3), 0, -1, -1, 3, 4, -1);
        NDArray chosen = NDArrays.where(rows, range(3, 2), manager.create(9f));
        assertValues(chosen, new Shape(3, 2), 0, 1, 9, 9, 4, 5);
    }

    @Test
    void rearranges() {
        assertValues(range(3).tile(1, 2), new Shape(1, 6), 0, 1, 2, 0, 1, 2);
        assertValues(range(2, 1).tile(0, 2), new Shape(4, 1), 0, 1, 0, 1);
        assertValues(range(2, 1).tile(new Shape(2)), new Shape(2, 2), 0, 0, 1, 1);
        assertValues(range(2, 2).roll(1), new Shape(2, 2), 3, 0, 1, 2);
        assertValues(range(2, 2).roll(1, 0), new Shape(2, 2), 2, 3, 0, 1);
        assertValues(range(4).split(new long[] {3, 9}).get(2), new Shape(0));
        NDArray hot = manager.create(new int[] {1, 0}).oneHot(2, 8, 1, DataType.INT32);
        assertValues(hot, new Shape(2, 2), 1, 8, 8, 1);
    }

    @Test
    void computes() {
        assertValues(range(2, 2, 2).trace(), new Shape(2), 6, 8);
        assertValues(range(2, 2, 2).trace(1, 1, 2), new Shape(2), 1, 5);
        assertValues(range(2, 3).cumSum(), new Shape(6), 0, 1, 3, 6, 10, 15);
        assertValues(range(2, 2, 2).max(new int[] {0, 2}), new Shape(2), 5, 7);
        assertValues(range(2, 1, 2).batchDot(range(2, 2, 1)), new Shape(2, 1, 1), 1, 13);
        assertValues(range(2).dot(range(2, 2, 2)), new Shape(2, 2), 2, 3, 6, 7);
        assertValues(vector(-8).cbrt(), new Shape(1), -2);
        NDArray half = vector(0.5f);
        assertValues(
                half.sinh().asinh().add(half.cosh().acosh()).add(half.tanh().atanh()),
                new Shape(1),
                1.5f);
        assertTrue(manager.ones(new Shape(2, 2)).contentEquals(1));
        assertFalse(manager.create(true).contentEquals(1));
    }

    @Test
    void reversesInPlace() {
        NDArray array = vector(2, 4);
        assertSame(array, NDArrays.divi(8, array));
        assertValues(NDArrays.powi(2, array), new Shape(2), 16, 4);
        assertValues(NDArrays.modi(19, array), new Shape(2), 3, 3);
        assertValues(NDArrays.subi(1, array), new Shape(2), -2, -2);
    }

    @Test
    void layersThatThePyTorchEngineLacks() {
        assertValues(Prelu.prelu(vector(-2, 3), manager.create(0.5f)).head(), new Shape(2), -1, 3);
        NDArray input = vector(1, 2).reshape(1, 1, 2);
        NDArray weight = vector(1, 10, 100).reshape(1, 1, 3);
        NDList output =
                Conv1dTranspose.conv1dTranspose(
                        input, weight, vector(1), new Shape(2), new Shape(1), new Shape(1));
        assertValues(output.head(), new Shape(1, 1, 4), 11, 103, 21, 201);
    }

    @Test
    void stringsAreText() {
        String[] words = {"", "a\0b", "内存", "\uD83D\uDE00", "x".repeat(9000), "last"};
        NDArray array = manager.create(words, new Shape(2, 3));
        assertArrayEquals(words, array.toStringArray());
        assertArrayEquals(new String[] {"内存", "last"}, array.get(":, 2").toStringArray());
        assertEquals(array.get(0), manager.decode(array.get(0).encode()));
        assertRefused(IllegalArgumentException.class, "no numpy kernel", array::exp);
    }

    @Test
    void sparseArraysAreCreatedIdentifiedAndConverted() {
        Shape shape = new Shape(2, 2);
        FloatBuffer data = FloatBuffer.wrap(new float[] {7, 8});
        List<NDArray> arrays =
                List.of(
                        manager.createRowSparse(data, new Shape(1, 2), new long[] {1}, shape),
                        manager.createCSR(data, new long[] {0, 0, 2}, new long[] {0, 1}, shape),
                        manager.createCoo(data, new long[][] {{1, 1}, {0, 1}}, shape));
        List<SparseFormat> formats =
                List.of(SparseFormat.ROW_SPARSE, SparseFormat.CSR, SparseFormat.COO);
        for (int i = 0; i < 3; i++) {
            NDArray dense = arrays.get(i).toDense();
            assertEquals(formats.get(i), arrays.get(i).getSparseFormat());
            assertEquals(SparseFormat.DENSE, dense.getSparseFormat());
            assertEquals(formats.get(i), dense.toSparse(formats.get(i)).getSparseFormat());
            assertValues(dense.toSparse(formats.get(i)), shape, 0, 0, 7, 8);
        }
        assertRefused(
                IllegalArgumentException.class,
                "outside",
                () -> manager.createCoo(data, new long[][] {{1, 2}, {0, 1}}, shape));
    }

    @Test
    void aSeedRepeatsDrawsOfTheRightDistribution() {
        Shape many = new Shape(20_000);
        manager.getEngine().setRandomSeed(7);
        NDArray first = manager.randomNormal(3, 2, many, DataType.FLOAT32);
        assertNotEquals(first, manager.randomNormal(3, 2, many, DataType.FLOAT32));
        manager.getEngine().setRandomSeed(7);
        assertEquals(first, manager.randomNormal(3, 2, many, DataType.FLOAT32));
        assertEquals(4, first.sub(3).square().mean().getFloat(), 0.2);
        assertEquals(2, manager.truncatedNormal(many).abs().max().getFloat(), 0.01);
        assertEquals(3, manager.randomUniform(2, 4, many).mean().getFloat(), 0.05);
        assertEquals(4, manager.randomInteger(2, 5, many, DataType.INT32).max().getInt());
        assertValues(manager.randomPermutation(3).sort(), new Shape(3), 0, 1, 2);
        assertEquals(6, manager.sampleGamma(vector(2), vector(3), many).mean().getFloat(), 0.2);
        assertEquals(5, manager.samplePoisson(vector(1, 5), many).get(1).mean().getFloat(), 0.1);
        assertValues(manager.sampleNormal(vector(1, 5), vector(0, 0)), new Shape(2), 1, 5);
        assertValues(manager.randomMultinomial(9, vector(0, 1)), new Shape(2), 0, 9);
    }

    @Test
    void samplesAreFloat32WhateverTheirParameters() {
        NDArray one = manager.create(new double[] {1});
        assertEquals(DataType.FLOAT32, manager.samplePoisson(one).getDataType());
        assertEquals(DataType.FLOAT32, manager.sampleNormal(one, one).getDataType());
        assertEquals(DataType.FLOAT32, manager.sampleGamma(one, one).getDataType());
    }

    @Test
    void printsArraysTooLargeToRead() {
        String dense = manager.create(1f).broadcast(1L << 30).toString();
        assertTrue(dense.startsWith("ND: (1073741824) cpu() float32"), dense);
        Shape square = new Shape(1_000_000, 1_000_000);
        FloatBuffer value = FloatBuffer.wrap(new float[] {7});
        String sparse = manager.createCoo(value, new long[][] {{0}, {1}}, square).toString();
        assertTrue(sparse.startsWith("ND: (1000000, 1000000) cpu() float32"), sparse);
    }

    @Test
    void augmentationsVaryWithinTheirBounds() {
        manager.getEngine().setRandomSeed(1);
        NDArray image = range(2, 2, 3).mul(20).toType(DataType.UINT8, false);
        NDArray gray = manager.full(new Shape(1, 1, 3), 100f);
        Set<NDArray> flips = new HashSet<>();
        Set<NDArray> jittered = new HashSet<>();
        for (int i = 0; i < 30; i++) {
            flips.add(NDImageUtils.randomFlipLeftRight(image));
            flips.add(NDImageUtils.randomFlipTopBottom(image));
            jittered.add(NDImageUtils.randomColorJitter(image, 0.5f, 0.5f, 0.5f, 0.5f));
            assertEquals(100, NDImageUtils.randomBrightness(gray, 0.2f).getFloat(0, 0, 0), 20);
            assertValues(NDImageUtils.randomHue(gray, 1), gray.getShape(), 100, 100, 100);
        }
        assertEquals(Set.of(image, image.flip(0), image.flip(1)), flips);
        assertEquals(30, jittered.size());
    }

    @Test
    void detectionUndoesTheTargetsOfMultiBox() {
        NDArray anchors =
                vector(0, 0, .5f, .5f, .5f, .5f, 1, 1, .05f, 0, .5f, .5f).reshape(1, 3, 4);
        NDArray labels = vector(1, .1f, .1f, .5f, .5f, -1, -1, -1, -1, -1).reshape(1, 2, 5);
        NDArray scores = vector(0, 1, .2f, 0, 0, 0, 1, 0, .8f).reshape(1, 3, 3);
        NDList targets =
                MultiBoxTarget.builder().build().target(new NDList(anchors, labels, scores));
        assertValues(targets.get(2), new Shape(1, 3), 2, 0, 2);
        assertEquals(8, targets.get(1).sum().getFloat());
        NDList inputs = new NDList(scores, targets.head(), anchors);
        NDArray found = MultiBoxDetection.builder().build().detection(inputs).head();
        assertValues(found.get(0, 0), new Shape(6), 1, 1, .1f, .1f, .5f, .5f);
        assertValues(found.get("0, :, 0"), new Shape(3), 1, -1, -1);
    }

    @Test
    void invokeReachesAnyOp() {
        PairList<String, Object> params = new PairList<>();
        params.add("axes", new int[] {0});
        params.add("keepDims", true);
        assertValues(
                manager.invoke("sum", new NDList(range(2, 2)), params).head(),
                new Shape(1, 2),
                2,
                4);
        NDArray target = manager.zeros(new Shape(2));
        manager.invoke("c_identity", new NDArray[] {range(2)}, new NDArray[] {target}, null);
        assertValues(target, new Shape(2), 0, 1);
        assertRefused(
                IllegalArgumentException.class,
                "no op named 'nope'",
                () -> manager.invoke("nope", new NDList(), null));
    }
}
