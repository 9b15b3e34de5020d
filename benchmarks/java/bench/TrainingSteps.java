package bench;

import ai.djl.Model;
import ai.djl.basicmodelzoo.cv.classification.MobileNetV2;
import ai.djl.basicmodelzoo.cv.classification.ResNetV1;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.LambdaBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.recurrent.GRU;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.nn.transformer.BertBlock;
import ai.djl.nn.transformer.TransformerEncoderBlock;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;

import org.ndbridge.programs.Training;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** Times whole steps of DJL's Trainer with Adam, each on a new batch made from a Java array. */
public final class TrainingSteps {

    private static final Map<String, Shape> BATCHES =
            Map.of(
                    "mlp", new Shape(32, 784),
                    "cnn", new Shape(32, 3, 32, 32),
                    "lstm", new Shape(32, 28, 28),
                    "transformer", new Shape(16, 32, 128),
                    "lenet", new Shape(64, 1, 28, 28),
                    "resnet", new Shape(32, 3, 28, 28),
                    "mobilenet", new Shape(8, 3, 64, 64),
                    "bert", new Shape(8, 64),
                    "gru", new Shape(32, 50, 64));
    private static final int WORDS = 5000;

    private final Trainer trainer;
    private final Shape batch;
    private final Random random = new Random(0);
    private final float[] pixels;

    /** Starts every engine from the same weights. */
    TrainingSteps(Model model, String network) {
        batch = BATCHES.get(network);
        model.setBlock(network(network));
        trainer = Training.trainer(model, Optimizer.adam().build(), batch);
        for (Parameter parameter : model.getBlock().getParameters().values()) {
            if (parameter.getType() == Parameter.Type.WEIGHT
                    || Set.of("lstm", "gru").contains(network)) {
                NDArray weights = parameter.getArray().stopGradient();
                float[] values = noise(weights.size(), 0.05f);
                try (NDArray start = trainer.getManager().create(values, weights.getShape())) {
                    weights.muli(0).addi(start);
                }
            }
        }
        pixels = noise(batch.size(), 1);
    }

    /**
     * Takes an engine, a network and seconds. Prints a loss, the step's time and the peak memory.
     */
    public static void main(String[] args) throws IOException {
        try (Model model = Model.newInstance(args[1], args[0])) {
            TrainingSteps steps = new TrainingSteps(model, args[1]);
            float untrained = steps.predictionLoss();
            steps.step();
            // Each engine draws BERT's dropout in its own way.
            System.out.println("loss " + ("bert".equals(args[1]) ? untrained : steps.step()));
            long nanoseconds = (long) (Double.parseDouble(args[2]) * 1e9);
            steps.medianMicroseconds(nanoseconds); // Warms up.
            System.out.println("microseconds " + steps.medianMicroseconds(nanoseconds));
            Files.readAllLines(Path.of("/proc/self/status")).stream()
                    .filter(line -> line.startsWith("VmHWM"))
                    .forEach(System.out::println);
        }
    }

    private double medianMicroseconds(long nanoseconds) {
        long[] times = new long[100_000];
        int count = 0;
        for (long spent = 0; spent < nanoseconds && count < times.length; count++) {
            long start = System.nanoTime();
            step();
            times[count] = System.nanoTime() - start;
            spent += times[count];
        }
        Arrays.sort(times, 0, count);
        return times[count / 2] / 1e3;
    }

    /** The labels are random, so that the gradients never die away. */
    float step() {
        try (NDManager manager = trainer.getManager().newSubManager()) {
            int[] labels = random.ints(batch.get(0), 0, 10).toArray();
            return Training.step(trainer, manager.create(pixels, batch), manager.create(labels));
        }
    }

    private float predictionLoss() {
        try (NDManager manager = trainer.getManager().newSubManager()) {
            NDList scores = trainer.evaluate(new NDList(manager.create(pixels, batch)));
            NDList labels = new NDList(manager.zeros(batch.slice(0, 1), DataType.INT32));
            return trainer.getLoss().evaluate(labels, scores).getFloat();
        }
    }

    private float[] noise(long size, float scale) {
        float[] values = new float[(int) size];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) random.nextGaussian() * scale;
        }
        return values;
    }

    private static Block network(String name) {
        SequentialBlock net = new SequentialBlock();
        switch (name) {
            case "mlp":
                for (int units : new int[] {128, 64}) {
                    net.add(Linear.builder().setUnits(units).build()).add(Activation.reluBlock());
                }
                break;
            case "cnn":
                for (int filters : new int[] {16, 32}) {
                    Conv2d.Builder layer = Conv2d.builder().setKernelShape(new Shape(3, 3));
                    net.add(layer.optPadding(new Shape(1, 1)).setFilters(filters).build());
                    net.add(BatchNorm.builder().build()).add(Activation.reluBlock());
                    net.add(Pool.maxPool2dBlock(new Shape(2, 2), new Shape(2, 2)));
                }
                break;
            case "lstm":
                net.add(
                        LSTM.builder()
                                .setStateSize(64)
                                .setNumLayers(1)
                                .optBatchFirst(true)
                                .build());
                net.add(LambdaBlock.singleton(steps -> steps.get(":, -1")));
                break;
            case "transformer":
                net.add(new TransformerEncoderBlock(128, 4, 256, 0f, Activation::gelu));
                net.add(LambdaBlock.singleton(tokens -> tokens.mean(new int[] {1})));
                break;
            case "resnet":
                return ResNetV1.builder()
                        .setImageShape(BATCHES.get(name).slice(1))
                        .setNumLayers(20)
                        .setOutSize(10)
                        .build();
            case "mobilenet":
                return MobileNetV2.builder().setOutSize(10).build();
            case "bert":
                net.add(TrainingSteps::tokens);
                BertBlock.Builder bert = BertBlock.builder().nano().optMaxSequenceLength(64);
                net.add(bert.setTokenDictionarySize(WORDS).build());
                net.add(outputs -> new NDList(outputs.get(1)));
                break;
            case "gru":
                net.add(
                        GRU.builder()
                                .setStateSize(128)
                                .setNumLayers(2)
                                .optBatchFirst(true)
                                .build());
                net.add(LambdaBlock.singleton(steps -> steps.get(":, -1")));
                break;
            default:
                return Training.network(name);
        }
        return net.add(Blocks.batchFlattenBlock()).add(Linear.builder().setUnits(10).build());
    }

    /** Makes BERT's ids, types and mask out of noise. */
    private static NDList tokens(NDList noise) {
        NDArray ids = noise.head().abs().mul(1024).mod(WORDS).toType(DataType.INT32, false);
        return new NDList(ids, ids.zerosLike(), ids.onesLike());
    }
}
