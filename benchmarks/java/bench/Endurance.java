package bench;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;

import org.ndbridge.programs.Footprint;
import org.ndbridge.programs.SoakJobs;

import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;

/** Repeats one kind of work, and prints resident memory along the way and the counts at the end. */
public final class Endurance {

    private Endurance() {}

    /** Takes the work and how often to do it. The work "start" only makes a first array. */
    public static void main(String[] args) throws Exception {
        if (args[0].equals("start")) {
            System.out.println(
                    "result " + NDManager.newBaseManager(args[1]).eye(2).sum().getFloat());
            return;
        }
        repeat(args[0], Integer.parseInt(args[1]));
        Map<String, Long> left = Footprint.settle();
        System.out.println(
                "left "
                        + (left.get("owned_bytes")
                                + left.get("borrowed_bytes")
                                + left.get("live_arrays")));
    }

    private static void repeat(String kind, int count) throws Exception {
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            Callable<?> work;
            if (kind.equals("steps")) {
                Model model = Model.newInstance("lenet", "NDBridge");
                manager.attachInternal("model", model);
                work = new TrainingSteps(model, "lenet")::step;
            } else if (kind.equals("exports")) {
                work = () -> export(manager);
            } else {
                work = SoakJobs.predictions(manager, Path.of(kind));
            }
            for (int i = 1; i <= count; i++) {
                work.call();
                if (i % (count / 100) == 0) {
                    System.out.println("resident " + Footprint.residentBytes());
                }
            }
        }
    }

    private static Object export(NDManager manager) {
        try (NDArray array = manager.ones(new Shape(1 << 18))) {
            return array.toByteBuffer(true);
        }
    }
}
