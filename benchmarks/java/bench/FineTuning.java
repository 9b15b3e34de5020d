package bench;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.Trainer;
import ai.djl.training.initializer.Initializer;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;

import org.ndbridge.programs.Training;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** Times steps of fine-tuning a ResNet-18 with a new head, as examples/fine-tune takes them. */
public final class FineTuning {

    private static final Shape BATCH = new Shape(8, 3, 64, 64);
    private static final int CLASSES = 3;

    private FineTuning() {}

    /** Takes the model's folder, the pattern of the weights that learn, and a number of steps. */
    public static void main(String[] args) throws IOException, MalformedModelException {
        try (Model resnet = Model.newInstance("resnet");
                Model model = Model.newInstance("classifier")) {
            resnet.load(Path.of(args[0]), null, Map.of("trainParam", "true"));
            Block base = resnet.getBlock();
            base.freezeParameters(true, p -> !p.getName().matches(args[1]));
            Block head = Linear.builder().setUnits(CLASSES).build();
            head.setInitializer(Initializer.ZEROS, Parameter.Type.WEIGHT);
            model.setBlock(new SequentialBlock().add(base).add(head));
            Optimizer adam = Optimizer.adam().optLearningRateTracker(Tracker.fixed(1e-5f)).build();
            try (Trainer trainer = Training.trainer(model, adam, BATCH)) {
                time(trainer, Integer.parseInt(args[2]));
            }
        }
    }

    /** Prints each step's time, and the loss after two updates. */
    private static void time(Trainer trainer, int steps) {
        float[] pixels = new float[(int) BATCH.size()];
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] = (float) Math.sin(Math.pow(i, 1.3));
        }
        for (int step = 0; step < steps; step++) {
            long start = System.nanoTime();
            try (NDManager manager = trainer.getManager().newSubManager()) {
                NDArray labels = manager.arange((int) BATCH.get(0)).mod(CLASSES);
                float loss = Training.step(trainer, manager.create(pixels, BATCH), labels);
                if (step == 2) {
                    System.out.println("result " + loss);
                }
            }
            long microseconds = (System.nanoTime() - start) / 1000;
            System.out.println("Iteration " + step + ": " + microseconds + " us/op");
        }
    }
}
