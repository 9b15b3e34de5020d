package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.modality.nlp.DefaultVocabulary;
import ai.djl.modality.nlp.embedding.TrainableWordEmbedding;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.convolutional.Conv1d;
import ai.djl.nn.convolutional.Conv1dTranspose;
import ai.djl.nn.convolutional.Conv2dTranspose;
import ai.djl.nn.convolutional.Conv3d;
import ai.djl.nn.core.LinearCollection;
import ai.djl.nn.core.Multiplication;
import ai.djl.nn.core.Prelu;
import ai.djl.nn.core.SparseMax;
import ai.djl.nn.norm.Dropout;
import ai.djl.nn.norm.GhostBatchNorm;
import ai.djl.nn.norm.LayerNorm;
import ai.djl.nn.recurrent.GRU;
import ai.djl.nn.recurrent.RNN;
import ai.djl.nn.transformer.BertBlock;
import ai.djl.nn.transformer.BertPretrainingBlock;
import ai.djl.nn.transformer.BertPretrainingLoss;
import ai.djl.nn.transformer.ScaledDotProductAttentionBlock;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import ai.djl.training.initializer.NormalInitializer;
import ai.djl.training.loss.Loss;
import ai.djl.training.loss.TabNetClassificationLoss;
import ai.djl.training.loss.TabNetRegressionLoss;
import ai.djl.training.loss.YOLOv3Loss;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The stock blocks and losses that the comparisons with the PyTorch engine leave out. */
class TrainingTest extends EngineTest {

    static Stream<Arguments> blocks() {
        Shape steps = new Shape(2, 3, 4);
        return Stream.of(
                Arguments.of(
                        Conv1d.builder().setKernelShape(new Shape(2)).setFilters(2).build(), steps),
                Arguments.of(
                        Conv3d.builder().setKernelShape(new Shape(2, 2, 2)).setFilters(2).build(),
                        new Shape(1, 1, 3, 3, 3)),
                Arguments.of(
                        Conv1dTranspose.builder()
                                .setKernelShape(new Shape(2))
                                .setFilters(3)
                                .build(),
                        steps),
                Arguments.of(
                        Conv2dTranspose.builder()
                                .setKernelShape(new Shape(2, 2))
                                .optStride(new Shape(2, 2))
                                .setFilters(5)
                                .build(),
                        new Shape(1, 2, 3, 3)),
                Arguments.of(LinearCollection.builder().setUnits(2).build(), steps),
                Arguments.of(Multiplication.builder().setUnits(2).build(), new Shape(2, 1, 4)),
                Arguments.of(new Prelu(), steps),
                Arguments.of(new SparseMax(), new Shape(2, 4)),
                Arguments.of(Dropout.builder().build(), steps),
                Arguments.of(LayerNorm.builder().build(), steps),
                Arguments.of(
                        GhostBatchNorm.builder().optVirtualBatchSize(4).build(), new Shape(8, 3)),
                Arguments.of(
                        GRU.builder()
                                .setStateSize(2)
                                .setNumLayers(2)
                                .optBidirectional(true)
                                .optBatchFirst(true)
                                .build(),
                        steps),
                Arguments.of(
                        RNN.builder()
                                .setStateSize(2)
                                .setNumLayers(1)
                                .setActivation(RNN.Activation.TANH)
                                .optBatchFirst(true)
                                .build(),
                        steps),
                Arguments.of(
                        ScaledDotProductAttentionBlock.builder()
                                .setEmbeddingSize(4)
                                .setHeadCount(2)
                                .build(),
                        steps));
    }

    @ParameterizedTest
    @MethodSource("blocks")
    void aBlockHasTheGradientOfItsOutput(Block block, Shape shape) {
        NDArray input = random(shape);
        block.setInitializer(new NormalInitializer(0.5f), Parameter.Type.WEIGHT);
        block.initialize(manager, DataType.FLOAT32, shape);
        assertSlope(input, () -> forward(block, input).head().sin().sum());
    }

    @Test
    void aDeconvolutionBlockGivesTheShapeThatItDeclares() {
        Block block = Conv1dTranspose.builder().setKernelShape(new Shape(3)).setFilters(5).build();
        block.initialize(manager, DataType.FLOAT32, new Shape(1, 2, 4));
        NDArray output = forward(block, random(new Shape(1, 2, 4))).head();
        assertEquals(new Shape(1, 5, 6), output.getShape());
    }

