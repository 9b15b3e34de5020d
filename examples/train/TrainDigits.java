import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.loss.Loss;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;

/** Trains a small CNN with DJL's Trainer, saves it, loads it again, and tests it. */
public final class TrainDigits {

    private static final int EPOCHS = 15;

    private TrainDigits() {}

    /** Takes the file that digits.py wrote, and the folder to save the model in. */
    public static void main(String[] args)
            throws IOException, MalformedModelException, TranslateException {
        Engine.getInstance().setRandomSeed(1);
        Path folder = Path.of(args[1]);
        try (NDManager manager = NDManager.newBaseManager()) {
            NDList data = manager.load(Path.of(args[0]));
            train(data.get("x"), data.get("y"), folder);
            try (Model model = Model.newInstance("digits")) {
                model.setBlock(network());
                model.load(folder);
                try (Predictor<NDList, NDList> predictor =
                        model.newPredictor(new NoopTranslator())) {
                    NDArray scores = predictor.predict(new NDList(data.get("x_test"))).head();
                    NDArray right = scores.argMax(1).eq(data.get("y_test"));
                    double accuracy = (double) right.sum().getLong() / right.size();
                    System.out.printf(Locale.ROOT, "test accuracy %.3f%n", accuracy);
                }
            }
        }
    }

    private static void train(NDArray images, NDArray labels, Path folder)
            throws IOException, TranslateException {
        ArrayDataset dataset =
                new ArrayDataset.Builder()
                        .setData(images)
                        .optLabels(labels)
                        .setSampling(32, true)
                        .build();
        try (Model model = Model.newInstance("digits")) {
            model.setBlock(network());
            try (Trainer trainer =
                    model.newTrainer(new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss()))) {
                trainer.initialize(new Shape(1, 1, 8, 8));
                EasyTrain.fit(trainer, EPOCHS, dataset, null);
            }
            model.save(folder, "digits");
        }
    }

    private static Block network() {
        return new SequentialBlock()
                .add(Conv2d.builder().setKernelShape(new Shape(3, 3)).setFilters(32).build())
                .add(BatchNorm.builder().build())
                .add(Activation.reluBlock())
                .add(Pool.maxPool2dBlock(new Shape(2, 2), new Shape(2, 2)))
                .add(Blocks.batchFlattenBlock())
                .add(Linear.builder().setUnits(10).build());
    }
}
