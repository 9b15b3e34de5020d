package bench;

import ai.djl.modality.cv.util.NDImageUtils;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.BenchmarkParams;

import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/** Ops through DJL's API, on any engine. */
@State(Scope.Thread)
public class Ops {

    private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
    private static final float[] STD = {0.229f, 0.224f, 0.225f};

    @Param("NDBridge")
    public String engine;

    /** This many idle threads, with 10 managers and 1,000 arrays for each, stay alive. */
    @Param("0")
    public int crowd;

    private NDManager manager;
    private Supplier<NDArray> op;
    private final float[] values = new float[16];

    /** Chooses the op, and prints its result for the comparison with the peers. */
    @Setup
    public void setUp(BenchmarkParams params) throws InterruptedException {
        manager = NDManager.newBaseManager(engine);
        gather();
        op = choose(params.getBenchmark().replaceAll(".*\\.", ""));
        System.out.println(
                "\nresult " + op.get().toType(DataType.FLOAT64, false).mean().getDouble());
    }

    private Supplier<NDArray> choose(String name) {
        int size = name.equals("matMul") ? 1 << 20 : name.endsWith("Million") ? 1_000_000 : 16;
        NDArray x = manager.linspace(0f, 1f, size);
        NDArray y = x.duplicate();
        switch (name) {
            case "expMillion":
                return x::exp;
            case "sumMillion":
                return x::sum;
            case "matMul":
                NDArray matrix = x.reshape(1024, 1024);
                return () -> matrix.matMul(matrix);
            case "image":
                NDArray pixels = manager.arange(1080 * 1920 * 3).mod(251).reshape(1080, 1920, 3);
                NDArray photo = pixels.toType(DataType.UINT8, false);
                return () -> prepare(photo);
            default:
                return () -> x.add(y);
        }
    }

    private NDArray prepare(NDArray photo) {
        try (NDManager scope = manager.newSubManager()) {
            photo.tempAttach(scope);
            NDArray square =
                    NDImageUtils.centerCrop(NDImageUtils.resize(photo, 455, 256), 224, 224);
            return scope.ret(NDImageUtils.normalize(NDImageUtils.toTensor(square), MEAN, STD));
        }
    }

    private void gather() throws InterruptedException {
        Semaphore ready = new Semaphore(0);
        for (int i = 0; i < crowd; i++) {
            Thread thread =
                    new Thread(
                            () -> {
                                NDManager own = null;
                                for (int n = 0; n < 1000; n++) {
                                    own = n % 100 == 0 ? manager.newSubManager() : own;
                                    own.ones(new Shape(4));
                                }
                                ready.release();
                                new Semaphore(0).acquireUninterruptibly();
                            });
            thread.setDaemon(true);
            thread.start();
        }
        ready.acquire(crowd);
    }

    @Benchmark
    public void addSmall() {
        op.get().close();
    }

    @Benchmark
    public float[] createReadClose() {
        try (NDManager scope = manager.newSubManager()) {
            return scope.create(values).toFloatArray();
        }
    }

    @Benchmark
    public void addMillion() {
        op.get().close();
    }

    @Benchmark
    public void expMillion() {
        op.get().close();
    }

    @Benchmark
    public void sumMillion() {
        op.get().close();
    }

    @Benchmark
    public void matMul() {
        op.get().close();
    }

    @Benchmark
    public void image() {
        op.get().close();
    }
}
