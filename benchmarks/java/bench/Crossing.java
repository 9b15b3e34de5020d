package bench;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;

import org.ndbridge.internal.call.MemoryServices;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

import java.nio.ByteBuffer;

/** The cost of the crossing itself: an empty call, and memory handed over each way. */
@State(Scope.Thread)
public class Crossing {

    @Param("1024")
    public int bytes;

    private NDManager manager;
    private ByteBuffer buffer;
    private NDArray array;
    private Runnable proxy;

    /** Takes the empty Python function that empty_call.py has published. */
    @Setup
    public void setUp() {
        manager = NDManager.newBaseManager("NDBridge");
        buffer = manager.allocateDirect(bytes);
        array = manager.ones(new Shape(bytes), DataType.UINT8);
        proxy = (Runnable) System.getProperties().remove("bench.proxy");
    }

    @Benchmark
    public void proxyCall() {
        proxy.run();
    }

    @Benchmark
    public void nativeCall() {
        MemoryServices.flushReleases();
    }

    @Benchmark
    public void toPython() {
        manager.create(buffer, new Shape(bytes), DataType.UINT8).close();
    }

    /** Exports a new view each time, because an array remembers its own export. */
    @Benchmark
    public ByteBuffer toJava() {
        try (NDArray view = array.reshape(bytes)) {
            return view.toByteBuffer(true);
        }
    }
}