    @Test
    void anEmbeddingHasTheGradientOfItsOutput() {
        Block block = new TrainableWordEmbedding(new DefaultVocabulary(List.of("a", "b", "c")), 2);
        block.initialize(manager, DataType.FLOAT32, new Shape(3));
        NDArray words = manager.create(new long[] {2, 0, 2});
        NDArray table = block.getParameters().valueAt(0).getArray();
        assertSlope(table, () -> forward(block, words).head().sin().sum());
    }

    @Test
    void bertPretrains() {
        manager.getEngine().setRandomSeed(4); // Weights at which the loss is nearly straight.
        Block bert =
                new BertPretrainingBlock(
                        BertBlock.builder()
                                .nano()
                                .optMaxSequenceLength(4)
                                .optEmbeddingSize(8)
                                .optHiddenSize(8)
                                .optTransformerBlockCount(1)
                                .setTokenDictionarySize(9));
        Shape tokens = new Shape(2, 4);
        Shape masked = new Shape(2, 1);
        bert.setInitializer(new NormalInitializer(0.5f), Parameter.Type.WEIGHT);
        bert.initialize(manager, DataType.FLOAT32, tokens, tokens, tokens, masked);
        NDArray ones = manager.ones(tokens, DataType.INT32);
        NDArray place = manager.ones(masked, DataType.INT32);
        NDArray ids = manager.arange(8).reshape(tokens);
        NDList labels = new NDList(manager.create(new int[] {0, 1}), place, place);
        NDArray weight = bert.getParameters().valueAt(0).getArray();
        assertSlope(
                weight,
                () ->
                        new BertPretrainingLoss()
                                .evaluate(labels, forward(bert, ids, ones, ones, place)));
    }

    @Test
    void theOtherLossesHaveTheirGradients() {
        NDArray scores = random(new Shape(3, 2));
        NDList both = new NDList(scores, manager.ones(new Shape(3)));
        NDList classes = new NDList(manager.create(new int[] {0, 1, 1}));
        NDList targets = new NDList(manager.ones(scores.getShape()));
        NDList weights = new NDList(scores);
        for (Loss decay :
                List.of(
                        Loss.l1WeightedDecay(weights),
                        Loss.l2WeightedDecay(weights),
                        Loss.elasticNetWeightedDecay(weights))) {
            assertSlope(scores, () -> decay.evaluate(null, null));
        }
        assertSlope(scores, () -> new TabNetClassificationLoss().evaluate(classes, both));
        assertSlope(scores, () -> new TabNetRegressionLoss().evaluate(targets, both));
    }

    @Test
    void yoloHasAGradient() {
        Loss loss =
                YOLOv3Loss.builder()
                        .setNumClasses(2)
                        .setInputShape(new Shape(64, 64))
                        .setAnchorsArray(YOLOv3Loss.getPresetAnchors())
                        .build();
        NDList maps = new NDList();
        for (int size : new int[] {2, 4, 8}) {
            maps.add(random(new Shape(1, 21, size, size)));
        }
        NDList box =
                new NDList(manager.create(new float[] {1, .2f, .2f, .4f, .4f}, new Shape(1, 1, 5)));
        assertSlope(maps.get(2), () -> loss.evaluate(box, maps));
    }

    private NDArray random(Shape shape) {
        manager.getEngine().setRandomSeed(2);
        return manager.randomNormal(shape);
    }

    private NDList forward(Block block, NDArray... inputs) {
        manager.getEngine().setRandomSeed(1); // For the same dropout each time.
        return block.forward(new ParameterStore(manager, false), new NDList(inputs), true);
    }

    /** Checks that a small step along the gradient raises the value as much as it predicts. */
    private void assertSlope(NDArray leaf, Supplier<NDArray> value) {
        leaf.setRequiresGradient(true);
        try (GradientCollector collector = manager.getEngine().newGradientCollector()) {
            collector.backward(value.get());
        }
        float slope = leaf.getGradient().norm().getFloat();
        assertTrue(slope > 0);
        float length = Math.min(0.005f, 0.01f / slope);
        NDArray step = leaf.getGradient().mul(length / slope);
        leaf.addi(step);
        NDArray above = value.get().sum();
        leaf.subi(step.mul(2));
        float rise = above.sub(value.get().sum()).toType(DataType.FLOAT32, false).getFloat();
        assertEquals(slope, rise / (2 * length), 0.03 * slope);
    }
}
