import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.TranslateException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Teaches a pretrained Paddle ResNet-18 new classes, from a folder of pictures for each. */
public final class FineTune {

    private static final int SIZE = 64;
    private static final int EPOCHS = 4;
    private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
    private static final float[] STD = {0.229f, 0.224f, 0.225f};

    private FineTune() {}

    /** Takes the model's folder, the folder with train/ and test/, and the folder to save in. */
    public static void main(String[] args)
            throws IOException, MalformedModelException, TranslateException {
        Engine.getInstance().setRandomSeed(1);
        Path pictures = Path.of(args[1]);
        Path saved = Path.of(args[2]);
        List<Path> classes = list(pictures.resolve("train"));
        try (Model resnet = Model.newInstance("resnet");
                Model model = Model.newInstance("classifier")) {
            resnet.load(Path.of(args[0]), null, Map.of("trainParam", "true"));
            Block base = resnet.getBlock();
            // Only the last four of the twenty convolutions learn, and the layer after them.
            base.freezeParameters(true, p -> !p.getName().matches("(conv2d_1[6-9]|linear).*"));
            Block head = Linear.builder().setUnits(classes.size()).build();
            model.setBlock(new SequentialBlock().add(base).add(head));

            try (Trainer trainer = model.newTrainer(config())) {
                trainer.initialize(new Shape(1, 3, SIZE, SIZE));
                NDList train = read(trainer.getManager(), pictures.resolve("train"), classes);
                NDList test = read(trainer.getManager(), pictures.resolve("test"), classes);
                report("before", trainer, test);
                ArrayDataset.Builder batches = new ArrayDataset.Builder().setSampling(8, true);
                batches.setData(train.get(0)).optLabels(train.get(1));
                EasyTrain.fit(trainer, EPOCHS, batches.build(), null);
                report("after", trainer, test);
            }
            resnet.save(saved, "resnet"); // resnet.json and resnet.pdiparams, for Paddle
            model.save(saved, "classifier"); // classifier-0000.params, with the head too, for DJL
        }
    }

    private static TrainingConfig config() {
        Optimizer adam = Optimizer.adam().optLearningRateTracker(Tracker.fixed(3e-4f)).build();
        return new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss()).optOptimizer(adam);
    }

    /** Returns the pictures of a folder as one batch, and the number of each one's class. */
    private static NDList read(NDManager manager, Path folder, List<Path> classes)
            throws IOException {
        NDList images = new NDList();
        NDList labels = new NDList();
        for (int label = 0; label < classes.size(); label++) {
            for (Path file : list(folder.resolve(classes.get(label).getFileName()))) {
                NDArray image = ImageFactory.getInstance().fromFile(file).toNDArray(manager);
                image = NDImageUtils.toTensor(NDImageUtils.resize(image, SIZE));
                images.add(NDImageUtils.normalize(image, MEAN, STD));
                labels.add(manager.create((long) label));
            }
        }
        return new NDList(NDArrays.stack(images), NDArrays.stack(labels));
    }

    private static void report(String when, Trainer trainer, NDList test) {
        NDArray right = trainer.evaluate(new NDList(test.head())).head().argMax(1).eq(test.get(1));
        double accuracy = (double) right.sum().getLong() / right.size();
        System.out.printf(Locale.ROOT, "accuracy on unseen pictures %s: %.3f%n", when, accuracy);
    }

    private static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(entry -> !entry.getFileName().toString().startsWith("."))
                    .sorted()
                    .collect(Collectors.toList());
        }
    }
}
