package bench;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;

import org.ndbridge.NDBridge;
import org.ndbridge.programs.Soak;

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
        Map<String, Long> left = Soak.settle();
        System.out.println(
                "left "
                        + (left.get("owned_bytes")
                                + left.get("borrowed_bytes")
                                + left.get("live_arrays")));
        System.out.println("peak " + NDBridge.memoryStats().get("peak_bytes"));
    }

    private static void repeat(String kind, int count) throws Exception {
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            Callable<?> work;
            if (kind.equals("steps")) {
                LeNet net = new LeNet();
                net.engine = "NDBridge";
                net.setUp();
                work = net::step;
            } else if (kind.equals("exports")) {
                work = () -> export(manager);
            } else {
                work = Soak.predictions(manager, kind);
            }
            for (int i = 1; i <= count; i++) {
                work.call();
                if (i % (count / 100) == 0) {
                    System.out.println("resident " + Soak.residentBytes());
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
