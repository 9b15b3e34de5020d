package bench;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;

import org.ndbridge.programs.Training;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** A step of LeNet-5 at batch 64, with DJL's Trainer. */
@State(Scope.Thread)
public class LeNet {

    private static final Shape BATCH = new Shape(64, 1, 28, 28);

    @Param("NDBridge")
    public String engine;

    private Trainer trainer;
    private NDArray images;
    private NDArray labels;

    /** Starts every engine from the same weights, and prints the second step's loss. */
    @Setup
    public void setUp() {
        Model model = Model.newInstance("lenet", engine);
        model.setBlock(Training.network("lenet"));
        Optimizer sgd = Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.01f)).build();
        trainer = Training.trainer(model, sgd, BATCH);
        NDManager manager = trainer.getManager();
        for (Parameter parameter : model.getBlock().getParameters().values()) {
            NDArray weights = parameter.getArray().stopGradient();
            weights.muli(0).addi(noise(manager, weights.getShape()).mul(0.1f));
        }
        images = noise(manager, BATCH);
        labels = manager.arange(64).mod(10);
        step();
        System.out.println("\nresult " + step());
    }

    @Benchmark
    public float step() {
        return Training.step(trainer, images, labels);
    }

    private static NDArray noise(NDManager manager, Shape shape) {
        float[] values = new float[(int) shape.size()];
        java.util.Random random = new java.util.Random(values.length);
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) random.nextGaussian();
        }
        return manager.create(values, shape);
    }
}
