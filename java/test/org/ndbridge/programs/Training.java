package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.LambdaBlock;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.nn.transformer.TransformerEncoderBlock;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;

/** Networks and a training step that run on any engine, for tests and benchmarks. */
public final class Training {

    private Training() {}

    /** Returns a new network of 10 classes: mlp, cnn, lstm, attention or lenet. */
    public static Block network(String name) {
        SequentialBlock net = new SequentialBlock();
        switch (name) {
            case "cnn":
                net.add(conv(4, 3)).add(BatchNorm.builder().build()).add(Activation.reluBlock());
                net.add(Pool.maxPool2dBlock(new Shape(2, 2), new Shape(2, 2)));
                break;
            case "lstm":
                net.add(LSTM.builder().setStateSize(6).setNumLayers(2).optBatchFirst(true).build());
                net.add(LambdaBlock.singleton(steps -> steps.get(":, -1")));
                break;
            case "attention":
                net.add(new TransformerEncoderBlock(8, 2, 16, 0f, Activation::gelu));
                break;
            case "lenet":
                for (int filters : new int[] {6, 16}) {
                    net.add(conv(filters, 5)).add(Activation.reluBlock());
                    net.add(Pool.maxPool2dBlock(new Shape(2, 2), new Shape(2, 2)));
                }
                net.add(Blocks.batchFlattenBlock());
                net.add(dense(120)).add(Activation.reluBlock());
                net.add(dense(84)).add(Activation.reluBlock());
                break;
            default:
                net.add(dense(16)).add(Activation.tanhBlock());
                break;
        }
        return net.add(Blocks.batchFlattenBlock()).add(dense(10));
    }

    /** Returns an initialised trainer of the model's block. */
    public static Trainer trainer(Model model, Optimizer optimizer, Shape input) {
        Loss loss = Loss.softmaxCrossEntropyLoss();
        Trainer trainer = model.newTrainer(new DefaultTrainingConfig(loss).optOptimizer(optimizer));
        trainer.initialize(input);
        return trainer;
    }

    /** Takes one step, and returns the loss before it. */
    public static float step(Trainer trainer, NDArray data, NDArray labels) {
        try (NDManager scope = trainer.getManager().newSubManager()) {
            scope.tempAttachAll(data, labels);
            NDArray loss;
            try (GradientCollector collector = trainer.newGradientCollector()) {
                NDList scores = trainer.forward(new NDList(data));
                loss = trainer.getLoss().evaluate(new NDList(labels), scores);
                collector.backward(loss);
            }
            trainer.step();
            return loss.getFloat();
        }
    }

    private static Block conv(int filters, int size) {
        return Conv2d.builder().setKernelShape(new Shape(size, size)).setFilters(filters).build();
    }

    private static Block dense(int units) {
        return Linear.builder().setUnits(units).build();
    }
}
