package bench;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.NoopTranslator;

import jep.DirectNDArray;
import jep.SharedInterpreter;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

import pemja.core.PythonInterpreter;
import pemja.core.PythonInterpreterConfig;

import py4j.ClientServer;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;

/** Calls benchmarks/echo/model.py through each bridge, from a buffer to a buffer. */
@State(Scope.Thread)
public class Bridges {

    private static final String FOLDER = "benchmarks/echo";
    private static final String PYTHON = System.getenv("NDBRIDGE_PYTHON");

    @Param("ndbridge")
    public String bridge;

    @Param("1048576")
    public int bytes;

    private Callable<FloatBuffer> call;
    private AutoCloseable resource;

    /** Starts the bridge, and prints the last element that comes back. */
    @Setup
    public void setUp() throws Exception {
        boolean direct = bridge.equals("ndbridge") || bridge.equals("Jep");
        ByteBuffer input = direct ? ByteBuffer.allocateDirect(bytes) : ByteBuffer.allocate(bytes);
        input.order(ByteOrder.nativeOrder()).putFloat(bytes - 4, 7);
        if (direct) {
            call = bridge.equals("Jep") ? jep(input) : ndbridge(input);
        } else {
            Function<Object, Object> model = bridge.equals("Pemja") ? pemja() : py4j();
            call = () -> floats((byte[]) model.apply(input.array()));
        }
        System.out.println("\nresult " + call.call().get(bytes / 4 - 1));
    }

    @TearDown
    public void tearDown() throws Exception {
        resource.close();
    }

    @Benchmark
    public FloatBuffer echo() throws Exception {
        return call.call();
    }

    private Callable<FloatBuffer> ndbridge(ByteBuffer input) throws Exception {
        Model model = Model.newInstance("echo", "NDBridge");
        model.load(Path.of(FOLDER), null, Map.of("runtime", "python"));
        resource = model;
        Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator());
        return () -> {
            try (NDManager scope = model.getNDManager().newSubManager()) {
                NDList inputs =
                        new NDList(scope.create(input, new Shape(bytes / 4), DataType.FLOAT32));
                return predictor.predict(inputs).head().toByteBuffer(true).asFloatBuffer();
            }
        };
    }

    /** Jep shares a DirectNDArray on the way in, and copies any other array on the way out. */
    private Callable<FloatBuffer> jep(ByteBuffer input) {
        SharedInterpreter python = new SharedInterpreter();
        resource = python;
        python.exec("import sys; sys.path.append('" + FOLDER + "'); from model import rows");
        return () -> {
            Object result = python.invoke("rows", new DirectNDArray<>(input.asFloatBuffer()));
            return FloatBuffer.wrap((float[]) ((jep.NDArray<?>) result).getData());
        };
    }

    private Function<Object, Object> pemja() {
        PythonInterpreter python =
                new PythonInterpreter(
                        PythonInterpreterConfig.newBuilder()
                                .setPythonExec(PYTHON)
                                .addPythonPaths(FOLDER)
                                .build());
        resource = python;
        python.exec("from model import rows_of_bytes");
        return data -> python.invoke("rows_of_bytes", data);
    }

    @SuppressWarnings("unchecked")
    private Function<Object, Object> py4j() throws Exception {
        Process python = new ProcessBuilder(PYTHON, FOLDER + "/model.py").start();
        var lines = new InputStreamReader(python.getInputStream(), StandardCharsets.UTF_8);
        int port = Integer.parseInt(new BufferedReader(lines).readLine());
        ClientServer server =
                new ClientServer.ClientServerBuilder()
                        .pythonPort(port)
                        .autoStartJavaServer(false)
                        .build();
        resource = python::destroy;
        return (Function<Object, Object>)
                server.getPythonServerEntryPoint(new Class<?>[] {Function.class});
    }

    private static FloatBuffer floats(byte[] data) {
        return ByteBuffer.wrap(data).order(ByteOrder.nativeOrder()).asFloatBuffer();
    }
}
